#include "policy/wait/early_release.h"

#include <algorithm>

namespace spate {
namespace {

using Release = WaitReport::Release;

// Items vary, so they count as brief only if the mean fits into the grace period this many times.
constexpr int kItemsInGrace = 2;
// The user's item time alone must fit in this many times, because it says nothing of how much the items vary.
constexpr int kStatedItemsInGrace = 4;
// One long item shows that there are more of its kind.
constexpr Duration kLongItemMemory = 1h;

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
  return (hint > 0s && hint <= *situation.grace / kStatedItemsInGrace) || (measured && *measured <= to_seconds(limit));
}

Release EarlyRelease::judge(const WaitInput& input, const QueueEstimator& queue, Duration quiet_for,
                            Duration poll_gap) {
  const Occupancy& occupancy = queue.occupancy();
  const QueueState& state = input.queue.state;
  const bool brief = items_are_brief(input, queue, poll_gap);
  if (!work_at_ || state.length > 0 || occupancy.may_have_work()) work_at_ = input.clock;

  if (input.object.behavior.down) return Release::own_behavior;
  const BusyState::Check check = input.situation.busy.check;
  if (check == BusyState::Check::workers || (check != BusyState::Check::none && occupancy.count_is_proven()))
    return Release::known_idle;
  if (brief) return Release::brief_items;

  // A length that is said to include the work cannot be checked, so the last item gets the time that the user stated.
  const Duration last_item = state.length_includes_taken ? input.object.annotations.item_time : 0s;
  const bool is_quiet = input.clock - *work_at_ >= std::max(quiet_for, last_item) + state.staleness;
  const bool would_show_work = (state.length_includes_taken || occupancy.count_is_proven()) && !state.may_hide_work;
  return is_quiet && would_show_work ? Release::nothing_in_flight : Release::after_window;
}

}  // namespace spate
