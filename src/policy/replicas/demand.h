#pragma once

#include "policy/replicas/decision.h"
#include "policy/replicas/modifiers.h"

namespace spate {

// What a ScaledObject's triggers ask for right now, before any window or limit. Each metric proposes a replica count.
struct Demand {
  std::optional<int> replicas;  // The largest proposal. Empty if no trigger has a reading.
  int certain = 0;              // The largest proposal that Surge need not delay.
  double backlog = 0;           // The largest queue, divided by its target for one replica.
  std::string basis;            // The arithmetic of the largest proposal.
  bool active = false;
  bool active_without_queues = false;  // It would be active without the queues that a wait target sizes for.
  bool complete = true;                // Every trigger has a reading, or is in fallback.
  bool fallback = false;
  std::string error;        // Why the formula has no value.
  Time read_at = kNever;    // When the oldest reading was taken.
  Time review_at = kNever;  // When the demand may change without a new reading.
};

// Raises the demand to `replicas`, if that is more. A `certain` proposal is not delayed by Surge.
void propose(Demand& demand, int replicas, std::string basis, bool certain);

// The number of consecutive failures that KEDA would have counted by now, however often spate really reads the trigger.
int count_failures(const Sample& sample, std::optional<Duration> polling_interval);

// The count that `fallback` asks for. Empty until the trigger has failed more than `failureThreshold` times.
std::optional<int> fallback_replicas(const ScaledObject& object, const Sample& sample, int current);

// Works out how many replicas the readings need, with the HPA's formulas. It leaves out the queues of an object
// with a wait target, for which WaitSizer proposes.
class DemandModel {
 public:
  // `current` is the count to compare the readings with. It is at least 1, even for a target at zero.
  Demand assess(const ScaledObject& object, const Situation& situation, int current);

 private:
  // The proposal of a metric that multiplies the current count, such as cpu. Such a metric lags behind a change of
  // count, so after a change its proposal is kept for one HPA period.
  struct Held {
    size_t trigger = 0;
    size_t metric = 0;
    int proposal = 0;
    int made_at_count = 0;
    std::optional<WallTime> sampled_at;
    std::optional<Time> until;
    std::string basis;
  };

  // A trigger, or the `scalingModifiers` formula that replaces several triggers.
  struct Input {
    const Sample& sample;
    size_t trigger;
    std::string_view name;
    std::optional<MetricType> metric_type;
    bool cached = false;
  };

  void forget(size_t trigger);
  void add(const ScaledObject& object, const Situation& situation, int current, const Input& input, Demand& demand);
  void add_proportional(const ScaledObject& object, const Situation& situation, int current, const Input& input,
                        size_t index, Demand& demand);

  std::vector<Held> held_;
  CompositeModel composite_;
};

}  // namespace spate
