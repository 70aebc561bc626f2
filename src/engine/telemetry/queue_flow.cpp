#include "engine/telemetry/queue_flow.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace spate {
namespace {

// Clients such as Kafka's report their progress every few seconds, so an item that is younger than this may be done.
constexpr Duration kReportDelay = 10s;
// A replica with no readiness probe is called ready while it is still starting, so its first seconds are not timed.
constexpr Duration kWarmUp = 2s;
// A line whose first item is younger than this may run empty between two reads, and then replicas are idle.
constexpr Duration kLastingBacklog = 1s;
// The count of changes is right only on average, so a few too many in one read make up for too few in the next.
constexpr double kMostSurplus = 5;
// A counter that rises by more than this between two readings is broken.
constexpr double kMostArrivals = 1e12;

double held_in(const QueueState& state, int ready) {
  return state.length_includes_taken ? std::min<double>(state.length, ready) : state.in_flight.value_or(0);
}

double waiting_in(const QueueState& state, int ready) {
  return state.length - (state.length_includes_taken ? held_in(state, ready) : 0);
}

}  // namespace

void QueueFlow::restart(const QueueState& state, int ready, Time at) {
  last_ = state;
  at_ = at;
  held_ = held_in(state, ready);
  follow_line(0, waiting_in(state, ready), at);
  timer_.expect_takes(ready);
}

bool QueueFlow::shows_work() const { return last_.in_flight || (last_.length_includes_taken && !last_.may_hide_work); }

std::optional<double> QueueFlow::service_time() const {
  return timer_.mean() || stated_service_time_ == 0 ? timer_.mean() : stated_service_time_;
}

ArrivalBasis QueueFlow::basis() const {
  if (last_.arrivals) return ArrivalBasis::counter;
  const bool hides_work = shows_work() ? !has_seen_work() && timer_.mean() : !last_.pushed;
  return hides_work ? ArrivalBasis::lower_bound : ArrivalBasis::estimate;
}

// A counter that has fallen has started again.
std::optional<double> QueueFlow::rise_of_counter(const QueueState& state) const {
  if (!state.arrivals || !last_.arrivals) return std::nullopt;
  const double rise = *state.arrivals - *last_.arrivals;
  return rise >= 0 && rise <= kMostArrivals ? std::optional(rise) : std::nullopt;
}

QueueFlow::Step QueueFlow::skip(const QueueState& state, bool same_counter, int ready, Time at) {
  const double growth = std::max(items_in(state) - items_in(last_), 0.0);
  Step step{.arrived = same_counter ? rise_of_counter(state).value_or(growth) : growth};
  if (ready == 0) {
    const double waiting = waiting_in(state, ready);
    step.waited_seconds = (waiting_ + waiting) / 2 * to_seconds(at - at_);
    follow_line(step.arrived, waiting, at - (at - at_) / 2);
    step.longest_wait = to_seconds(line_.oldest_age(at));
  } else if (at - at_ > kLongestStep) {
    // The replicas have probably taken the items that waited before.
    line_ = {};
  }
  restart(state, ready, at);
  return step;
}

QueueFlow::Step QueueFlow::advance(const QueueState& state, std::optional<Duration> quiet_for, const Replicas& replicas,
                                   Time at) {
  const double seconds = to_seconds(at - at_);
  const double waiting = waiting_in(state, replicas.ready);
  const double held = held_in(state, replicas.ready);
  const double growth = items_in(state) - items_in(last_);
  // A push comes with the change. Otherwise the change came at any time since the last reading.
  const auto over_time = [&](double before, double now) {
    return (last_.pushed ? before : (before + now) / 2) * seconds;
  };
  const Time changed_at = last_.pushed ? at : at - (at - at_) / 2;
  const Duration delay = state.staleness + (state.may_hide_work && state.length_includes_taken ? kReportDelay : 0s);
  const bool backlogged = waiting > 0 && waiting_ > 0 && line_.oldest_age(at_) >= delay;

  Step step{.waited_seconds = over_time(waiting_, waiting)};
  const double held_seconds = shows_work() ? over_time(held_, held) : 0;
  step.busy_seconds = backlogged ? replicas.ready_seconds : std::min(held_seconds, replicas.ready_seconds);
  // Items can stay in flight with no replica, as when the worker that took them was killed.
  if (held_seconds > 0 && step.busy_seconds > 0) {
    held_seconds_ += std::max(held_seconds, step.busy_seconds);
    holding_seconds_ += step.busy_seconds;
  }

  if (const auto rise = rise_of_counter(state)) {
    step.arrived = *rise;
  } else {
    rises_ = rises_ << 1U | (growth > 0 && replicas.ready_seconds > 0 ? 1U : 0U);
    // New replicas take items soon after the read that called for them, which says nothing about the usual rate.
    if (quiet_for && replicas.became_ready == 0) change_counter_.learn(to_seconds(*quiet_for));
    const bool counts_notices = last_.pushed && !shows_work() && replicas.ready_seconds > 0;
    step.arrived = std::max(growth, 0.0) + (counts_notices ? hidden_by_notices(growth, quiet_for, seconds)
                                                           : hidden_by_work(growth, step.busy_seconds, replicas.ready));
  }
  step.left = step.arrived - growth;

  if (replicas.became_ready > 0) warm_at_ = at + kWarmUp;
  const double taken = step.arrived + waiting_ - waiting;
  // Items that go while no replica is ready have expired, or have been taken by another consumer.
  if (backlogged && replicas.ready > 0 && line_.oldest_age(at_) >= kLastingBacklog) {
    timer_.expect_takes(replicas.became_ready);
    timer_.add({taken, std::max(-growth, 0.0), replicas.ready_seconds, replicas.ready, /*warm=*/at_ >= warm_at_});
  } else {
    timer_.backlog_ended();
    timer_.expect_takes(replicas.ready);
  }
  step.longest_wait = follow_line(step.arrived, waiting, changed_at);
  if (waiting > 0) step.longest_wait = std::max(step.longest_wait, to_seconds(state.oldest_wait.value_or(0s)));
  last_ = state;
  at_ = at;
  held_ = held;
  return step;
}

QueueFlow::Step QueueFlow::open_step(double ready_seconds, Time now) const {
  const double seconds = to_seconds(now - at_);
  return {.busy_seconds = waiting_ > 0 ? ready_seconds : std::min(held_ * seconds, ready_seconds),
          .waited_seconds = waiting_ * seconds,
          .longest_wait = to_seconds(line_.oldest_age(now))};
}

// Items that come and items that finish between two reads cancel out in the length. The replicas' known speed tells how
// many have finished. Each replica is always partway through an item, so a difference that small means nothing.
double QueueFlow::hidden_by_work(double growth, double busy_seconds, int ready) {
  const auto service_time = stated_service_time_ > 0 ? stated_service_time_ : timer_.fastest();
  if (!service_time || (rises_ == 0 && waiting_ > 0)) {
    unseen_ = 0;
    return 0;
  }
  unseen_ = std::max(unseen_ + busy_seconds / *service_time + std::min(growth, 0.0), -2.0 * ready);
  const double hidden = busy_seconds > 0 ? std::max(unseen_ - ready, 0.0) : 0;
  unseen_ -= hidden;
  return hidden;
}

// In a backlog an item changes the queue twice, as it comes and as it goes. Otherwise an idle replica takes it at once.
double QueueFlow::hidden_by_notices(double growth, std::optional<Duration> quiet_for, double seconds) {
  if (!quiet_for) return 0;
  const bool backlogged = waiting_ > 0;
  const double changes = change_counter_.count(to_seconds(*quiet_for), seconds);
  // Replicas that take items at even intervals would pass for more changes, so a backlog that only falls is left out.
  if (backlogged && std::popcount(rises_) < 2) return 0;
  unseen_ = std::max(unseen_ + (changes - std::abs(growth)) / (backlogged ? 2 : 1), -kMostSurplus);
  const double hidden = std::max(unseen_, 0.0);
  unseen_ -= hidden;
  return hidden;
}

// Returns how long the first item in the line had waited. Items are assumed to be taken in the order of their arrival.
double QueueFlow::follow_line(double arrived, double waiting, Time changed_at) {
  const double longest = to_seconds(line_.oldest_age(changed_at));
  waiting_ = waiting;
  if (waiting == 0) {
    line_ = {};
  } else {
    line_.add(std::max(arrived, waiting - line_.size()), changed_at);
    line_.take_oldest(line_.size() - waiting, changed_at);
  }
  return longest;
}

}  // namespace spate
