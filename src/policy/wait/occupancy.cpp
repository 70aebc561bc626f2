#include "policy/wait/occupancy.h"

#include <algorithm>
#include <cmath>

namespace spate {
namespace {

constexpr double kWeightOfReading = 0.2;
// Readings catch replicas between two items, or just after they were removed, so a figure this close to 1 means 1.
constexpr double kAboutOne = 0.2;
// While items wait, workers that hold each item until it is done have at least this many in flight on average: in all
// if only one of them can get work, and for each replica if all can.
constexpr double kHoldsItems = 0.5;
constexpr double kFarMoreItems = 100;
constexpr double kFewestItemsAtOnce = 1e-3;

}  // namespace

Occupancy::Counts Occupancy::observe(const QueueState& state, int replicas, int ready, Time at, Duration patience,
                                     Duration item_time) {
  const double may_be_taken = state.length_includes_taken ? state.length : state.in_flight.value_or(0);
  // What is in flight when the last replica goes was left by workers that are gone. A later rise is somebody's work.
  const bool last_replica_gone = replicas == 0 && (!last_ || replicas_ > 0);
  set_aside_ = last_replica_gone && state.in_flight ? may_be_taken : std::min(set_aside_, may_be_taken);
  replicas_ = replicas;
  watch_takes(state, ready, at, patience);
  if (ready < ready_) ready_fell_at_ = at;
  learn(state, ready, at < ready_fell_at_ + item_time);
  last_ = state;
  ready_ = ready;

  const double total = state.length + state.in_flight.value_or(0);
  if (state.length_includes_taken) {
    const double in_flight = std::min<double>(state.length - set_aside_, ready);
    return {state.length - set_aside_ - in_flight, in_flight, total};
  }
  return {state.length - untaken_, shows_work() ? std::optional(may_be_taken - set_aside_) : std::nullopt, total};
}

void Occupancy::watch_takes(const QueueState& state, int ready, Time at, Duration patience) {
  // With no counter, any change of the length may hide an item that was taken.
  const auto taken = [](const QueueState& queue) { return queue.arrivals.value_or(0) - queue.length; };
  if (last_) taken_since_untaken_ += std::max(taken(state) - taken(*last_), 0.0);
  // Replicas that were only slow to begin have taken those items after all, if they have taken far more since.
  const bool were_taken = state.length < untaken_ || taken_since_untaken_ > untaken_ + kFarMoreItems;
  if (were_taken || state.length_includes_taken) untaken_ = 0;
  const bool moved = !last_ || taken(state) != taken(*last_) || state.in_flight != last_->in_flight;
  if (moved || state.length == untaken_ || state.length_includes_taken || ready <= ready_at_last_take_) {
    ready_at_last_take_ = ready;
    new_replicas_idle_since_.reset();
  } else if (!new_replicas_idle_since_) {
    new_replicas_idle_since_ = at;
  } else if (at - *new_replicas_idle_since_ >= patience) {
    untaken_ = state.length;
    taken_since_untaken_ = 0;
  }
}

void Occupancy::learn(const QueueState& state, int ready, bool removed_may_work) {
  if (!state.in_flight || ready == 0) return;
  const double in_flight = *state.in_flight - set_aside_;
  const double each = in_flight / ready;
  // Replicas may be at work before they are known to be ready, so this figure counts them all.
  const double at_least = in_flight / std::max(ready, replicas_);
  // After a restart, replicas that hold several items each must not look like too few replicas.
  if (!last_ && at_least > 1) items_at_once_ = at_least;
  if (!last_ || ready != ready_) return;
  saw_lasting_work_ = saw_lasting_work_ || (in_flight > 0 && last_->in_flight.value_or(0) > set_aside_);
  // Only a backlog is sure to fill the replicas. Without one, a reading can only show that they hold more.
  const bool backlogged = state.length > untaken_ && last_->length > untaken_ && !new_replicas_idle_since_;
  if (!backlogged && at_least <= items_at_once_.value_or(1)) return;
  if (removed_may_work && each > items_at_once_.value_or(1)) return;
  items_at_once_ = std::lerp(items_at_once_.value_or(std::max(each, 1.0)), each, kWeightOfReading);
  if (backlogged) in_flight_under_backlog_ = std::lerp(in_flight_under_backlog_, in_flight, kWeightOfReading);
}

bool Occupancy::shows_work() const {
  return last_ && (last_->length_includes_taken || (last_->in_flight && in_flight_under_backlog_ >= kHoldsItems));
}

bool Occupancy::count_is_proven() const {
  return last_ && last_->in_flight && saw_lasting_work_ && items_at_once_.value_or(1) >= kHoldsItems;
}

bool Occupancy::may_have_work() const {
  return last_ && (last_->length_includes_taken ? last_->length : last_->in_flight.value_or(0)) > 0;
}

double Occupancy::items_at_once() const {
  const double each = items_at_once_.value_or(1);
  return !shows_work() || std::abs(each - 1) <= kAboutOne ? 1 : std::max(each, kFewestItemsAtOnce);
}

}  // namespace spate
