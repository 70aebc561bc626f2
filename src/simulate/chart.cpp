// Draws the results of `spate simulate` as one HTML page: a table of the variants, and charts of the load, the
// replicas, the queue and the wait over time.

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "simulate/page.h"
#include "simulate/report.h"

namespace spate::simulate {
namespace {

// Each of 24 variants has its own pair of colour and dashes. Its line also carries the number of its row.
constexpr size_t kColours = 6;
constexpr std::string_view kDashes[] = {"none", "7 3", "2 3", "10 3 2 3"};

constexpr std::string_view kStyle = R"(
td svg { width: 54px; height: 16px; margin-right: 8px; vertical-align: -3px }
td div { height: 5px; margin-left: auto; background: var(--colour) }
td .warning { display: block }
.line { stroke-dasharray: var(--dashes) }
.load { fill: #8885; stroke: #888; stroke-width: 1 }
.number circle { fill: Canvas; stroke: var(--colour); stroke-width: 1.5 }
.number text { font-size: 10px; font-weight: 600; text-anchor: middle }
@media (max-width: 700px) {
  tr:first-child { display: none }
  tr { display: grid; grid-template-columns: 1fr 1fr 1fr; padding: 4px 0; border-bottom: 1px solid #8884 }
  td { padding: 2px 8px 2px 0; border: 0; text-align: left }
  td:first-child { grid-column: 1 / -1; font-weight: 600 }
  td::before { display: block; font-size: 12px; opacity: .75; content: var(--heading, none) }
  td div { margin-left: 0 }
}
)";

// A value for each step.
using Series = std::vector<double>;

// `x` and `y` are SVG lengths.
std::string number_mark(size_t variant, std::string_view x, std::string_view y) {
  return fmt::format(
      R"(<g class="number v{0}"><circle cx="{1}" cy="{2}" r="8"/><text x="{1}" y="{2}" dy="3.5">{3}</text></g>)",
      variant, x, y, variant + 1);
}

// One chart of values over time. All its series have the steps of `timeline`.
class Panel {
 public:
  Panel(std::string title, std::string detail, int height, const Timeline& timeline, std::vector<Series> series)
      : step_(to_seconds(timeline.step())),
        length_(to_seconds(timeline.length())),
        series_(std::move(series)),
        plot_{std::move(title), std::move(detail), height, time_axis(timeline.length()), number_axis(highest())} {}

  std::string as_area() {
    plot_.paths = fmt::format(R"(<path class="load" d="{}V100"/>)", outline(series_.front()));
    return plot_.to_html();
  }

  // Draws a line for each variant. The plot grows with their number, to have room for the marks.
  std::string as_lines() {
    plot_.height += 7 * static_cast<int>(series_.size());
    // They are drawn in reverse, so that the first variant is on top.
    for (size_t i = series_.size(); i > 0; --i)
      plot_.paths += fmt::format(R"(<path class="line v{}" d="{}"/>)", i - 1, outline(series_[i - 1]));
    std::vector<Place> taken;
    for (size_t i = 0; i < series_.size(); ++i) {
      const Place place = taken.emplace_back(place_for_number(i, taken));
      plot_.marks += number_mark(i, fmt::format("{:.1f}%", place.x), fmt::format("{:.1f}%", place.y));
    }
    return plot_.to_html();
  }

 private:
  struct Place {
    double x = 0;
    double y = 0;
  };

  double highest() const {
    double most = 4;
    for (const Series& series : series_) {
      for (const double value : series) most = std::max(most, value);
    }
    return most;
  }

  double x_of(size_t index) const { return plot_.x(std::min(step_ * static_cast<double>(index), length_)); }

  std::string outline(const Series& series) const {
    std::string moves = "M0 100";
    std::string level = "100";
    for (size_t i = 0; i < series.size(); ++i) {
      const std::string next = fmt::format("{:.6g}", plot_.y(series[i]));
      if (std::exchange(level, next) != next) moves += fmt::format("H{:.5g}V{}", x_of(i), next);
    }
    return moves + fmt::format("H{:.5g}", x_of(series.size()));
  }

  double y_at(const Series& series, double x) const {
    const auto index = static_cast<size_t>(x / 100 * plot_.across.most / step_);
    return plot_.y(index < series.size() ? series[index] : 0);
  }

  // Finds where the line is furthest from the others, and where its number covers no other.
  Place place_for_number(size_t variant, const std::vector<Place>& taken) const {
    constexpr double kFarEnough = 12;
    const double mark_height = 100.0 * 16 / plot_.height;
    Place best;
    double best_score = -1e9;
    for (int x = 2; x < 99; ++x) {
      const Place place{static_cast<double>(x), y_at(series_[variant], x)};
      double gap = kFarEnough;
      for (size_t other = 0; other < series_.size(); ++other) {
        if (other != variant) gap = std::min(gap, std::abs(y_at(series_[other], x) - place.y));
      }
      // A number on a stretch that several lines share tells little, least of all at zero.
      double score = gap - place.y / 8 - (gap == 0 ? 10 : 0);
      for (const Place& other : taken) {
        if (std::abs(other.y - place.y) < mark_height) score -= 8 * std::max(0.0, 4 - std::abs(other.x - place.x));
      }
      if (score > best_score) {
        best = place;
        best_score = score;
      }
    }
    return best;
  }

  double step_;
  double length_;
  std::vector<Series> series_;
  Plot plot_;
};

// Pointing at a row of the table, or tapping it, fades the other variants' lines.
std::string variant_styles(size_t count) {
  std::string style;
  for (size_t i = 0; i < count; ++i) {
    style += fmt::format(
        ".v{0} {{ --colour: var(--colour-{1}); --dashes: {2} }}\n"
        "body:has(tr.v{0}:hover) .plot :is(.line, .number):not(.v{0}),\n"
        "body:has(tr.v{0}:focus):not(:has(tr[tabindex]:hover)) .plot :is(.line, .number):not(.v{0}) {{ opacity: .12 "
        "}}\n",
        i, i % kColours, kDashes[i / kColours % std::size(kDashes)]);
  }
  return style;
}

// On a phone, each row of the table is a block, and each figure has its heading above it.
std::string heading_styles(const std::vector<std::string>& headings) {
  std::string style;
  for (size_t i = 1; i < headings.size(); ++i)
    style += fmt::format("td:nth-child({}) {{ --heading: '{}' }}\n", i + 1, headings[i]);
  return style;
}

// Draws a bar in the table's two columns that trade off against each other: the wait and the cost. A variant that
// leaves work undone gets none for its cost, which is not comparable.
std::string bar(const Comparison& comparison, size_t variant, double Figures::* figure) {
  const Figures& figures = comparison.results[variant].figures;
  if (figure != &Figures::mean_wait && (figure != &Figures::replica_seconds || figures.unfinished > 0)) return "";
  double most = 1e-9;
  for (const auto& result : comparison.results) most = std::max(most, result.figures.*figure);
  return fmt::format(R"(<div style="width:{:.0f}%"></div>)", 100 * (figures.*figure) / most);
}

std::string table(const Experiment& experiment, const Comparison& comparison) {
  const auto rows = tabulate(experiment, comparison);
  std::string html = R"(<div class="scroll"><table><tr><th>)" + join(rows.front(), "</th><th>") + "</th></tr>\n";
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    const auto& row = rows[i + 1];
    const std::string unfinished = describe_unfinished(experiment.load, comparison.results[i].figures);
    html += fmt::format(
        R"(<tr class="v{0}" tabindex="0"><td><svg><path class="line v{0}" d="M17 8H54"/>{1}</svg>{2}{3}</td>)", i,
        number_mark(i, "9", "8"), escape_html(row.front()),
        unfinished.empty() ? "" : R"(<span class="warning">)" + unfinished + "</span>");
    for (size_t column = 1; column < row.size(); ++column) {
      const bool is_figure = column <= std::size(kColumns);
      html += "<td>" + row[column] + (is_figure ? bar(comparison, i, kColumns[column - 1].figure) : "") + "</td>";
    }
    html += "</tr>\n";
  }
  html += "</table></div>\n";
  if (has_unfinished(comparison)) html += fmt::format("<p>{}</p>\n", kUnfinishedNote);
  return html;
}

// Whether the means look much lower than the peaks of the same steps.
bool hides_peaks(const std::vector<Series>& means, const std::vector<Series>& peaks) {
  const auto area = [](const Series& series) { return std::accumulate(series.begin(), series.end(), 0.0); };
  for (size_t i = 0; i < means.size(); ++i) {
    if (means[i].empty()) continue;
    if (area(means[i]) < 0.8 * area(peaks[i]) || std::ranges::max(means[i]) < 0.95 * std::ranges::max(peaks[i]))
      return true;
  }
  return false;
}

std::string panels(const Experiment& experiment, const Comparison& comparison) {
  using Point = Timeline::Point;
  const auto series_of = [&](auto value) {
    std::vector<Series> all;
    for (const VariantResult& result : comparison.results) {
      Series& series = all.emplace_back();
      for (const Point& point : result.timeline.points()) series.push_back(std::invoke(value, point));
    }
    return all;
  };
  std::vector<Series> means;
  means.reserve(comparison.results.size());
  for (const VariantResult& result : comparison.results) means.push_back(result.timeline.mean_replicas());
  const auto peaks = series_of(&Point::replicas);

  // All variants run equally long, so they have the same steps.
  const Timeline& timeline = comparison.results.front().timeline;
  const std::string each_step = "in each " + describe(timeline.step());
  const std::string one_run = experiment.runs > 1 ? ", in one run" : "";
  const std::string all_runs = experiment.runs > 1 ? fmt::format(" and over {} runs", experiment.runs) : "";
  std::string html =
      Panel("Items arriving", each_step + one_run, 80, timeline, {series_of(&Point::arrived).front()}).as_area();
  html += Panel("Replicas", fmt::format("the mean {}{}; the area under a line is its cost", each_step, all_runs), 150,
                timeline, means)
              .as_lines();
  if (hides_peaks(means, peaks)) html += Panel("Peak replicas", each_step + one_run, 100, timeline, peaks).as_lines();
  html +=
      Panel("Items waiting", "the most " + each_step + one_run, 100, timeline, series_of(&Point::waiting)).as_lines();
  const auto waits = series_of([](const Point& point) { return to_seconds(point.wait); });
  return html + Panel("Wait in seconds", "of the oldest item in the queue" + one_run, 100, timeline, waits).as_lines();
}

}  // namespace

std::string to_html(const Experiment& experiment, const Comparison& comparison) {
  return html_page("spate simulate: " + experiment.load_name,
                   std::string(kStyle) + variant_styles(experiment.variants.size()) +
                       heading_styles(tabulate(experiment, comparison).front()),
                   fmt::format("<p>{}</p>\n{}{}", escape_html(join(describe_setup(experiment, comparison), " ")),
                               table(experiment, comparison), panels(experiment, comparison)));
}

}  // namespace spate::simulate
