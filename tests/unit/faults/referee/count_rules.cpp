#include "faults/referee/count_rules.h"

#include <cmath>
#include <ranges>

#include "faults/referee/timers.h"
#include "faults/referee/wait_rules.h"

namespace spate::faults {
namespace {

constexpr double kTolerance = 0.1 + 1e-9;
constexpr double kRoundingError = 1e-9;
constexpr Duration kFallbackAfter = kFailureThreshold * kHpaCycle - 1s;
// One second for the reading, and one second for which its confirmation is valid.
constexpr Duration kOldestReading = 2s;
// A proposal that is held was made before the count changed, and perhaps before a slow write or an earlier hold.
constexpr Duration kOldestHeldProposal = 2min;

// The count that the view's reading asks for. It is a range where rounding or the tolerance could go either way.
Range proposal(const App& app, const View& view) {
  const int current = std::max(view.count.value_or(0), 1);
  const double load = view.value / app.target();
  const int measured = app.by_value ? view.ready : current;
  const double ratio = app.by_value ? load : load / current;
  if (measured == 0) return {current, std::max(current, view.least.high)};
  Range needed{static_cast<int>(std::ceil(ratio * measured - kRoundingError)),
               static_cast<int>(std::ceil(ratio * measured + kRoundingError))};
  if (view.value == 0) return {};
  if (app.by_value && ratio > 1) needed = {std::max(needed.low, current), std::max(needed.high, current)};
  // A target that is below its floor is measured as if it were there.
  if (current < view.least.high) return {std::min(needed.low, current), std::max(needed.high, view.least.high)};
  return std::abs(ratio - 1) <= kTolerance ? Range{std::min(needed.low, current), std::max(needed.high, current)}
                                           : needed;
}

// After a change of count, the proposal of a Value metric is held for one cycle, whatever is read meanwhile.
bool proposal_is_held(const App& app, const View& view) {
  return app.by_value && view.since < view.count_since + kHpaCycle + kEdge;
}

// The highest count that any reading after `since` has asked for.
int highest_proposal(const App& app, std::span<const View> views, Time since) {
  int highest = 0;
  for (const View& view : std::views::reverse(views)) {
    if (view.reading == View::Reading::good) highest = std::max(highest, proposal(app, view).high);
    if (view.since <= since) break;
  }
  return highest;
}

std::span<const View> views_before(const Write& write, Time time) {
  return {write.views.begin(), std::ranges::lower_bound(write.views, time, {}, &View::since)};
}

// The HPA's cycle may act on an earlier sample, up to the highest of its window. That window starts from the count, or
// from what an earlier leader stored.
int most_asked_at_keda_pace(const Write& write, const Views& views) {
  int asked = write.app.fallback;
  for (const Term* term = &write.term; term != nullptr; term = term->inherited ? term->inherited->term : nullptr) {
    const auto seen = views.until(term->process, write.app, write.call.moment);
    asked = std::max(asked, highest_proposal(write.app, seen, kLongAgo));
    for (const View& view : seen) asked = std::max({asked, view.count.value_or(0), view.least.high});
  }
  return asked;
}

// Readings after the count changed are ignored, unless the process may have had no proposal to hold, or was already
// holding a proposal that has since expired.
int most_asked_while_held(const Write& write) {
  const Time changed = write.view().count_since;
  const auto before = views_before(write, changed);
  const auto is_read = [&](const View& view) { return view.watched() && view.read_at >= write.term.began; };
  const bool holds = write.follows_own_write && write.call.sent < changed + kHpaCycle &&
                     before.back().count_since + kHpaCycle < changed &&
                     std::ranges::all_of(write.views.subspan(before.size() - 1), is_read);
  return holds ? highest_proposal(write.app, before, changed - 1ns)
               : highest_proposal(write.app, write.views, changed - kOldestHeldProposal);
}

void check_load(const Write& write, const Views& views, Verdict& verdict) {
  const App& app = write.app;
  const View& view = write.view();
  int asked = std::max(view.least.high, view.value > 0 ? 1 : 0);
  if (fallback_is_due(write, views)) asked = std::max(asked, app.fallback);
  if (app.keda_pace) {
    asked = std::max(asked, most_asked_at_keda_pace(write, views));
  } else if (proposal_is_held(app, view)) {
    asked = std::max(asked, most_asked_while_held(write));
  } else if (view.reading == View::Reading::good) {
    asked = std::max(asked, proposal(app, view).high);
  }
  verdict.require(write.to <= asked, "it scales out no further than the load, a floor or a due fallback asks");
}

void check_up_window(const Write& write, const Views& views, Verdict& verdict) {
  const App& app = write.app;
  const auto effect = [&](const View& view) {
    if (view.reading == View::Reading::failed && app.fallback >= write.to) return Effect::runs;
    if (!view.watched()) return Effect::stands_still;
    return proposal_is_held(app, view) || proposal(app, view).high >= write.to ? Effect::runs : Effect::breaks;
  };
  const Run run = run_of({effect}, write, views);
  verdict.require(
      run.length >= app.up_window - kEdge || (run.start != Run::Start::a_reading && run.counts.high >= write.to),
      "it scales out only to the least that the scale-up window asked for");
}

void check_out(const Write& write, const Views& views, Verdict& verdict) {
  const App& app = write.app;
  if (app.has_wait_target()) return check_wait_scale_out(write, fallback_is_due(write, views), verdict);
  const int floor = std::max(write.view().least.high, 1);
  check_load(write, views, verdict);
  if (app.through_hpa) return verdict.require(write.to <= floor, "above the minimum, only the HPA scales out");
  if (write.to <= floor || app.keda_pace) return;
  if (app.up_window > 0s) check_up_window(write, views, verdict);
  int from = std::max(write.from, floor);
  // A held proposal is a step from the count at which it was made.
  for (const View& view : std::views::reverse(write.views)) {
    if (!proposal_is_held(app, write.view())) break;
    from = std::max(from, view.count.value_or(0));
    if (view.since < write.view().count_since - kOldestHeldProposal) break;
  }
  if (app.has_up_rules() || write.to <= std::max({2 * from, from + 4, app.fallback})) return;
  verdict.require(!app.by_value, "a Value metric rises by one step of the HPA at a time");
  if (write.from < floor) return;
  const Time sent = write.call.sent;
  verdict.require(highest_proposal(app, views_before(write, sent - 1s), sent - 2s) > write.from,
                  "a blip buys one step at most");
}

// An object with no status yet goes to zero at once, unless its workers are old enough to be busy.
bool needs_no_cooldown(const Run& run) {
  if (run.start != Run::Start::the_takeover_or_the_object || run.first == nullptr || run.at_start->has_status)
    return false;
  const View& first = *run.first;
  const WallTime read_at = Clocks::kStart + first.since.time_since_epoch() + first.skew;
  return first.count == 0 || std::max(read_at, first.object_created) - first.target_created <= kLongestUnwatchedStart;
}

void check_cooldown(const Write& write, const Views& views, Verdict& verdict) {
  const auto effect = [](const View& view) {
    if (!view.watched()) return Effect::stands_still;
    return view.value > 0 || view.least.low > 0 ? Effect::breaks : Effect::runs;
  };
  const Run run = run_of({effect, kLongestBlindSpell, kLongestUnwatchedStart}, write, views);
  if (run.length >= write.app.cooldown - kEdge || needs_no_cooldown(run)) return;
  verdict.require(run.start != Run::Start::a_reading,
                  "it goes to zero only after the cooldown, which stands still while blind");
  verdict.require(run.start != Run::Start::a_gap_in_readings && run.at_start->has_status,
                  "workers that ran unwatched get a whole cooldown");
  verdict.require(false, "a takeover gives a whole cooldown, less what it inherits");
}

void check_down_window(const Write& write, const Views& views, Verdict& verdict) {
  const App& app = write.app;
  int lowest_since = write.from;  // The views are gone through from the latest to the earliest.
  const auto effect = [&](const View& view) {
    lowest_since = std::min(lowest_since, view.count.value_or(lowest_since));
    if (view.reading == View::Reading::failed && app.fallback > 0) return Effect::runs;
    if (!view.watched()) return Effect::stands_still;
    // Going to rest empties the window. At KEDA's pace it holds a sample for each cycle, not every reading.
    if (lowest_since == 0 || app.keda_pace || proposal_is_held(app, view)) return Effect::runs;
    // A Value metric rises in steps, so it may ask for no more than the count.
    const int asked = app.by_value ? std::min(proposal(app, view).low, *view.count) : proposal(app, view).low;
    const int kept_by_floor = view.least.low > app.min ? std::min(view.least.low, lowest_since) : 0;
    return std::max(std::min(asked, view.most.low), kept_by_floor) > write.to ? Effect::breaks : Effect::runs;
  };
  const Run run = run_of({effect, kLongestBlindSpell, 0s}, write, views);
  if (run.length >= app.down_window.value_or(kDefaultDownWindow) - kEdge) return;
  verdict.require(run.start != Run::Start::a_reading,
                  "it keeps the most that the window asked for, which stands still while blind");
  verdict.require(run.counts.low <= write.to, "a window starts from the current count, less what is inherited");
}

void check_in(const Write& write, const Views& views, int running, Verdict& verdict) {
  const App& app = write.app;
  const View& view = write.view();
  if (write.from > view.most.low && write.to >= view.most.low && (!app.through_hpa || write.to == 0)) return;
  const bool only_pending_go = write.to > 0 && !app.has_down_rules() && !app.keda_pace && write.to >= running;
  if (view.reading != View::Reading::good) {
    verdict.require(fallback_is_due(write, views) && write.to >= std::min(app.fallback, view.most.low),
                    "a failed reading never scales in, but to a due fallback");
  } else if (!app.keda_pace && !only_pending_go) {
    verdict.require(write.call.sent - view.read_at <= kOldestReading, "it scales in only on a fresh reading");
  }
  if (app.has_wait_target() && !only_pending_go) check_wait_scale_in(write, views, verdict);
  if (write.to == 0) return check_cooldown(write, views, verdict);
  if (app.has_wait_target()) return;
  verdict.require(!app.through_hpa, "above zero, only the HPA scales in");
  if (!only_pending_go) check_down_window(write, views, verdict);
}

}  // namespace

bool fallback_is_due(const Write& write, const Views& views) {
  if (write.app.fallback == 0 || write.view().reading != View::Reading::failed) return false;
  const auto effect = [](const View& view) {
    return view.reading == View::Reading::failed ? Effect::runs : Effect::breaks;
  };
  return run_of({effect}, write, views).length >= kFallbackAfter;
}

void check_count(const Write& write, const Views& views, int running, Verdict& verdict) {
  const View& view = write.view();
  const bool held_back_by_cap = view.capped_since && write.to > write.from;
  verdict.require(view.may_scale(), "an object that is paused, invalid or gone leaves its target alone");
  verdict.require(write.to <= view.most.high && (write.to >= view.least.low || held_back_by_cap),
                  "the count stays within its bounds, as Schedules narrow them");
  if (!verdict.broken().empty()) return;
  write.to > write.from ? check_out(write, views, verdict) : check_in(write, views, running, verdict);
}

}  // namespace spate::faults
