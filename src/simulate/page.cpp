#include "simulate/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "base/text.h"

namespace spate::simulate {
namespace {

// The colours are from the Okabe-Ito palette, which colour-blind readers can tell apart. On a narrow screen, every
// other label of a long axis is hidden.
constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; --warning: #b3261e;
  --colour-0: #0072b2; --colour-1: #d55e00; --colour-2: #009e73;
  --colour-3: #cc79a7; --colour-4: #e69f00; --colour-5: #56b4e9 }
@media (prefers-color-scheme: dark) { :root { --warning: #ff8a80; --colour-0: #2f86e0; --colour-5: #9ad8f7 } }
body { max-width: 1080px; margin: 24px auto; padding: 0 16px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 15px; margin: 14px 0 0 }
p, h2 span, th { opacity: .75; font-weight: 400 }
.warning { color: var(--warning); opacity: 1; font-weight: 600 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 9em }
svg { overflow: visible }
.plot { display: block; width: calc(100% - 68px); margin: 14px 20px 36px 48px }
text { font-size: 12px; fill: currentColor }
.tick { opacity: .75 }
.grid { stroke: #8883 }
path { fill: none; stroke: var(--colour); stroke-width: 1.8; stroke-linejoin: round; vector-effect: non-scaling-stroke }
@media (max-width: 700px) { .minor { display: none } }
)";

// The distance between grid lines: 1, 2 or 5 times a power of ten, so that about four lines fit under `top`.
double round_step(double top) {
  const double power = std::pow(10, std::floor(std::log10(top / 4)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 4 >= top) return factor * power;
  }
  return 10 * power;
}

// Large numbers are shortened to fit the plot's margin.
std::string number_label(double value, double step) {
  if (value > 0 && step >= 500'000) return format_number(value / 1e6) + "M";
  if (value > 0 && step >= 2'000) return format_number(value / 1e3) + "k";
  return format_number(value);
}

Duration time_step(Duration span) {
  for (const Duration step : std::initializer_list<Duration>{1s, 2s, 5s, 15s, 30s, 1min, 2min, 5min, 10min, 30min, 1h,
                                                             3h, 6h, 12h, 24h, 48h, 168h, 336h, 720h}) {
    if (step * 10 >= span) return step;
  }
  return 1440h;
}

std::string time_label(Duration time, Duration step) {
  if (step >= 24h) return fmt::format("{} d", time / 24h);
  if (step >= 1h) return fmt::format("{} h", time / 1h);
  return step >= 1min ? fmt::format("{} min", time / 1min) : fmt::format("{} s", time / 1s);
}

}  // namespace

std::string escape_html(std::string text) {
  for (const auto& [from, to] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    text = replace_all(std::move(text), from, to);
  return text;
}

std::string html_page(std::string_view title, std::string_view style, std::string_view body) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<title>{0}</title><style>{1}{2}</style>\n<h1>{0}</h1>\n{3}</html>\n",
      escape_html(printable(title)), kStyle, style, body);
}

Axis number_axis(double highest, std::string_view unit) {
  // Labels have at most three decimals.
  highest = std::max(highest, 0.004);
  const double step = round_step(highest);
  // The margin keeps a rounding error in `highest` from adding an empty step.
  const int steps = static_cast<int>(std::ceil(highest / step - 1e-6));
  Axis axis{.most = steps * step};
  for (int i = 0; i <= steps; ++i) axis.ticks.push_back({i * step, number_label(i * step, step).append(unit)});
  return axis;
}

Axis time_axis(Duration span) {
  span = std::max<Duration>(span, 1s);
  const Duration step = time_step(span);
  Axis axis{.most = to_seconds(span)};
  for (Duration time{}; time <= span; time += step) axis.ticks.push_back({to_seconds(time), time_label(time, step)});
  return axis;
}

std::string Plot::to_html() const {
  std::string html =
      fmt::format(R"(<h2>{0} <span>{1}</span></h2><svg class="plot" height="{2}" role="img" aria-label="{0}">)",
                  escape_html(title), escape_html(detail), height);
  for (const Axis::Tick& tick : up.ticks) {
    html += fmt::format(R"(<line class="grid" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                        R"(<text class="tick" x="-8" y="{0:.2f}%" dy="4" text-anchor="end">{1}</text>)",
                        y(tick.at), escape_html(tick.label));
  }
  for (size_t i = 0; i < across.ticks.size(); ++i) {
    html += fmt::format(R"(<line class="grid" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)"
                        R"(<text class="tick{1}" x="{0:.2f}%" y="100%" dy="20" text-anchor="middle">{2}</text>)",
                        x(across.ticks[i].at), across.ticks.size() > 5 && i % 2 == 1 ? " minor" : "",
                        escape_html(across.ticks[i].label));
  }
  return html + R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">)" + paths + "</svg>" + marks + "</svg>\n";
}

}  // namespace spate::simulate
