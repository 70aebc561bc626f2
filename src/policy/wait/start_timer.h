#pragma once

#include <optional>

#include "policy/wait/cohorts.h"

namespace spate {

// Measures how long a target's replicas take from being asked for to being ready, from its two counts alone.
class StartTimer {
 public:
  static constexpr Duration kLongest = 15min;

  void observe(int replicas, int ready, Time now);

  // A time within which most replicas have started. Empty until one has.
  std::optional<Duration> start_time() const;
  // The replicas that have been asked for and are not ready yet.
  const Cohorts& starting() const { return starting_; }

 private:
  Cohorts starting_;
  std::optional<int> replicas_;
  std::optional<double> mean_;  // In seconds, like `deviation_`.
  double deviation_ = 0;
};

}  // namespace spate
