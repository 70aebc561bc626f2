#include "simulate/report.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/text.h"

namespace spate::simulate {
namespace {

std::string format_cell(const Column& column, const Figures& figures) {
  const double value = figures.*column.figure;
  if (column.key.ends_with("wait_s")) return (figures.open_wait > 0 ? "≥ " : "") + format_wait(value);
  return format_count(value);
}

std::string describe_trigger(const TriggerModel& trigger) {
  constexpr std::string_view kCounts[] = {"waiting items", "waiting items and those in progress", "items in progress",
                                          "items a second, over a minute"};
  if (trigger.type.empty()) return "No trigger sees the load.";
  return fmt::format("The {} trigger {} and counts {}.", trigger.type, trigger.traits.pushes ? "pushes" : "is polled",
                     kCounts[static_cast<size_t>(trigger.traits.counts)]);
}

// What the trigger tells a wait target.
std::string describe_queue(const TriggerModel& trigger) {
  const TriggerTraits::Queue& queue = *trigger.traits.queue;
  std::vector<std::string> parts{"the queue's length"};
  if (queue.in_flight) parts.emplace_back("the items in flight");
  if (queue.arrivals) parts.emplace_back("a count of arrivals");
  if (queue.oldest_wait) parts.emplace_back("the oldest item's wait");
  if (queue.busy_workers) parts.emplace_back("which pods are busy");
  const std::string last = parts.back();
  parts.pop_back();
  return fmt::format("It tells a wait target {} {}.", parts.empty() ? "only" : join(parts, ", ") + " and", last);
}

std::string describe_workers(const Load& load, const WorkerModel& workers) {
  std::string text = fmt::format("A pod starts in {} and takes {} for an item", describe(workers.start_time),
                                 describe(load.item_time));
  if (load.item_spread > 0) text += fmt::format(", give or take {:.3g}%", 100 * load.item_spread);
  if (workers.concurrency > 1) text += fmt::format(", {} at a time", workers.concurrency);
  if (workers.prefetch > 0) text += fmt::format(", and prefetches up to {} more", workers.prefetch);
  if (load.slowdown) {
    text += fmt::format(". Items that arrive after {} take {} times as long", describe(load.slowdown->at),
                        format_number(load.slowdown->factor));
  }
  return text + ".";
}

std::string format_verdict(const VariantResult& result) {
  if (result.target_wait == 0s) return "none";
  return fmt::format("{} {}", describe(result.target_wait), result.met_target ? "met" : "missed");
}

Json timeline_to_json(const Timeline& timeline) {
  const auto series = [&](auto value) {
    Json list = Json::array();
    for (const Timeline::Point& point : timeline.points()) list.push(Json(value(point)));
    return list;
  };
  Json means = Json::array();
  for (const double mean : timeline.mean_replicas()) means.push(Json(in_thousandths(mean)));
  return Json::object({{"step_s", to_seconds(timeline.step())},
                       {"arrived", series([](const auto& point) { return int64_t{point.arrived}; })},
                       {"waiting", series([](const auto& point) { return int64_t{point.waiting}; })},
                       {"replicas", series([](const auto& point) { return int64_t{point.replicas}; })},
                       {"mean_replicas", std::move(means)},
                       {"wait_s", series([](const auto& point) { return in_thousandths(to_seconds(point.wait)); })}});
}

// The number of UTF-8 characters.
size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string with_thousands(double value) {
  std::string digits = fmt::format("{:.0f}", value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string format_count(double value) {
  return value > 0 && value < 1 ? fmt::format("{:.1g}", value) : with_thousands(value);
}

double in_thousandths(double value) { return std::round(value * 1000) / 1000; }

std::string format_wait(double seconds) {
  return seconds < 100 ? fmt::format("{:.1f} s", seconds) : with_thousands(seconds) + " s";
}

std::string align_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    text += row.front() + std::string(widths.front() - width_of(row.front()), ' ');
    for (size_t i = 1; i < row.size(); ++i) text += std::string(2 + widths[i] - width_of(row[i]), ' ') + row[i];
    text += '\n';
  }
  return text;
}

std::string describe_unfinished(const Load& load, const Figures& figures) {
  if (figures.unfinished == 0) return "";
  if (in_thousandths(figures.unfinished) >= load.items()) return "finishes no item";
  return fmt::format("leaves {} of {} items unfinished", format_count(figures.unfinished),
                     with_thousands(load.items()));
}

bool has_unfinished(const Comparison& comparison) {
  return std::ranges::any_of(comparison.results, [](const auto& result) { return result.figures.unfinished > 0; });
}

std::vector<std::string> describe_setup(const Experiment& experiment, const Comparison& comparison) {
  const Duration length = experiment.load.length();
  std::vector<std::string> lines{fmt::format(
      "{}: {} items {}, followed for {}{}.", printable(experiment.load_name), with_thousands(experiment.load.items()),
      length > 0s ? "over " + describe(length) : "at once", describe(comparison.duration),
      experiment.runs > 1 ? fmt::format("; the mean of {} runs", experiment.runs) : "")};
  for (const auto* const sentences : {&experiment.load.reading, &experiment.load.recorded.notes})
    lines.insert(lines.end(), sentences->begin(), sentences->end());
  lines.push_back(describe_workers(experiment.load, experiment.workers));
  const auto add_once = [&](const std::string& line) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  };
  for (const auto& note : experiment.notes) add_once(note + ".");
  for (const Variant& variant : experiment.variants) {
    add_once(describe_trigger(variant.trigger_model));
    if (variant.sizes_for_wait) add_once(describe_queue(variant.trigger_model));
    for (const auto& note : variant.notes) add_once(note + ".");
  }
  return lines;
}

std::vector<std::vector<std::string>> tabulate(const Experiment& experiment, const Comparison& comparison) {
  std::vector<std::vector<std::string>> rows{{"variant"}};
  for (const Column& column : kColumns) rows.back().emplace_back(column.heading);
  const bool has_target = std::ranges::any_of(comparison.results, [](const auto& r) { return r.target_wait > 0s; });
  if (has_target) rows.back().emplace_back("wait target");
  for (size_t i = 0; i < experiment.variants.size(); ++i) {
    rows.push_back({printable(experiment.variants[i].label)});
    for (const Column& column : kColumns) rows.back().push_back(format_cell(column, comparison.results[i].figures));
    if (has_target) rows.back().push_back(format_verdict(comparison.results[i]));
  }
  return rows;
}

std::string to_table(const Experiment& experiment, const Comparison& comparison) {
  const auto rows = tabulate(experiment, comparison);
  std::string text = join(describe_setup(experiment, comparison), "\n") + "\n\n" + align_columns(rows);
  if (!has_unfinished(comparison)) return text;
  text += '\n';
  for (size_t i = 0; i < comparison.results.size(); ++i) {
    const std::string unfinished = describe_unfinished(experiment.load, comparison.results[i].figures);
    if (!unfinished.empty()) text += fmt::format("Warning: \"{}\" {}.\n", rows[i + 1].front(), unfinished);
  }
  return fmt::format("{}{}\n", text, kUnfinishedNote);
}

Json to_json(const Experiment& experiment, const Comparison& comparison, bool with_timelines) {
  Json variants = Json::array();
  for (size_t i = 0; i < experiment.variants.size(); ++i) {
    const Variant& variant = experiment.variants[i];
    Json entry =
        Json::object({{"label", printable(variant.label)}, {"pace", variant.pace == Pace::keda ? "keda" : "fast"}});
    if (variant.grace) entry.set("grace_s", to_seconds(*variant.grace));
    const VariantResult& result = comparison.results[i];
    for (const Column& column : kColumns) entry.set(column.key, in_thousandths(result.figures.*column.figure));
    entry.set("waits_are_lower_bounds", result.figures.open_wait > 0);
    if (result.target_wait > 0s)
      entry.set("target_wait_s", to_seconds(result.target_wait)).set("target_met", result.met_target);
    if (with_timelines) entry.set("timeline", timeline_to_json(result.timeline));
    variants.push(entry.set("notes", Json::strings(variant.notes)));
  }
  return Json::object({{"load", printable(experiment.load_name)},
                       {"items", static_cast<int64_t>(experiment.load.items())},
                       {"reading", Json::strings(experiment.load.reading)},
                       {"work_s", in_thousandths(comparison.work_seconds)},
                       {"duration_s", to_seconds(comparison.duration)},
                       {"runs", experiment.runs},
                       {"variants", std::move(variants)}});
}

}  // namespace spate::simulate
