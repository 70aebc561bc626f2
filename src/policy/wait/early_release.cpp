#include "policy/wait/early_release.h"

#include <algorithm>

namespace spate {
namespace {

using Release = WaitReport::Release;

// Items vary, so they count as brief only if the mean fits into the grace period this many times.
constexpr int kItemsInGrace = 2;
// One long item shows that there are more of its kind.
constexpr Duration kLongItemMemory = 1h;

// Whether an item that is running would most likely be killed along with its replica.
bool outlasts_grace(const WaitInput& input, const QueueEstimator& queue) {
  const auto grace = input.situation.grace;
  if (!grace) return false;
  // An estimate from draining may be far too long.
  const auto evidence = queue.evidence();
  const bool is_known = evidence == WaitReport::Evidence::counters || evidence == WaitReport::Evidence::annotation;
  return (is_known ? queue.item_time().value_or(0) : queue.longest_running()) > to_seconds(*grace);
}

}  // namespace

bool EarlyRelease::items_are_brief(const WaitInput& input, const QueueEstimator& queue, Duration poll_gap) {
  const Situation& situation = input.situation;
  if (!situation.grace) return false;
  const Duration limit = *situation.grace / kItemsInGrace;
  const bool workers_have_long_job = situation.busy.min_count > 0 && !situation.busy.only_brief_jobs;
  if (workers_have_long_job || queue.longest_running() > to_seconds(limit + poll_gap)) long_item_at_ = input.clock;
  if (long_item_at_ && input.clock < *long_item_at_ + kLongItemMemory) return false;
  if (queue.occupancy().has_set_aside()) return false;

  // The user may know of long items that the readings cannot show, so a long `item-time` always holds.
  const Duration hint = input.object.annotations.item_time;
  if (hint > limit) return false;
  if (queue.evidence() == WaitReport::Evidence::counters && queue.item_time() > to_seconds(limit)) return false;
  const auto measured = queue.item_time_at_most();
  return hint > 0s || (measured && *measured <= to_seconds(limit));
}

EarlyRelease::Verdict EarlyRelease::judge(const WaitInput& input, const QueueEstimator& queue, Duration quiet_for,
                                          Duration poll_gap) {
  const Occupancy& occupancy = queue.occupancy();
  const QueueState& state = input.queue.state;
  const bool brief = items_are_brief(input, queue, poll_gap);
  if (!work_at_ || state.length > 0 || occupancy.may_have_work()) work_at_ = input.clock;

  if (input.object.behavior.down) return {Release::own_behavior};
  if (brief) return {Release::brief_items};
  const BusyState::Check check = input.situation.busy.check;
  if (check == BusyState::Check::workers || (check != BusyState::Check::none && occupancy.count_is_proven()))
    return {Release::known_idle};

  // A length that is said to include the work cannot be checked, so the last item gets the time that the user stated.
  const Duration last_item = state.length_includes_taken ? input.object.annotations.item_time : 0s;
  const bool is_quiet = input.clock - *work_at_ >= std::max(quiet_for, last_item) + state.staleness;
  if (is_quiet && (state.length_includes_taken || occupancy.count_is_proven())) return {Release::nothing_in_flight};

  const Duration window = input.object.behavior.down_or_default().window;
  // No window makes it safe to remove a replica at random while long items run, so they hold it as busy replicas do.
  if (!occupancy.shows_work() || !outlasts_grace(input, queue) || is_quiet) return {Release::never, window};
  return {Release::never, std::max(window, input.object.annotations.max_hold.value_or(kDefaultMaxHold))};
}

}  // namespace spate
