#include "policy/wait/reserve.h"

#include <algorithm>
#include <cmath>

#include "base/quantity.h"
#include "base/seconds.h"

namespace spate {
namespace {

// The reserve is at its smallest and at its largest at these shares of late items. The target allows 5%.
constexpr double kFewLate = 0.01;
constexpr double kManyLate = 0.04;
// These two are in start times.
constexpr double kLatenessMemory = 200;
constexpr double kLongestPeakMemory = 15;
// A load of less than this many replicas gets no reserve, so that the count can reach zero.
constexpr double kNoLoad = 0.05;

}  // namespace

void Reserve::observe(const QueueEstimator::Interval& interval, const Timing& timing, Time at) {
  // A peak that is shorter than the target can wait in the queue, so it is spread over that time.
  arrivals_.add(interval.arrived, at, std::max(timing.target, timing.item_time));
  const double memory = kLatenessMemory * std::max(timing.start_time, timing.target);
  started_.add(interval.started, at, memory);
  started_late_.add(interval.started_late, at, memory);
}

int Reserve::replicas(const Timing& timing, Time now, Duration clock) {
  const double started = started_.per_second(now);
  const double late = started > 0 ? started_late_.per_second(now) / started : 0;
  const double caution = std::clamp((late - kFewLate) / (kManyLate - kFewLate), 0.0, 1.0);

  const double load = arrivals_.per_second(now) * timing.item_time / timing.items_at_once;
  // This is the square-root staffing rule. The queue itself absorbs more of the noise if the items are short.
  const double margin = caution * std::sqrt(load * std::min(timing.item_time / timing.target, 1.0));
  const int replicas = load > kNoLoad ? to_count(std::ceil(load + margin)) : 0;
  peak_.record(replicas, clock);
  peak_.trim(clock, from_seconds((1 + caution * caution * kLongestPeakMemory) * timing.start_time));
  return peak_.extreme(replicas);
}

}  // namespace spate
