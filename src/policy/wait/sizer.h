#pragma once

#include "policy/wait/reserve.h"
#include "policy/wait/scale_in_delay.h"
#include "policy/wait/staffing.h"
#include "policy/wait/start_timer.h"
#include "policy/wait/throughput_guard.h"

namespace spate {

// Works out the replicas for an object with `spate.sh/target-wait`, in place of its queue triggers' own targets.
//
// QueueEstimator and StartTimer measure, and Staffing turns their figures into a count. Reserve may raise that count
// and ThroughputGuard may cap it. ScaleInDelay says how soon the count may fall.
class WaitSizer {
 public:
  struct Proposal {
    int replicas = 0;
    std::string basis;        // The arithmetic, in words.
    bool has_work = false;    // Replicas are at work that nothing else would spare, so the target must not go idle.
    Time review_at = kNever;  // When the proposal may change without a new reading.
  };

  Proposal propose(const WaitInput& input);
  // Call instead of `propose` while no queue can be read. Returns the count that must stay for now.
  int hold(const ScaledObject& object, Duration clock);
  // Call when decisions stop for a while, so that the next reading is not compared with the last.
  void interrupt() { queue_.interrupt(); }

  // Null unless the last call was to `propose`.
  const WaitReport* report() const { return queues_ > 0 ? &report_ : nullptr; }
  int replicas() const { return report_.replicas; }

 private:
  // What was there when this object first saw the queue.
  struct Inherited {
    int replicas = 0;
    double waiting = 0;
    Time until;
  };

  void measure(const WaitInput& input);
  Duration start_time(const WaitInput& input) const;
  Reserve::Timing timing(const WaitInput& input) const;
  Staffing staffing(const WaitInput& input) const;
  int size_by_model(const WaitInput& input, const Staffing& model);
  int size_by_length(const WaitInput& input, const Staffing& model);
  double usable_wait(const WaitInput& input, const Staffing& model) const;
  int needed_replicas(const WaitInput& input, const Staffing& model, double wait) const;
  Staffing::Goal goal(const Staffing& model, double wait, double soonest) const;
  int by_own_target(const WaitInput& input) const;
  int useful_replicas(const WaitInput& input) const;
  WaitReport::Obstacle find_obstacle(const WaitInput& input) const;
  void fill_in_estimates(const WaitInput& input, const Staffing& model);

  QueueEstimator queue_;
  StartTimer starts_;
  Reserve reserve_;
  ThroughputGuard guard_;
  ScaleInDelay delay_;

  std::optional<Inherited> inherited_;
  int queues_ = 0;
  Time read_at_ = kLongAgo;
  Duration poll_gap_{};
  std::optional<Time> backlog_since_;  // Empty unless items waited at the last two readings.
  Duration proposed_at_{};             // A value of `WaitInput::clock`.
  WaitReport report_;
};

}  // namespace spate
