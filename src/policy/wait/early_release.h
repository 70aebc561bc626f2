#pragma once

#include "policy/wait/input.h"
#include "policy/wait/queue_estimator.h"

namespace spate {

// Decides whether a wait target may remove spare replicas before the scale-down window is over. It may only where the
// readings show that no work can be lost.
class EarlyRelease {
 public:
  // `quiet_for` is how long a queue must show no work before that is believed. `poll_gap` is the time between readings.
  WaitReport::Release judge(const WaitInput& input, const QueueEstimator& queue, Duration quiet_for, Duration poll_gap);

 private:
  bool items_are_brief(const WaitInput& input, const QueueEstimator& queue, Duration poll_gap);

  // These are values of `WaitInput::clock`.
  std::optional<Duration> long_item_at_;
  std::optional<Duration> work_at_;
};

}  // namespace spate
