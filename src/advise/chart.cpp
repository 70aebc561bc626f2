// Draws the answer of `spate advise` as one HTML page, around a chart of cost against wait.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "advise/report.h"
#include "base/text.h"
#include "simulate/page.h"
#include "simulate/report.h"

namespace spate::advise {
namespace {

using namespace simulate;
using Lines = std::vector<std::string>;

constexpr std::string_view kStyle = R"(
h2 { margin-top: 22px } p.summary { opacity: 1 } ul { margin: 6px 0; padding-left: 20px }
pre { margin: 6px 0; padding: 8px 12px; background: #8881; border-radius: 4px; white-space: pre-wrap }
.others td:last-child, .others th:last-child { text-align: left; white-space: normal; padding-left: 24px; min-width: 14em }
.others td:first-child, .others th:first-child { min-width: 0; white-space: nowrap }
.tried { fill: #8888 } .frontier { --colour: #888 } .wanted { stroke: currentColor; stroke-dasharray: 4 4; opacity: .6 }
.mark circle { fill: var(--colour); stroke: Canvas; stroke-width: 2 }
.mark text { font-weight: 600; paint-order: stroke; stroke: Canvas; stroke-width: 4; stroke-linejoin: round }
)";

struct Mark {
  std::string label;
  int colour = 0;
  double wait = 0;
  double hours = 0;
};

double hours_of(const Advice::Point& point) { return point.replica_seconds / 3600; }

Mark mark_of(const char* label, int colour, const Advice::Outcome& outcome) {
  const Figures& figures = outcome.figures;
  return {label, colour, std::max(figures.p95_wait, figures.open_wait), figures.replica_seconds / 3600};
}

// The points that no other beats in both wait and cost, from the quickest on.
std::vector<Advice::Point> frontier_of(const Advice& advice) {
  std::vector<Advice::Point> points = advice.tried;
  for (const auto& alternative : advice.alternatives) {
    if (alternative.point) points.push_back(*alternative.point);
  }
  std::ranges::sort(points, {},
                    [](const Advice::Point& point) { return std::pair(point.wait, point.replica_seconds); });
  std::vector<Advice::Point> frontier;
  for (const Advice::Point& point : points) {
    if (frontier.empty() || point.replica_seconds < frontier.back().replica_seconds) frontier.push_back(point);
  }
  return frontier;
}

void draw_trials(const Advice& advice, Plot& plot) {
  const auto fits = [&](const Advice::Point& point) {
    return point.wait <= plot.across.most && hours_of(point) <= plot.up.most;
  };
  std::string moves;
  for (const Advice::Point& point : frontier_of(advice)) {
    if (!fits(point)) continue;
    const double x = plot.x(point.wait);
    const double y = plot.y(hours_of(point));
    moves += moves.empty() ? fmt::format("M{:.2f} {:.2f}", x, y) : fmt::format("H{:.2f}V{:.2f}", x, y);
  }
  if (!moves.empty()) plot.paths = fmt::format(R"(<path class="frontier" d="{}H100"/>)", moves);
  for (const Advice::Point& point : advice.tried) {
    if (!fits(point)) continue;
    plot.marks +=
        fmt::format(R"(<circle class="tried" cx="{:.2f}%" cy="{:.2f}%" r="3.5"><title>{}: {}, {} h</title></circle>)",
                    plot.x(point.wait), plot.y(hours_of(point)), escape_html(describe_edits(point.edits)),
                    format_wait(point.wait), format_hours(point.replica_seconds));
  }
}

// A mark beyond the right or the top edge is drawn on it, and its label gives its figure.
void draw_marks(std::vector<Mark> marks, Plot& plot) {
  constexpr double kLineHeight = 16;
  std::ranges::sort(marks, {}, [](const Mark& mark) { return std::pair(-mark.hours, mark.colour); });
  double last_label = -100;
  double last_x = -100;
  for (const Mark& mark : marks) {
    const double x = std::min(plot.x(mark.wait), 100.0);
    const double y = std::max(plot.y(mark.hours), 0.0);
    // Labels of marks that are close go below one another.
    const double above = std::max(y * plot.height / 100 - 9, kLineHeight);
    last_label = std::abs(x - last_x) < 50 ? std::max(above, last_label + kLineHeight) : above;
    std::string beyond;
    if (mark.wait > plot.across.most) beyond += fmt::format(" ({} →)", format_wait(mark.wait));
    if (mark.hours > plot.up.most) beyond += fmt::format(" ({} h ↑)", format_hours(3600 * mark.hours));
    last_x = x;
    const bool would_cover = std::ranges::any_of(marks, [&](const Mark& other) {
      const double ahead = plot.x(other.wait) - x;
      return &other != &mark && ahead > 0 && ahead < 25 && std::abs(plot.y(other.hours) - y) < 10;
    });
    const bool goes_left = x > 55 || (would_cover && x > 15 && beyond.empty());
    plot.marks += fmt::format(
        R"svg(<g class="mark" style="--colour: var(--colour-{0})"><circle cx="{1:.2f}%" cy="{2:.2f}%" r="7"/>)svg"
        R"(<text x="{1:.2f}%" y="{3:.0f}" dx="{4}" text-anchor="{5}">{6}{7}</text></g>)",
        mark.colour, x, y, last_label, goes_left ? -10 : 10, goes_left ? "end" : "start", escape_html(mark.label),
        beyond);
  }
}

std::string cost_against_wait(const Report& report) {
  const Advice& advice = report.advice;
  const double wanted = to_seconds(report.question.wait);
  std::vector<Mark> marks{mark_of("today", 1, advice.before), mark_of("KEDA's pace", 3, advice.at_kedas_pace)};
  if (advice.after) marks.push_back(mark_of("advised", 2, *advice.after));
  // Settings that cost far more than the chosen ones would press all else flat.
  const double chosen = (advice.after ? marks.back() : marks.front()).hours;
  const double cost_limit = chosen > 0 ? 4 * chosen : std::numeric_limits<double>::max();
  double longest = 1.25 * wanted;
  double costliest = 0;
  for (const Mark& mark : marks) {
    longest = std::max(longest, std::min(mark.wait, 4 * wanted));
    costliest = std::max(costliest, std::min(mark.hours, cost_limit));
  }
  for (const auto& [wait, point] : advice.alternatives) {
    if (!point || hours_of(*point) > cost_limit) continue;
    longest = std::max(longest, point->wait);
    costliest = std::max(costliest, hours_of(*point));
  }
  Plot plot{.title = "Replica-hours against p95 wait",
            .detail = "grey dots are the settings that were tried, and the line is the least cost found for each wait",
            .height = 320,
            .across = number_axis(longest, " s"),
            .up = number_axis(1.05 * costliest)};
  plot.marks = fmt::format(R"(<line class="wanted" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)"
                           R"(<text x="{0:.2f}%" dy="-4" text-anchor="middle">--wait</text>)",
                           plot.x(wanted));
  draw_trials(advice, plot);
  draw_marks(marks, plot);
  return plot.to_html();
}

std::string table(const Report::Table& rows, std::string_view classes) {
  std::string html;
  for (const auto& row : rows) {
    const char* const tag = html.empty() ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", tag, escape_html(cell));
    html += "</tr>\n";
  }
  return fmt::format(R"(<div class="scroll"><table class="{}">{}</table></div>)", classes, html);
}

std::string list(std::string_view heading, const Lines& lines) {
  std::string items;
  for (const std::string& line : lines) items += "<li>" + escape_html(line) + "</li>\n";
  return lines.empty() ? "" : fmt::format("<h2>{}</h2><ul>{}</ul>\n", heading, items);
}

std::string code(std::string_view heading, const std::string& text) {
  return text.empty() ? "" : fmt::format("<h2>{}</h2><pre>{}</pre>\n", heading, escape_html(text));
}

}  // namespace

std::string to_html(const Report& report) {
  return html_page(report.title, kStyle,
                   "<p class=\"summary\">" + escape_html(join(report.summary, " ")) + "</p>\n" +
                       table(report.figures, "figures") + cost_against_wait(report) +
                       code("Changes", join(describe_changes(report.changes, report.file), "\n")) +
                       code("To apply them", join(report.commands, "\n")) + list("Warnings", report.warnings) +
                       list("Check first", report.cautions) + "<h2>Other waits <span>~ is an estimate</span></h2>" +
                       table(report.alternatives, "others") + list("Simulated", report.setup) +
                       code("To repeat it", report.simulate_command));
}

}  // namespace spate::advise
