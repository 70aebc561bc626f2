#include "faults/referee/wait_rules.h"

#include <algorithm>
#include <ranges>

#include "faults/referee/timers.h"

namespace spate::faults {
namespace {

// Whether the sender has seen the queue grow while it led. If so, it may provide for more items than there are.
bool has_seen_arrivals(const Write& write) {
  const View* later = nullptr;
  for (const View& view : std::views::reverse(write.views)) {
    if (view.read_at < write.term.began - kPollInterval) break;
    if (view.reading != View::Reading::good) continue;
    if (later != nullptr && later->value > view.value) return true;
    later = &view;
  }
  return false;
}

// Whether no more than `most_busy` replicas have been busy for the whole scale-down window.
bool window_has_passed(const Write& write, const Views& views, int most_busy) {
  const auto effect = [&](const View& view) {
    if (view.reading == View::Reading::failed && write.app.fallback > 0) return Effect::runs;
    if (!view.watched()) return Effect::stands_still;
    // The items of pods that have already been removed are in flight too.
    return std::min({view.in_flight, view.ready, *view.count, view.most.low}) > most_busy ? Effect::breaks
                                                                                          : Effect::runs;
  };
  const Run run = run_of({effect}, write, views);
  return run.length >= write.app.down_window.value_or(kDefaultDownWindow) - kEdge ||
         (run.start != Run::Start::a_reading && run.counts.low <= write.to);
}

}  // namespace

void check_wait_scale_out(const Write& write, bool fallback_is_due, Verdict& verdict) {
  const View& view = write.view();
  if (write.to <= std::max(view.least.high, fallback_is_due ? write.app.fallback : 0)) return;
  verdict.require(view.reading == View::Reading::good, "a wait target scales out only on a reading");
  verdict.require(write.to <= view.value || has_seen_arrivals(write),
                  "a backlog that does not grow gets at most a replica for each item");
}

void check_wait_scale_in(const Write& write, const Views& views, Verdict& verdict) {
  const App& app = write.app;
  const View& view = write.view();
  if (view.reading != View::Reading::good) return;
  if (write.to == 0) return verdict.require(view.value == 0, "it goes to zero only when no item is left");
  // The target is doubled, to allow for errors in the sender's estimates.
  const auto items_each = static_cast<double>(2 * app.target_wait / app.item_time + 1);
  verdict.require(write.to * items_each >= view.value - view.in_flight,
                  "a scale-in leaves enough replicas for the items that wait");
  if (app.down_window) {
    // The window holds the sender's estimates, in which a replica may seem to work on two items.
    verdict.require(window_has_passed(write, views, 2 * write.to),
                    "the manifest's own window keeps the replicas that were busy");
  } else if (app.item_time > kGrace && view.value > 0) {
    verdict.require(window_has_passed(write, views, write.to), "no replica goes early while long items may be running");
  }
}

}  // namespace spate::faults
