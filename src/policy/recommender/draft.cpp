#include "policy/recommender/draft.h"

#include <fmt/core.h>

#include <algorithm>

namespace spate {

void DecisionDraft::choose(int replicas, Why why, std::string_view limit) {
  decision.replicas = replicas;
  decision.why = why;
  decision.reason = fmt::format("{}{}{}", demand.basis, demand.basis.empty() || limit.empty() ? "" : "; ", limit);
}

void DecisionDraft::choose_stabilized(int replicas) {
  if (*demand.replicas > bounds.most && replicas == bounds.most) {
    choose(replicas, Why::at_maximum, fmt::format("maxReplicaCount is {}", replicas));
  } else if (*demand.replicas < floor && replicas == floor) {
    choose(replicas, Why::at_minimum, fmt::format("the minimum until idle is {}", replicas));
  } else if (*demand.replicas != replicas) {
    choose(replicas, Why::window, fmt::format("the stabilization window gives {}", replicas));
  } else {
    choose(replicas, Why::load);
  }
}

void DecisionDraft::name_schedule() {
  const int count = decision.replicas;
  if (situation.schedules == nullptr || decision.why == Why::load) return;
  const CountBounds own = own_bounds(object);
  if (count == bounds.most && count < own.most && decision.why == Why::at_maximum) {
    choose(count, decision.why, situation.schedules->explain_ceiling(count));
  } else if (count == bounds.rest && count > own.rest) {
    choose(count, decision.why, situation.schedules->explain_floor(count));
  }
}

void DecisionDraft::spare_busy(BusyHold& hold) {
  const bool wants_fewer = demand.replicas && std::max(*demand.replicas, floor) < situation.replicas;
  const bool hpa_may_scale_in = situation.hpa_sets_count && wants_fewer;
  decision.scale_in_due = decision.replicas < situation.replicas || hpa_may_scale_in;
  // An outage of a trigger does not start the hold anew, so that a source that fails now and then cannot prolong it.
  if (!decision.scale_in_due && !wants_fewer && demand.complete) hold.reset();

  const int fewest = std::min({situation.busy.min_count, situation.replicas, bounds.most});
  // An HPA does not choose which pods go, so it may remove none while one is busy.
  const bool holds_hpa = hpa_may_scale_in && fewest > 0 && !situation.busy.declared;
  if (decision.replicas >= fewest && !holds_hpa) return;
  const auto [ends_at, for_brief_jobs] = hold.end(situation.busy, object.annotations.max_hold, situation.now);
  decision.holds_for_brief_jobs = for_brief_jobs;
  if (ends_at <= situation.now) {
    decision.may_remove_busy = true;
    decision.reason += for_brief_jobs ? "; the running jobs are brief enough for the grace period"
                                      : "; busy replicas have held it for as long as they may";
    return;
  }
  decision.hold_ends_at = ends_at;
  decision.review_by(ends_at);
  const int kept = std::max(decision.replicas, fewest);
  if (holds_hpa) decision.hpa_floor = std::max(decision.hpa_floor, std::min(kept, bounds.most));
  if (decision.stepped_from == decision.replicas) decision.stepped_from = kept;
  choose(kept, Why::busy, fmt::format("{} {} kept, to spare those at work", kept, kept == 1 ? "is" : "are"));
}

}  // namespace spate
