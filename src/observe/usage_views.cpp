#include "observe/usage_views.h"

#include <algorithm>
#include <cmath>

#include "engine/telemetry/decision_recorder.h"
#include "engine/triggers/trigger_set.h"
#include "observe/json_values.h"

namespace spate {
namespace {

// Hours are given to the nearest few milliseconds, so that a run of a minute does not round to nothing.
Json hours_or_null(std::optional<double> seconds) {
  return seconds ? plain_number(std::round(*seconds / 3600 * 1e6) / 1e6) : Json();
}

// A trigger that counts only the items in progress does not see those that wait, unless a wait target asks for them.
bool hides_waiting(const Snapshot& snapshot) {
  for (size_t i = 0; i < snapshot.samples().size(); ++i) {
    const TriggerRunner& runner = snapshot.triggers->runner(i);
    if (runner.traits().counts == TriggerTraits::Counts::in_progress && !runner.serves_wait_target()) return true;
  }
  return false;
}

Time start_of_usage(const Snapshot& snapshot, Time now) {
  return std::clamp(snapshot.recorder.watched_since(), now - UsageLog::kKept, now);
}

}  // namespace

bool has_queue(const Snapshot& snapshot) {
  for (size_t i = 0; i < snapshot.samples().size(); ++i) {
    if (snapshot.triggers->runner(i).traits().queue) return true;
  }
  return false;
}

UsageSummary usage_of(const Snapshot& snapshot, Time now) {
  const UsageMeter* meter = snapshot.recorder.usage();
  if (meter == nullptr) {
    const bool is_read = has_queue(snapshot) && snapshot.triggers->asked_at() != kNever;
    return {.items = is_read ? std::optional(0.0) : std::nullopt};
  }
  UsageSummary summary = meter->summary(now);
  if (hides_waiting(snapshot)) summary.mean_wait = summary.longest_wait = std::nullopt;
  return summary;
}

std::string_view name_of(ArrivalBasis basis) {
  switch (basis) {
    case ArrivalBasis::counter: return "Counter";
    case ArrivalBasis::estimate: return "Estimate";
    case ArrivalBasis::lower_bound: return "LowerBound";
  }
  return {};
}

Json usage_view(const Snapshot& snapshot, Time now) {
  if (snapshot.recorder.watched_since() == kNever) return {};
  const UsageSummary usage = usage_of(snapshot, now);
  const UsageMeter* meter = snapshot.recorder.usage();
  Json estimated = Json::array();
  if (usage.idle_seconds) estimated.push("idleReplicaHours").push("idleShare");
  if (usage.items && meter != nullptr && meter->basis() != ArrivalBasis::counter) estimated.push("items");
  if (usage.mean_wait) estimated.push("meanWaitSeconds");
  if (usage.longest_wait) estimated.push("longestWaitSeconds");
  return Json::object(
      {{"seconds", seconds_or_null(now - start_of_usage(snapshot, now))},
       {"replicaHours", hours_or_null(usage.replica_seconds)},
       {"idleReplicaHours", hours_or_null(usage.idle_seconds)},
       {"idleShare", usage.idle_seconds ? rounded(*usage.idle_seconds / usage.replica_seconds) : Json()},
       {"items", usage.items ? plain_number(std::round(*usage.items)) : Json()},
       {"meanWaitSeconds", rounded_or_null(usage.mean_wait)},
       {"longestWaitSeconds", rounded_or_null(usage.longest_wait)},
       {"estimated", std::move(estimated)}});
}

Json traffic_view(const Snapshot& snapshot, const Loop& loop) {
  const Time now = loop.now();
  const Time since = start_of_usage(snapshot, now);
  const UsageMeter* meter = snapshot.recorder.usage();
  const auto basis = meter != nullptr ? meter->basis() : std::nullopt;
  Json view = Json::object({{"now", time_or_null(now, loop)},
                            {"since", time_or_null(since, loop)},
                            {"queue", basis || has_queue(snapshot)},
                            {"basis", basis ? Json(name_of(*basis)) : Json()},
                            {"columns", Json::array({"time", "items"})}});
  // One offset serves all points, because the two clocks are not read at the same instant.
  const auto offset = loop.wall().time_since_epoch() - now.time_since_epoch();
  const auto point = [offset](Time time, double items) {
    return Json::array({int64_t{(time.time_since_epoch() + offset) / 1ms}, rounded(items)});
  };
  Json points = Json::array();
  const UsageMeter::Workers workers = basis ? meter->workers() : UsageMeter::Workers();
  if (basis) {
    for (const UsageLog::Period& period : meter->log().periods(since))
      points.push(point(period.start, period.usage.items));
    points.push(point(std::max(meter->log().end(), since), 0));
  }
  return view.set("hasGap", basis && meter->has_gap(since, now))
      .set("itemSeconds", workers.item_time ? plain_number(to_seconds(*workers.item_time)) : Json())
      .set("itemsAtOnce", workers.items_at_once)
      .set("startSeconds", seconds_or_null(workers.start_time))
      .set("points", std::move(points));
}

}  // namespace spate
