#include "policy/wait/scale_in_delay.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/quantity.h"
#include "base/seconds.h"

namespace spate {
namespace {

using Release = WaitReport::Release;

constexpr Duration kShortestKeep = 3s;
constexpr Duration kLongestKeep = 5min;
// Items that outlast the grace period lengthen the window by this many item times.
constexpr int kItemTimesInWindow = 3;
// Each scale-in may interrupt an item, so it is made only to save this share of the replicas.
constexpr double kSavingForRisk = 0.2;
constexpr double kSavingForLongItems = 0.5;
// Where the work cannot be seen, one step removes one in this many replicas.
constexpr int kStepsDown = 5;

// The item time if an item that is running would most likely be killed along with its replica, and otherwise zero.
Duration time_beyond_grace(const WaitInput& input, const QueueEstimator& queue) {
  // An estimate from draining may be far too long, but the user may know better than the counters.
  const double counted = queue.evidence() == WaitReport::Evidence::counters ? queue.item_time().value_or(0) : 0;
  const Duration item_time = std::max(from_seconds(counted), input.object.annotations.item_time);
  return input.situation.grace && item_time > *input.situation.grace ? item_time : 0s;
}

// The count that the items in flight keep, whatever the load asks for.
int replicas_for_work(const WaitInput& input, const QueueEstimator& queue, Release release) {
  const int by_own_target = input.queue.replicas_for_taken;
  if (release == Release::known_idle) {
    const double filled = std::ceil(input.queue.state.in_flight.value_or(0) / queue.occupancy().items_at_once());
    return queue.occupancy().count_is_proven() ? std::min(by_own_target, to_count(filled)) : by_own_target;
  }
  const double in_flight = queue.occupancy().shows_work() ? queue.in_flight() : 0;
  if (release != Release::brief_items)
    return std::max(by_own_target, to_count(std::ceil(in_flight / std::max(queue.occupancy().items_at_once(), 1.0))));
  return in_flight > 0 ? 1 : 0;
}

// Whether the replicas are working off a backlog. Removing one would then save nothing.
bool has_backlog(const WaitInput& input, const QueueEstimator& queue, Duration noise) {
  if (queue.lags_far_behind()) return false;
  const Time now = input.situation.now;
  // A length that includes the work may look like a short backlog for as long as items keep arriving, as when offsets
  // are committed every few seconds.
  if (input.queue.state.length_includes_taken && queue.since_last_arrival(now) < to_seconds(noise))
    noise = std::max(noise, input.object.annotations.target_wait / 3);
  return queue.waiting().oldest_age(now) > noise;
}

// Whether only the last items of a burst are running. Those are its longest, whatever the mean says.
bool is_tail_of_burst(const WaitInput& input, const QueueEstimator& queue, Duration noise) {
  if (!queue.occupancy().shows_work() || queue.in_flight() == 0 || queue.waiting().size() > 0) return false;
  return queue.since_last_start(input.situation.now) > std::min(queue.item_time().value_or(0), to_seconds(noise));
}

int highest(Window& window, Duration length, int count, Duration clock) {
  window.trim(clock, length);
  window.record(count, clock);
  return window.extreme(count);
}

}  // namespace

ScaleInDelay::Kept ScaleInDelay::keep(const WaitInput& input, const QueueEstimator& queue, Load load,
                                      Duration start_time, Duration poll_gap) {
  int wanted = std::min(load.wanted, load.useful);
  const int present = input.situation.replicas;
  if (present < std::exchange(replicas_, present)) fell_at_ = input.clock;
  // A replica that idles for a whole start time has cost as much as a new one would. Half of that is enough, because
  // the backlog may grow for a while before a removed replica is missed.
  const Duration brief_keep = std::clamp(start_time / 2, kShortestKeep, kLongestKeep);
  const Release release = release_.judge(input, queue, brief_keep, poll_gap);
  // Nothing picks the idle replicas for removal here, so a scale-in waits for a moment when it is worth the risk.
  if (release == Release::brief_items && has_backlog(input, queue, brief_keep / 2))
    wanted = std::max(wanted, std::min(input.situation.ready, load.useful));
  wanted = highest(recent_, brief_keep, std::max(wanted, replicas_for_work(input, queue, release)), input.clock);

  // The window runs even while replicas may go early, so that it is there if the grounds for that fall away.
  const Duration long_item = time_beyond_grace(input, queue);
  Duration window = input.object.behavior.down_or_default().window + kItemTimesInWindow * long_item;
  const bool shows_work = queue.occupancy().shows_work();
  if (long_item > 0s && shows_work) window = std::max(window, input.object.annotations.max_hold.value_or(0s));
  const int held = highest(held_, window, wanted, input.clock);

  if (release == Release::brief_items && is_tail_of_burst(input, queue, brief_keep / 2))
    wanted = std::max(wanted, input.situation.ready);
  if (release != Release::after_window) return {std::min(wanted, present), release, brief_keep};
  if (long_item > 0s && !shows_work) {
    const int stepped = step_down(input, held, long_item / 2);
    return {stepped, release, window, /*outlasts_cooldown=*/stepped > 0};
  }
  const bool may_have_work = !shows_work || queue.occupancy().may_have_work();
  const double least_saving = !may_have_work ? 0 : long_item > 0s ? kSavingForLongItems : kSavingForRisk;
  return {held > (1 - least_saving) * present ? present : held, release, window};
}

// An empty queue may also mean that idle replicas take each item at once. Small steps show that, by a backlog, before
// many long items have been interrupted.
int ScaleInDelay::step_down(const WaitInput& input, int wanted, Duration between_steps) const {
  const int present = input.situation.replicas;
  if (input.clock - fell_at_ < between_steps) return present;
  return std::clamp(wanted, present - (present + kStepsDown - 1) / kStepsDown, present);
}

}  // namespace spate
