#pragma once

#include <cmath>

#include "base/time.h"

namespace spate {

// A rate of events in which older events count for exponentially less.
class FadingRate {
 public:
  // `memory` is the time in seconds after which an event has lost 63% of its weight. It may change from call to call.
  void add(double events, Time at, double memory) {
    per_second_ = per_second(at) + events / memory;
    at_ = at;
    memory_ = memory;
  }

  double per_second(Time now) const {
    return per_second_ == 0 ? 0 : per_second_ * std::exp(-to_seconds(now - at_) / memory_);
  }

 private:
  double per_second_ = 0;
  double memory_ = 1;
  Time at_;
};

}  // namespace spate
