#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace spate {

struct BusyReplicas;
struct PodUsage;
struct QueueState;

// One value that a trigger has measured, and the target that it is compared with.
struct Metric {
  std::string name;  // KEDA's name for the metric, without the "s0-" in front.
  double value = 0;
  double target = 1;
  bool exact = false;                    // A replica count that a user wrote, so no tolerance or step applies.
  std::optional<WallTime> sampled_at;    // If the source reports it. Keeps a sample from being used twice.
  std::shared_ptr<const PodUsage> pods;  // For cpu and memory, which the HPA works out pod by pod.
  double uncapped = 0;                   // If not 0: Kafka's lag before `value` was fitted to the partitions.
  double taken = 0;                      // The part of `value` that workers have already taken.

  bool operator==(const Metric&) const = default;
};

// What a trigger measured. Only an external scaler gives more than one metric.
struct Reading {
  std::vector<Metric> metrics;
  bool active = false;
  bool partial = false;                      // The values may be too low, so they must not cause a scale-in.
  bool no_pods = false;                      // The trigger measures the target's pods, and there are none.
  std::string gap;                           // What the reading lacks, for the MetricsMissing condition.
  std::string detail;                        // What the value is made of, for `explain`.
  std::shared_ptr<const BusyReplicas> busy;  // Null unless the trigger knows which replicas are at work.
  std::shared_ptr<const QueueState> queue;   // In a Sample, null unless a wait target applies to the trigger.

  // Marks the reading as possibly too low. `missing` tells the user what it lacks; if that is empty, nothing changes.
  void mark_partial(std::string missing) {
    if (missing.empty()) return;
    partial = true;
    gap = std::move(missing);
  }
  bool operator==(const Reading&) const = default;
};

// The latest state of a trigger. If it has neither a reading nor a failure, its first read is still under way.
struct Sample {
  std::optional<Reading> reading;
  std::optional<Time> failing_since;
  Time taken_at = kLongAgo;  // When the last read ended, whether or not it succeeded.
};

}  // namespace spate
