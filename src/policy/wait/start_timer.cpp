#include "policy/wait/start_timer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/seconds.h"

namespace spate {
namespace {

// The weight of one replica's start in the averages, and the most that replicas which start together have.
constexpr double kWeightOfOne = 0.1;
constexpr double kWeightOfMany = 0.5;
// A replica that was stuck, as for want of an image, says little about the next. So one start counts as at most this
// many times the mean, or this many seconds if that is more.
constexpr double kMostOverMean = 3;
constexpr double kAlwaysBelieved = 120;

}  // namespace

void StartTimer::observe(int replicas, int ready, Time now) {
  // A replica that was there before, and stops being ready, is not timed: that says nothing about a new one.
  const int added = replicas - std::exchange(replicas_, replicas).value_or(replicas);
  starting_.add(added, now);
  starting_.take_newest(-added);
  const double started = starting_.size() - std::max(replicas - ready, 0);
  if (started < 1) return;
  const double longest = mean_ ? std::max(kMostOverMean * *mean_, kAlwaysBelieved) : to_seconds(kLongest);
  const double seconds = std::min({starting_.take_oldest(started, now) / started, longest, to_seconds(kLongest)});
  const double error = seconds - mean_.value_or(seconds);
  const double weight = std::min(started * kWeightOfOne, kWeightOfMany);
  mean_ = mean_.value_or(seconds) + weight * error;
  deviation_ += weight * (std::abs(error) - deviation_);
}

std::optional<Duration> StartTimer::start_time() const {
  return mean_ ? std::optional(from_seconds(*mean_ + deviation_)) : std::nullopt;
}

}  // namespace spate
