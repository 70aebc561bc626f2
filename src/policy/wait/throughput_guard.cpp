#include "policy/wait/throughput_guard.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/quantity.h"

namespace spate {
namespace {

constexpr double kItemsInPeriod = 50;
// Some servers update their counters only every few seconds.
constexpr double kShortestPeriod = 5;
// The count must rise by this factor, which is called a step, for the effect to stand out.
constexpr double kStep = 1.5;
// A step has failed if it brought less than this share of the throughput that it should have.
constexpr double kLeastGain = 0.25;
// A ratio below this is a real fall, and not noise.
constexpr double kFall = 0.8;
// A limit elsewhere keeps the throughput level, and two such steps cap the count. If the throughput falls it takes
// three, because items that become slower once can spoil two steps.
constexpr int kSuspicionIfLevel = 3;
constexpr int kSuspicionIfFalling = 2;
constexpr int kSuspicionForCap = 6;
// The pause doubles after each trial that fails.
constexpr Duration kFirstTrialAfter = 5min;
constexpr Duration kLongestBetweenTrials = 1h;
constexpr double kTrialFactor = 2;

}  // namespace

void ThroughputGuard::observe(const QueueEstimator::Interval& interval, int ready, double in_flight, Time now) {
  if (interval.seconds == 0) return;
  if (!interval.backlogged || ready == 0) {
    *this = {};
    return;
  }
  if (current_.seconds == 0) current_.in_flight_before = in_flight;
  current_.seconds += interval.seconds;
  current_.replica_seconds += ready * interval.seconds;
  current_.finished += interval.finished;
  // New replicas finish nothing during their first item, so a period lasts for at least two items each.
  if (current_.finished < std::max(kItemsInPeriod, 2 * in_flight) || current_.seconds < kShortestPeriod) return;
  // The items that are in flight are half done, on average.
  current_.finished += std::max(in_flight - current_.in_flight_before, 0.0) / 2;
  compare(std::exchange(current_, {}), ready, now);
}

void ThroughputGuard::compare(const Period& period, int ready, Time now) {
  const Period reference = reference_.value_or(period);
  const double replicas = period.replicas() / reference.replicas();
  const double throughput = period.throughput() / reference.throughput();
  const bool stepped = replicas >= kStep;
  const bool gained = throughput >= (stepped ? 1 + kLeastGain * (replicas - 1) : kStep);
  // If taking replicas away has cost throughput, they were of use after all.
  const bool lost = replicas < kFall && throughput < std::min(kFall, std::sqrt(replicas));
  next_step_ = stepped && !gained ? std::optional(to_count(kTrialFactor * ready)) : std::nullopt;
  if (gained || lost) {
    suspicion_ = 0;
  } else if (stepped) {
    const bool was_capped = suspicion_ == kSuspicionForCap;
    // The first step that failed may still have brought a little, so its replicas stay.
    if (suspicion_ == 0) ceiling_ = to_count(std::ceil(period.replicas()));
    suspicion_ =
        std::min(suspicion_ + (throughput < kFall ? kSuspicionIfFalling : kSuspicionIfLevel), kSuspicionForCap);
    between_trials_ = was_capped ? std::min(2 * between_trials_, kLongestBetweenTrials) : kFirstTrialAfter;
    next_trial_ = now + between_trials_;
  }
  // Replicas that are at work may keep the count above the ceiling, and a trial must add to them.
  if (now < next_trial_) trial_ = to_count(kTrialFactor * std::max<double>(ceiling_, period.replicas()));
  if (stepped || gained || replicas <= 1) reference_ = period;
}

std::optional<int> ThroughputGuard::ceiling(Time now) const {
  if (suspicion_ < kSuspicionForCap) return next_step_;
  return now < next_trial_ ? ceiling_ : trial_;
}

}  // namespace spate
