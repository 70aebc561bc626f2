#pragma once

#include "policy/replicas/window.h"
#include "policy/wait/queue_estimator.h"

namespace spate {

// Keeps replicas ready for the recent peak of the load, for a target whose replicas start too slowly to be added once
// the items are there. The more items have started late, the longer it remembers a peak and the more it adds to it.
class Reserve {
 public:
  // In seconds.
  struct Timing {
    double target = 0;
    double start_time = 0;
    double item_time = 0;
    double items_at_once = 1;
  };

  void observe(const QueueEstimator::Interval& interval, const Timing& timing, Time at);
  // `clock` is a value of ReadingClocks::scale_in().
  int replicas(const Timing& timing, Time now, Duration clock);

 private:
  FadingRate arrivals_;
  FadingRate started_;
  FadingRate started_late_;
  Window peak_{Window::Keeps::highest};
};

}  // namespace spate
