// Draws the results of `spate simulate` as one HTML page: a table of the variants, and SVG charts of the load, the
// replicas, the queue and the wait over time.

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "simulate/report.h"

namespace spate::simulate {
namespace {

// The Okabe-Ito palette, whose colours colour-blind readers can tell apart.
constexpr std::string_view kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 1080px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 15px; margin: 14px 0 0 }
p, h2 span, th { opacity: .75; font-weight: 400 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left; white-space: normal; overflow-wrap: anywhere }
td svg { width: 28px; height: 10px; margin-right: 8px; display: inline }
td div { height: 5px; margin-left: auto; background: var(--colour) }
svg { display: block; width: 100% }
text { font-size: 12px; fill: currentColor; opacity: .75 }
.grid { stroke: #8883 }
path { fill: none; stroke: var(--colour); stroke-width: 1.8; stroke-linejoin: round }
path.keda { stroke-dasharray: 5 3 } path.load { fill: #8885; stroke: #888; stroke-width: 1 }
)";

constexpr double kWidth = 1080;
constexpr double kLeft = 56;
constexpr double kRight = kWidth - 24;
constexpr double kTop = 10;

std::string escape(std::string text) {
  for (const auto& [from, to] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    text = replace_all(std::move(text), from, to);
  return text;
}

// The distance between grid lines: 1, 2 or 5 times a power of ten, so that about four lines fit under `top`.
double round_step(double top) {
  const double power = std::pow(10, std::floor(std::log10(top / 4)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 4 >= top) return factor * power;
  }
  return 10 * power;
}

Duration time_step(Duration span) {
  for (const Duration step :
       std::initializer_list<Duration>{1s, 5s, 15s, 30s, 1min, 2min, 5min, 10min, 30min, 1h, 2h, 6h, 12h, 24h, 168h}) {
    if (step * 13 >= span) return step;
  }
  return 720h;
}

std::string time_label(Duration time, Duration step) {
  if (step >= 24h) return fmt::format("{} d", time / 24h);
  if (step >= 1h) return fmt::format("{} h", time / 1h);
  return step >= 1min ? fmt::format("{} min", time / 1min) : fmt::format("{} s", time / 1s);
}

struct Series {
  std::string classes;
  std::vector<double> values;
};

// The outline of one series. `x` maps a time to the chart's coordinates, and `y` maps a value.
std::string path(const Series& series, Duration step, const auto& x, const auto& y) {
  std::string moves = fmt::format("M{} {}", kLeft, y(0));
  double level = 0;
  for (int i = 0; i < std::ssize(series.values); ++i) {
    if (std::exchange(level, series.values[i]) != level) moves += fmt::format("H{:.1f}V{:.1f}", x(step * i), y(level));
  }
  return fmt::format(R"(<path class="{}" d="{}H{}{}"/>)", series.classes, moves, kRight,
                     series.classes == "load" ? fmt::format("V{}", y(0)) : "");
}

// Draws one step chart, with a line for each series.
std::string panel(std::string_view title, std::string_view detail, const std::vector<Series>& series, Duration step,
                  double height) {
  double highest = 4;
  for (const Series& each : series) highest = std::max(highest, std::ranges::max(each.values));
  const double grid_step = round_step(highest);
  const double top = std::ceil(highest / grid_step) * grid_step;
  const double bottom = height - 22;
  const Duration span = step * std::ssize(series.front().values);
  const auto x = [&](Duration time) { return kLeft + (kRight - kLeft) * to_seconds(time) / to_seconds(span); };
  const auto y = [&](double value) { return bottom - (bottom - kTop) * value / top; };

  std::string svg =
      fmt::format(R"(<h2>{0} <span>{1}</span></h2><svg viewBox="0 0 {2} {3}" role="img" aria-label="{0}">)", title,
                  detail, kWidth, height);
  for (int line = 0; line <= std::lround(top / grid_step); ++line) {
    svg += fmt::format(
        R"(<line class="grid" x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
        kLeft, kRight, y(line * grid_step), kLeft - 6, y(line * grid_step) + 4, format_number(line * grid_step));
  }
  const Duration tick = time_step(span);
  for (Duration time{}; time <= span; time += tick) {
    svg += fmt::format(
        R"(<line class="grid" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        x(time), kTop, bottom, bottom + 16, time_label(time, tick));
  }
  // Drawn in reverse, so that the first variant is on top.
  for (size_t i = series.size(); i > 0; --i) svg += path(series[i - 1], step, x, y);
  return svg + "</svg>\n";
}

std::string classes_of(const Experiment& experiment, size_t index) {
  return fmt::format("line v{}{}", index, experiment.variants[index].pace == Pace::keda ? " keda" : "");
}

// Pointing at a row of the table fades the other variants' lines.
std::string variant_styles(size_t count) {
  std::string style;
  for (size_t i = 0; i < count; ++i) {
    style += fmt::format(".v{0} {{ --colour: {1} }} body:has(tr.v{0}:hover) .line:not(.v{0}) {{ opacity: .12 }}\n", i,
                         kColours[i % std::size(kColours)]);
  }
  return style;
}

// Draws a bar in the table's two columns that trade off against each other: the wait and the cost.
std::string bar(const Comparison& comparison, size_t variant, double Figures::* figure) {
  if (figure != &Figures::mean_wait && figure != &Figures::replica_seconds) return "";
  double most = 1e-9;
  for (const auto& result : comparison.results) most = std::max(most, result.figures.*figure);
  return fmt::format(R"(<div style="width:{:.0f}px"></div>)",
                     110 * (comparison.results[variant].figures.*figure) / most);
}

std::string table(const Experiment& experiment, const Comparison& comparison) {
  const auto rows = tabulate(experiment, comparison);
  std::string html = "<table><tr><th>" + join(rows.front(), "</th><th>") + "</th></tr>\n";
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    const auto& row = rows[i + 1];
    html += fmt::format(R"(<tr class="v{}"><td><svg><path class="{}" d="M0 5H28"/></svg>{}</td>)", i,
                        classes_of(experiment, i), escape(row.front()));
    for (size_t column = 1; column < row.size(); ++column) {
      const bool is_figure = column <= std::size(kColumns);
      html += "<td>" + row[column] + (is_figure ? bar(comparison, i, kColumns[column - 1].figure) : "") + "</td>";
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::string to_html(const Experiment& experiment, const Comparison& comparison) {
  using Point = Timeline::Point;
  const Timeline& first = comparison.results.front().timeline;
  const auto series_of = [&](auto value) {
    std::vector<Series> series;
    for (size_t i = 0; i < comparison.results.size(); ++i) {
      series.push_back({classes_of(experiment, i)});
      for (const Point& point : comparison.results[i].timeline.points())
        series.back().values.push_back(std::invoke(value, point));
    }
    return series;
  };
  Series load{"load"};
  for (const Point& point : first.points()) load.values.push_back(point.arrived);
  const auto waits = series_of([](const Point& point) { return to_seconds(point.wait); });
  const std::string each_step = "in each " + describe(first.step());
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<title>spate simulate: {0}</title><style>{1}{2}</style>\n<h1>spate simulate: "
      "{0}</h1>\n<p>{3}</p>\n{4}{5}{6}{7}{8}</html>\n",
      escape(printable(experiment.load_name)), kStyle, variant_styles(experiment.variants.size()),
      escape(join(describe_setup(experiment, comparison), " ")) +
          (experiment.runs > 1 ? " The charts show one run." : ""),
      table(experiment, comparison), panel("Items arriving", each_step, {load}, first.step(), 110),
      panel("Replicas", "the area under a line is its cost", series_of(&Point::replicas), first.step(), 200),
      panel("Items waiting", "the most " + each_step, series_of(&Point::waiting), first.step(), 170),
      panel("Wait in seconds", "of the oldest item in the queue", waits, first.step(), 170));
}

}  // namespace spate::simulate
