// Decides a ScaledObject's replica count. Start at `decide`, which applies KEDA's activation rules, the HPA's algorithm
// and the brake.
#include "policy/recommender/recommender.h"

#include <fmt/core.h>

#include <algorithm>

#include "policy/wait/sizer.h"

namespace spate {
namespace {

// How long a higher or a lower demand must last before the count follows it. Nothing else reads these settings here.
Stabilizer::Lengths window_lengths(const ScaledObject& object) {
  return {.up = object.behavior.up_or_default().window, .down = object.behavior.down_or_default().window};
}

}  // namespace

struct Recommender::WaitTarget {
  WaitSizer sizer;
  // The replicas that the other triggers ask for. The sizer delays its own scale-in, so only these go into the
  // scale-down window. Empty if the manifest has a `scaleDown` behavior, whose window then holds all replicas.
  std::optional<int> others;
  int present = 0;  // How many of the replicas that the sizer asks for existed at the last decision.
};

Recommender::Recommender(Past past) : cooldown_(past) {}
Recommender::Recommender(Recommender&& other) noexcept = default;
Recommender& Recommender::operator=(Recommender&& other) noexcept = default;
Recommender::~Recommender() = default;

const WaitReport* Recommender::wait_report() const { return wait_ ? wait_->sizer.report() : nullptr; }

void Recommender::triggers_changed() {
  demand_model_ = {};
  if (!wait_) return;
  // The wait target forgets which replicas may be at work, so the scale-down window takes them over.
  stabilizer_.delay_scale_in(wait_->present, clocks_);
  wait_.reset();
}

void Recommender::take_over(const Checkpoint* checkpoint, Time now) {
  rate_limit_ = RateLimit(checkpoint != nullptr ? checkpoint->history : RateLimit::History{.unknown_until = now});
  if (checkpoint == nullptr) return;
  clocks_.take_over(now);
  stabilizer_.take_over(*checkpoint, now, clocks_);
  if (const auto idle_since = checkpoint->timers.idle_since)
    cooldown_.restart(clocks_.scale_in() - (now - *idle_since));
}

void Recommender::presume_scaled(const ScaledObject& object, int from, int to, Time now) {
  advance(now);
  rate_limit_.record({to - from, now, /*presumed=*/true}, object.behavior);
  if (to > from) restart_scale_in_delays(to);
}

Decision Recommender::decide(const ScaledObject& object, const Situation& situation) {
  Decision decision = decide_without_brake(object, situation);
  apply_brake(decision, situation);
  return decision;
}

Decision Recommender::decide_without_brake(const ScaledObject& object, const Situation& situation) {
  if (object.annotations.paused) return observe(object, situation);
  unstarted_.observe(situation);
  DecisionDraft draft = assess(object, situation);
  choose_count(draft);
  draft.name_schedule();
  draft.spare_busy(busy_hold_);
  if (draft.needs_fresh_readings && draft.decision.replicas < situation.replicas) require_fresh_readings(draft);
  if (!draft.checked_freshness) freshness_.reset();
  return std::move(draft.decision);
}

// The brake is the last rule, because it overrides all others, even `paused-replicas`.
void Recommender::apply_brake(Decision& decision, const Situation& situation) const {
  const BrakeState& brake = situation.brake;
  const int wanted = decision.replicas;
  const auto cap_in_words = [&] {
    return fmt::format("at most {} replicas may be added a minute in all", brake.cap->per_minute().value_or(0));
  };
  if (brake.frozen) decision.needs_started_count = false;
  if (wanted == situation.replicas) {
    if (!brake.limits_hpa || !situation.hpa_sets_count || decision.why != Why::between_cycles) return;
    decision.why = Why::growth_cap;
    decision.reason += ", but " + cap_in_words();
  } else if (brake.frozen) {
    decision.replicas = situation.replicas;
    decision.why = Why::frozen;
    decision.reason += fmt::format("; it would go to {}, but all scaling is frozen", wanted);
  } else if (brake.cap != nullptr) {
    const auto allowed = brake.cap->allow(this, wanted - situation.replicas, situation.now);
    if (situation.replicas + allowed.replicas == wanted) return;
    decision.replicas = situation.replicas + allowed.replicas;
    decision.stepped_from = std::min(decision.stepped_from, decision.replicas);
    decision.why = Why::growth_cap;
    decision.reason += fmt::format("; it would go to {}, but {}", wanted, cap_in_words());
    decision.review_by(allowed.eases_at);
  }
}

Decision Recommender::observe(const ScaledObject& object, const Situation& situation) {
  if (!object.annotations.paused) return assess(object, situation).decision;
  pause(situation.now);
  const int count = object.annotations.paused_replicas.value_or(situation.replicas);
  return {.replicas = count,
          .why = Why::paused,
          .reason = fmt::format("paused at {}", count),
          .stepped_from = count,
          .may_remove_busy = true};
}

void Recommender::scaled(const ScaledObject& object, const Decision& decision, Time now, bool presumed) {
  rate_limit_.record({decision.replicas - decision.stepped_from, now, presumed}, object.behavior);
  surge_.scaled_to(decision.replicas);
  freshness_.reset();
  unstarted_.scaled(decision.stepped_from, decision.replicas);
  if (decision.why == Why::idle) stabilizer_.clear_scale_down_window();
  if (cycle_) cycle_->carried_out();
}

void Recommender::stop_clocks(Time now) {
  end_recommendation(now);
  if (wait_) wait_->sizer.interrupt();
}

void Recommender::end_recommendation(Time now) {
  advance(now);
  clocks_.set_readable({});
  recommendation_.reset();
}

void Recommender::pause(Time now) {
  stop_clocks(now);
  clocks_.pause();
  stabilizer_.stop();
  busy_hold_.reset();
}

// Works out the demand, and brings the clocks, the windows and the cooldown up to date with it. Chooses no count.
DecisionDraft Recommender::assess(const ScaledObject& object, const Situation& situation) {
  end_recommendation(situation.now);
  // The result of an earlier cycle came from the old windows.
  if (stabilizer_.start(situation.replicas, clocks_)) cycle_.reset();

  const CountBounds bounds = scheduled_bounds(object, situation.schedules, situation.replicas);
  const int floor = std::max(bounds.least, 1);
  const int from = std::max(situation.replicas, floor);
  DecisionDraft draft{
      object, situation, bounds, floor, from, demand_model_.assess(object, situation, from), window_lengths(object)};
  add_wait_target(draft);
  const Demand& demand = draft.demand;

  follow_schedule_floor(draft);
  clocks_.set_readable({.any = demand.replicas.has_value(), .all = demand.complete});
  // An empty queue says nothing about the work that replicas took while the triggers were not being read.
  if (demand.complete && clocks_.end_gap(situation.target_age) && situation.replicas > 0)
    restart_scale_in_delays(situation.replicas);
  cooldown_.set_active(demand.active, clocks_.scale_in());
  stabilizer_.trim(draft.windows, clocks_);
  unstarted_.trim(clocks_.scale_in());

  draft.decision = {.stepped_from = from,
                    .active = demand.active,
                    .complete = demand.complete,
                    .cooling_down = !demand.active && bounds.rest < floor && situation.replicas > bounds.rest,
                    .fallback = demand.fallback,
                    .error = demand.error,
                    .bounds = bounds,
                    .hpa_floor = schedule_floor_.lingering(),
                    .review_at = std::min(demand.review_at, schedule_floor_.lingers_until()),
                    .wanted = demand.replicas};
  if (draft.wait != nullptr && draft.wait->release == WaitReport::Release::known_idle)
    draft.decision.needs_check = situation.busy.check;
  if (draft.wait != nullptr && situation.hpa_sets_count) raise_hpa_floor(draft);
  // The windows must record the demand even while something else sets the count, such as a lowered maximum.
  if (draft.fast() && !situation.hpa_sets_count) recommend(draft);
  return draft;
}

// Adds the proposal of the object's wait target to the demand, if it has one.
void Recommender::add_wait_target(DecisionDraft& draft) {
  const auto queue = sum_queues(draft.situation.samples, draft.situation.ready);
  if (!wait_ && !queue) return;
  if (!wait_) {
    wait_ = std::make_unique<WaitTarget>();
    // The window began with the replicas that were there, in case they have work. They have none if none has started.
    if (draft.situation.started == 0) stabilizer_.clear_scale_down_window();
  }
  Demand& demand = draft.demand;
  const int others = std::max(demand.replicas.value_or(0), demand.active_without_queues ? 1 : 0);
  wait_->others = draft.object.behavior.down ? std::nullopt : std::optional(others);
  if (!queue) {
    const int held = std::min(wait_->sizer.hold(draft.object, clocks_.scale_in()), draft.situation.replicas);
    if (demand.replicas && held > *demand.replicas)
      propose(demand, held, fmt::format("{}; the wait target keeps {} for now", demand.basis, held), true);
    if (held > 0 && demand.complete) demand.review_at = std::min(demand.review_at, draft.situation.now + kHpaPeriod);
    return;
  }
  auto proposal = wait_->sizer.propose({draft.object, draft.situation, *queue, clocks_.scale_in(), draft.bounds.most});
  propose(demand, proposal.replicas, std::move(proposal.basis), true);
  demand.active = demand.active || proposal.has_work;
  // Items below the activation threshold wake nothing, however long they wait.
  if (demand.active || draft.situation.replicas > 0) demand.review_at = std::min(demand.review_at, proposal.review_at);
  wait_->present = std::min(proposal.replicas, draft.situation.replicas);
  draft.wait = wait_->sizer.report();
}

// An HPA follows the triggers' own targets, so a wait target can only raise its minimum. The HPA jumps to its minimum
// whatever its `behavior` says, so it is not raised above the count if the manifest limits scaling out.
void Recommender::raise_hpa_floor(DecisionDraft& draft) {
  const ScaledObject& object = draft.object;
  int most = draft.bounds.most;
  if (object.annotations.scale_out_paused || object.behavior.up) most = std::min(most, draft.situation.replicas);
  draft.decision.hpa_floor = std::max(draft.decision.hpa_floor, std::min(draft.wait->replicas, most));
}

// Whether a wait target may go to the idle count before the default cooldown is over.
bool Recommender::wait_target_is_idle(const DecisionDraft& draft) const {
  if (draft.wait == nullptr || draft.object.sets_cooldown || cooldown_.is_initial()) return false;
  return draft.wait->releases_early() && !draft.situation.hpa_sets_count &&
         stabilizer_.scale_in_to(draft.demand.replicas.value_or(0), draft.windows, clocks_).replicas == 0;
}

// Records that the last readings have lasted until `now`.
void Recommender::advance(Time now) {
  clocks_.advance(now);
  cooldown_.advance(clocks_.scale_in());
  if (!recommendation_) return;
  const int lasting = wait_ ? std::min(wait_->others.value_or(*recommendation_), *recommendation_) : *recommendation_;
  stabilizer_.record(*recommendation_, lasting, clocks_);
  unstarted_.record(*recommendation_, clocks_.scale_in());
}

// The recommendation leaves out the minimum, so that lowering `minReplicaCount` takes effect at once.
void Recommender::recommend(const DecisionDraft& draft) {
  if (draft.demand.replicas) recommendation_ = std::min(*draft.demand.replicas, draft.bounds.most);
}

void Recommender::restart_scale_in_delays(int replicas) {
  cooldown_.restart(clocks_.scale_in());
  stabilizer_.delay_scale_in(replicas, clocks_);
}

// When a Schedule's floor ends, its replicas go as they would after a demand: through the window and the cooldown.
void Recommender::follow_schedule_floor(const DecisionDraft& draft) {
  const Situation& situation = draft.situation;
  const int floor = draft.bounds.rest > own_bounds(draft.object).rest ? draft.bounds.rest : 0;
  const auto kept = schedule_floor_.update(floor, std::min(situation.replicas, draft.bounds.most), situation.now);
  if (!kept) return;
  cooldown_.mark_active(clocks_.scale_in());
  stabilizer_.delay_scale_in(*kept, clocks_);
  if (situation.hpa_sets_count && draft.windows.down != 0s)
    schedule_floor_.linger(*kept, situation.now + draft.windows.down);
}

// Makes the moves that KEDA makes itself, to and from the idle count, and leaves the others to the HPA's algorithm.
void Recommender::choose_count(DecisionDraft& draft) {
  const Situation& situation = draft.situation;
  const int current = situation.replicas;
  // A real HPA enforces any maximum except zero.
  if ((current > draft.bounds.most && !situation.hpa_sets_count) || draft.bounds.most == 0)
    return draft.jump(draft.bounds.most, Why::at_maximum, fmt::format("maxReplicaCount is {}", draft.bounds.most));
  if (draft.decision.cooling_down && try_deactivating(draft)) return;
  if (draft.waking() && (!draft.demand.active || draft.object.annotations.scale_out_paused)) {
    recommendation_ = current;
    if (current < draft.bounds.rest)
      return draft.jump(draft.bounds.rest, Why::at_minimum, fmt::format("the minimum is {}", draft.bounds.rest));
    if (draft.demand.active) return draft.jump(current, Why::paused, "scaling out is paused");
    if (!draft.demand.complete) return draft.jump(current, Why::blind, "a trigger cannot be read");
    return draft.jump(current, draft.decision.cooling_down ? Why::cooling_down : Why::idle, "no trigger is active");
  }
  if (draft.fast() && !situation.hpa_sets_count) {
    follow_demand(draft);
  } else if (draft.waking()) {
    // KEDA's poll and its HPA start together, so a poll comes just after a sync, and the next sync is a period away.
    if (!draft.fast()) cycle_ = std::make_unique<HpaCycle>(situation.now + situation.hpa_period);
    draft.jump(draft.floor, Why::at_minimum, "a trigger is active, and the HPA's cycle will do the rest");
  } else if (situation.hpa_sets_count) {
    draft.choose(current, Why::between_cycles, "the HPA sets the count");
  } else {
    follow_demand_in_cycles(draft);
  }
}

// Goes to the idle count if the cooldown is over. Returns whether a count has been chosen.
bool Recommender::try_deactivating(DecisionDraft& draft) {
  const ScaledObject& object = draft.object;
  if (!draft.demand.complete || object.annotations.scale_in_paused) return false;
  if (wait_target_is_idle(draft)) {
    draft.needs_fresh_readings = true;
    draft.jump(draft.bounds.rest, Why::idle, "no trigger is active");
    return true;
  }
  if (const Duration remaining = cooldown_.remaining(object, clocks_.scale_in()); remaining > 0s) {
    draft.decision.cooldown_ends_at = draft.situation.now + remaining;
    draft.decision.review_by(draft.decision.cooldown_ends_at);
    return false;
  }
  draft.needs_fresh_readings = true;
  draft.jump(draft.bounds.rest, Why::idle,
             cooldown_.is_initial()
                 ? "no trigger has been active yet"
                 : fmt::format("no trigger has been active for the cooldown of {}", describe(object.cooldown)));
  return true;
}

void Recommender::follow_demand_in_cycles(DecisionDraft& draft) {
  if (!cycle_) cycle_ = std::make_unique<HpaCycle>();
  const Time now = draft.situation.now;
  const auto step = cycle_->next_step(draft.situation, draft.demand);
  if (step == HpaCycle::Step::read_first) {
    draft.decision.needs_readings_since = cycle_->due() - kFreshFor;
  } else if (step == HpaCycle::Step::sync) {
    follow_demand(draft);
    // An HPA's windows hold one recommendation for each sync, which does not last until the next.
    advance(now);
    recommendation_.reset();
    cycle_->synced(draft.situation, draft.from, draft.decision);
  }
  if (now < cycle_->due()) draft.decision.review_by(cycle_->due());
  const Decision* pending = cycle_->pending(draft.from, draft.demand);
  if (pending == nullptr) return draft.choose(draft.from, Why::between_cycles, "waiting for the HPA's cycle");
  draft.decision.replicas = std::clamp(pending->replicas, draft.floor, draft.bounds.most);
  draft.decision.why = pending->why;
  draft.decision.reason = pending->reason;
}

// The HPA's algorithm: the demand, then the stabilization windows, then the scaling policies.
void Recommender::follow_demand(DecisionDraft& draft) {
  recommend(draft);
  if (!recommendation_ || (!draft.demand.complete && std::max(*recommendation_, draft.floor) < draft.from)) {
    surge_.reset();
    return draft.choose(draft.from, Why::blind, "a trigger cannot be read");
  }
  const int recommended = std::max(*recommendation_, draft.floor);
  const auto up = stabilizer_.scale_out_to(recommended, draft.windows, clocks_);
  const auto down = stabilizer_.scale_in_to(recommended, draft.windows, clocks_);
  const int highest = std::min(down.replicas, draft.bounds.most);
  const int wanted = draft.hpa_without_behavior() ? highest : std::clamp(draft.from, up.replicas, highest);
  if (recommended > draft.from) draft.review_in(up.changes_in);
  if (recommended < draft.from) draft.review_in(down.changes_in);
  draft.choose_stabilized(wanted);
  if (wanted > draft.from) return limit_scale_out(draft, wanted);
  surge_.reset();
  if (recommended < draft.from && draft.object.annotations.scale_in_paused) {
    draft.choose(draft.from, Why::paused, "scaling in is paused");
  } else if (wanted < draft.from) {
    limit_scale_in(draft, wanted);
  } else if (recommended < draft.from && draft.fast() && !draft.object.behavior.down) {
    remove_unstarted(draft, recommended);
  }
}

void Recommender::limit_scale_out(DecisionDraft& draft, int wanted) {
  const Behavior& behavior = draft.object.behavior;
  const Time now = draft.situation.now;
  if (draft.object.annotations.scale_out_paused) return draft.choose(draft.from, Why::paused, "scaling out is paused");
  if (behavior.up || !draft.fast()) {
    const auto limit = draft.hpa_without_behavior() ? RateLimit::Limit{hpa_step(draft.from, /*with_behavior=*/false)}
                                                    : rate_limit_.highest(behavior.up_or_default(), draft.from, now);
    if (wanted <= limit.replicas) return;
    draft.decision.review_by(limit.eases_at);
    return draft.choose(limit.replicas, Why::rate_limit, fmt::format("the scale-up policy allows {}", limit.replicas));
  }
  if (draft.waking() || wanted <= draft.demand.certain) return;
  const auto allowed = surge_.allow(draft.from, wanted, draft.demand.backlog, now, draft.demand.read_at);
  if (allowed.replicas == wanted) return;
  draft.decision.review_by(allowed.review_at);
  draft.decision.needs_readings_since = allowed.needs_readings_since;
  draft.choose(
      std::max(allowed.replicas, draft.demand.certain), allowed.why,
      allowed.why == Why::draining ? "the backlog is draining by itself" : "one step first, in case it is a blip");
}

void Recommender::limit_scale_in(DecisionDraft& draft, int wanted) {
  const auto limit = rate_limit_.lowest(draft.object.behavior.down_or_default(), draft.from, draft.situation.now);
  if (wanted < limit.replicas) {
    draft.decision.review_by(limit.eases_at);
    draft.choose(limit.replicas, Why::rate_limit, fmt::format("the scale-down policy allows {}", limit.replicas));
  }
  draft.needs_fresh_readings = draft.fast();
}

void Recommender::remove_unstarted(DecisionDraft& draft, int recommended) {
  const auto needed = unstarted_.needed(draft.situation, recommended, draft.from, clocks_.scale_in());
  if (!needed) return;
  draft.review_in(needed->changes_in);
  const int surplus = draft.from - needed->replicas;
  const bool counted = draft.situation.started.has_value();
  // Counting the started replicas may take longer than a reading stays fresh, and unstarted ones hold no work anyway.
  const auto validity = counted ? FreshnessCheck::Validity::lasts : FreshnessCheck::Validity::expires;
  if (surplus <= 0 || !require_fresh_readings(draft, validity)) return;
  if (counted) {
    draft.choose(needed->replicas, Why::taken_back, fmt::format("{} that had not started yet are taken back", surplus));
  } else {
    draft.decision.needs_started_count = true;
  }
}

// Returns whether the readings are fresh enough for a scale-in. If not, keeps the current count and asks for new ones.
bool Recommender::require_fresh_readings(DecisionDraft& draft, FreshnessCheck::Validity validity) {
  draft.checked_freshness = true;
  const auto since = freshness_.needs_readings_since(draft.demand.read_at, draft.situation.now, validity);
  if (!since) return true;
  draft.decision.needs_readings_since = *since;
  draft.jump(draft.situation.replicas, Why::confirming, "reading again before scaling in");
  return false;
}

}  // namespace spate
