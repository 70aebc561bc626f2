#include "policy/wait/queue_estimator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/seconds.h"

namespace spate {
namespace {

constexpr double kShortestItem = 1e-4;
constexpr double kLongestItem = 7 * 24 * 3600;
// A drain is a rough measure, so it overrules the user's item time only if it is this many times as quick.
constexpr double kClearlyQuicker = 5;
// Items count as stuck when none has finished for this many item times, and for this many seconds.
constexpr double kStuckAfterItems = 20;
constexpr double kStuckAfter = 60;
// In multiples of the time by which the server's figures may lag.
constexpr double kCatchesUpWithin = 4;
constexpr Duration kFarBehind = 1min;
// How often clients such as Kafka's report their progress by default.
constexpr Duration kReportInterval = 5s;
// A replica that is ready may still have to connect before it takes its first item.
constexpr Duration kPatience = 1min;

}  // namespace

// Whether the reading can be compared with the last. A counter that has fallen has started again.
bool QueueEstimator::continues(const QueueState& state) const {
  if (!last_) return false;
  const QueueState& last = last_->state;
  return state.length_includes_taken == last.length_includes_taken &&
         state.in_flight.has_value() == last.in_flight.has_value() &&
         state.arrivals.has_value() == last.arrivals.has_value() && state.arrivals >= last.arrivals;
}

// For a queue that shows only what waits. With no counter either, the work is assumed to die away while nothing waits.
double QueueEstimator::guess_in_flight(const QueueState& state, int ready, Time at) const {
  if (state.length > occupancy_.untaken()) return occupancy_.kept_busy();
  const double load = arrival_rate(at) * item_time().value_or(0);
  return std::min<double>(ready, state.arrivals ? load : load / 2);
}

QueueEstimator::Interval QueueEstimator::observe(const QueueState& state, int replicas, int ready, Time at) {
  const Duration patience = std::max(settings_.target, kPatience) + state.staleness;
  const auto counts = occupancy_.observe(state, replicas, ready, at, patience, from_seconds(item_time().value_or(0)));
  const double in_flight = counts.in_flight.value_or(guess_in_flight(state, ready, at));
  const Last current{state, counts.total, at};
  if (!continues(state)) {
    last_ = current;
    working_ = unfinished_ = {};
    progress_at_ = at;
    in_flight_ = in_flight;
  }
  const Last last = *std::exchange(last_, current);

  Interval interval{.seconds = to_seconds(at - last.at), .backlogged = counts.waiting > 0 && waiting_.size() > 0};
  // If the length leaves out the work, an item that a new replica takes has left the queue without finishing.
  const double newly_taken = !counts.in_flight && interval.backlogged ? in_flight - in_flight_ : 0;
  // A push comes with the change. Otherwise the change came at any time since the last reading.
  const Change change{.at = state.pushed ? at : at - (at - last.at) / 2,
                      .growth = counts.total - last.total + newly_taken,
                      .in_flight = in_flight,
                      .work = (state.pushed ? in_flight_ : (in_flight_ + in_flight) / 2) * interval.seconds,
                      .light = counts.waiting == 0 && waiting_.size() == 0 && std::max(in_flight, in_flight_) <= ready};
  const bool had_work = counts.in_flight ? in_flight_ > 0 || (interval.backlogged && occupancy_.kept_busy() > 0)
                                         : change.work > 0 && interval.backlogged;
  if (state.arrivals && last.state.arrivals) {
    interval.arrived = *state.arrivals - *last.state.arrivals;
    follow_counter(change, interval);
  } else {
    follow_length(change, interval);
  }
  // With no counter, any change of the length may hide an item that finished.
  if (!had_work || (state.arrivals ? interval.finished > 0 : counts.total != last.total)) progress_at_ = at;

  if (interval.arrived > 0) arrived_at_ = at;
  arrivals_.add(interval.arrived, change.at, settings_.rate_memory);
  follow_waiting(counts.waiting, change.at, at, interval);
  if (state.oldest_wait) waiting_.stretch_back_to(at - *state.oldest_wait, at);
  // With no counter, arrivals are estimates, and only a backlog or a rise of the items in flight is certain.
  if (state.arrivals ? interval.started > 0 : counts.waiting > 0 || in_flight > in_flight_) started_at_ = at;
  in_flight_ = in_flight;
  if (counts.in_flight && counts.waiting == 0) set_aside_stuck_items(at);
  return interval;
}

// A server may update its counter later than its length. The items that the counter then owes must not count as
// finished when it catches up. Those that it never counts, such as retries, are forgotten.
double QueueEstimator::count_finished(const Change& change, const Interval& interval) {
  const double staleness = last_ ? to_seconds(last_->state.staleness) : 0;
  const double owed = staleness > 0 ? uncounted_ * std::exp(-interval.seconds / (kCatchesUpWithin * staleness)) : 0;
  const double balance = interval.arrived - change.growth - owed;
  uncounted_ = std::max(-balance, 0.0);
  return std::max(balance, 0.0);
}

void QueueEstimator::follow_counter(const Change& change, Interval& interval) {
  const double finished = interval.finished = count_finished(change, interval);
  if (!occupancy_.shows_work()) {
    if (interval.backlogged) item_timer_.add(finished, change.work, change.in_flight);
    return;
  }
  // The items that finish are paired with those that started first. Single pairs may be wrong, but their sum is right,
  // and it leaves out the work on items that have not finished.
  working_.add(finished + change.in_flight - working_.size(), change.at);
  longest_finished_ = finished > 0 ? to_seconds(working_.oldest_age(change.at)) : 0;
  item_timer_.add(finished, working_.take_oldest(finished, change.at), change.in_flight);
  working_.take_newest(working_.size() - change.in_flight);
  if (change.light) light_timer_.add(finished, change.work, change.in_flight);

  if (!last_ || !last_->state.length_includes_taken) return;
  unfinished_.add(finished + last_->total - unfinished_.size(), change.at);
  stay_timer_.add(finished, unfinished_.take_oldest(finished, change.at), change.in_flight);
  unfinished_.take_newest(unfinished_.size() - last_->total);
}

// With no counter, the item time says how many items must have finished, and so how many must have arrived.
void QueueEstimator::follow_length(const Change& change, Interval& interval) {
  // Once nothing waits, only the ends of items are left to see, which would make them look short.
  if (change.work > 0 && interval.backlogged && !lags_far_behind())
    drain_timer_.add(-change.growth, change.work, change.in_flight);
  const auto seconds = lags_far_behind() ? std::nullopt : item_time();
  interval.finished = std::max(seconds ? change.work / *seconds : 0, -change.growth);
  interval.arrived = change.growth + interval.finished;
}

void QueueEstimator::follow_waiting(double waiting, Time changed_at, Time at, Interval& interval) {
  waiting_.add(std::max(interval.arrived, waiting - waiting_.size()), changed_at);
  interval.started = std::max(waiting_.size() - waiting, 0.0);
  const Prefetch inside = prefetch();
  const Duration allowed = settings_.target - from_seconds(inside.certain ? inside.wait : 0);
  interval.started_late = std::min(waiting_.count_older_than(at - allowed), interval.started);
  waiting_.take_oldest(interval.started, at);
  if (waiting == 0) waiting_ = {};
}

// An entry that is never acknowledged would otherwise make all items look very long.
void QueueEstimator::set_aside_stuck_items(Time at) {
  const auto seconds = item_time();
  if (!seconds || to_seconds(at - progress_at_) < std::max(kStuckAfterItems * *seconds, kStuckAfter)) return;
  occupancy_.set_aside(std::exchange(in_flight_, 0));
  working_ = {};
}

WaitReport::Evidence QueueEstimator::evidence() const {
  if (item_timer_.mean()) return WaitReport::Evidence::counters;
  const auto drained = drain_timer_.estimate();
  if (drained && (settings_.hint == 0 || *drained * kClearlyQuicker < settings_.hint))
    return WaitReport::Evidence::draining;
  return settings_.hint > 0 ? WaitReport::Evidence::annotation : WaitReport::Evidence::none;
}

std::optional<double> QueueEstimator::item_time() const {
  const auto source = evidence();
  if (source == WaitReport::Evidence::none) return std::nullopt;
  const auto drained = drain_timer_.estimate();
  // A replica that holds several items may work on them one after another, until a drain shows that it does better.
  const double in_turn = settings_.hint * std::max(occupancy_.items_at_once(), 1.0);
  const double stated = std::clamp(drained.value_or(in_turn), settings_.hint, in_turn);
  const auto measured = source == WaitReport::Evidence::draining ? drained : item_timer_.mean();
  return std::clamp(measured.value_or(stated), kShortestItem, kLongestItem);
}

QueueEstimator::Prefetch QueueEstimator::prefetch() const {
  const double held_for = item_time().value_or(0);
  const auto alone = settings_.hint > 0 ? std::optional(settings_.hint) : light_timer_.reliable_mean();
  const double worked_for = std::max(held_for / occupancy_.items_at_once(), alone.value_or(0));
  return {.wait = std::max(held_for - worked_for, 0.0),
          .certain = alone && (item_timer_.mean() || drain_timer_.estimate())};
}

double QueueEstimator::longest_running() const {
  if (!last_) return 0;
  const double seen =
      std::max({to_seconds(last_->at - progress_at_), to_seconds(working_.oldest_age(last_->at)), longest_finished_});
  // An item may have finished some time before the server shows it.
  const Duration delay = std::max(last_->state.staleness, last_->state.may_hide_work ? kReportInterval : 0s);
  return std::max(seen - to_seconds(delay), 0.0);
}

bool QueueEstimator::lags_far_behind() const { return last_ && last_->state.staleness >= kFarBehind; }

std::optional<double> QueueEstimator::item_time_at_most() const {
  if (last_ && last_->state.may_hide_work) return std::nullopt;
  const auto mean = item_timer_.reliable_mean();
  if (occupancy_.count_is_proven() && item_timer_.mean()) return mean;
  // With no counter, nothing shows the long items among the others, so a drain counts double.
  if (const auto drained = drain_timer_.estimate(); drained && occupancy_.count_is_proven()) return 2 * *drained;
  // If the length includes the work, a replica may have several items without that showing, each for longer than the
  // mean says. That cannot be so while the load is light, and no item takes longer than its whole stay.
  const auto stay = stay_timer_.reliable_mean();
  if (!mean || !stay) return std::nullopt;
  return std::max(*mean, std::min(*stay, light_timer_.reliable_mean().value_or(*stay)));
}

}  // namespace spate
