// The control loop of one ScaledObject. `evaluate` is its main function: it reads the state of the target, asks the
// Recommender for a replica count, writes that count, and updates the status.
#include "engine/scaled_object/reconciler.h"

#include <algorithm>

#include "base/quantity.h"

namespace spate {
namespace {

// The shortest time between two writes. A queue that is filling changes its length many times a second.
constexpr Duration kBetweenWrites = 200ms;

// An API server that is down is retried often, so that scaling resumes soon. Refused writes back off further.
constexpr Duration kLongestOutageRetry = 1s;
// A scale-in that has waited longer than this for its turn goes out only if no reading has changed meanwhile.
constexpr Duration kLongestUncheckedWait = 1s;

// The object's creation time is on the same clock as the target's, so using it allows for a local clock that lags.
Duration age_of(const TargetState& target, const ObjectMeta& object, WallTime now) {
  return target.created ? std::max(now, object.created.value_or(now)) - *target.created : Duration();
}

std::optional<int> replicas_of(const std::optional<Result<TargetState>>& state) {
  return state && *state ? std::optional((*state)->replicas) : std::nullopt;
}

}  // namespace

ScaledObjectReconciler::ScaledObjectReconciler(const EngineContext& engine, ScaledObject object,
                                               const Problems& problems, JsonView stored)
    : Reconciler(engine, engine.platform, std::move(object), stored),
      hpa_delegate_(
          engine.platform.open_hpa_delegate(object_, [this] { return hpa_inputs(); }, [this] { evaluation_.soon(); })) {
  resume_from(stored);
  open_target();
  configure(problems);
  resume_trigger_failures();
}

ScaledObjectReconciler::~ScaledObjectReconciler() { engine_.checkpoints.remove(*this); }

void ScaledObjectReconciler::resume_from(JsonView stored) {
  had_yielded_ = had_yielded(stored);
  const Past past = read_past(object_.meta, stored, engine_.loop().wall());
  recommender_ = Recommender(past);
  if (has_led_ && past.may_be_at_work) takeover_ = std::make_unique<Takeover>(engine_.checkpoints);
  facts_ = {};
  if (const auto original = stored["originalReplicaCount"].integer())
    facts_.original_replicas = to_count(static_cast<double>(*original));
}

void ScaledObjectReconciler::begin_acting() {
  if (begin_leading()) resume_trigger_failures();
}

// The triggers must know of their failures under the previous leader before their first reads. Takeover applies the
// rest of the checkpoint at the first decision.
void ScaledObjectReconciler::resume_trigger_failures() {
  const auto checkpoint = takeover_ && triggers_ ? engine_.checkpoints.find(object_) : std::nullopt;
  if (!checkpoint) return;
  for (const auto& [trigger, since] : checkpoint->timers.failing_since) triggers_->runner(trigger).was_failing(since);
}

// What the next leader needs to know about this object, if anything.
std::optional<Checkpoint> ScaledObjectReconciler::checkpoint() const {
  Checkpoint checkpoint{.replicas = replicas_,
                        .timers = takeover_ ? takeover_->timers() : Timers(),
                        .history = recommender_.rate_limit().recent(object_.behavior, engine_.loop().now())};
  const bool has_history = !checkpoint.history.changes.empty() || checkpoint.history.unknown_until != kLongAgo;
  // A scale-out that has had no answer is not in the history yet. The next leader can detect it from the earlier count.
  const bool may_have_grown = object_.behavior.up && scaling_out_ && (request_.busy() || failed_write_);
  if (retired_ || (checkpoint.timers.empty() && !has_history && !may_have_grown)) return std::nullopt;
  return checkpoint;
}

void ScaledObjectReconciler::offer_checkpoint() {
  if (checkpoint()) engine_.checkpoints.add(*this);
}

// For a target that someone else has been running. Its replicas may be at work, so they get a whole cooldown.
void ScaledObjectReconciler::forget_history() {
  recommender_ = Recommender({.may_be_at_work = true});
  takeover_.reset();
}

void ScaledObjectReconciler::forget_writes() {
  recorder_.forget_count();
  contention_ = {};
  failed_write_.reset();
  unanswered_from_.reset();
}

void ScaledObjectReconciler::update(ScaledObject object, const Problems& problems) {
  if (is_unchanged(object, problems)) return;
  const bool retargeted = object.target != object_.target;
  if (object.modifiers != object_.modifiers) recommender_.triggers_changed();
  replace_object(std::move(object));
  if (retargeted) {
    request_ = {};
    worker_check_.reset();
    forget_history();
    forget_writes();
    facts_ = {};
    open_target();
  }
  if (takeover_) takeover_->break_timers();
  configure(problems);
}

void ScaledObjectReconciler::open_target() {
  target_ = engine_.platform.open_target(object_, [this] { evaluation_.soon(); });
}

void ScaledObjectReconciler::configure(const Problems& problems) {
  set_problems(problems);
  can_be_woken_ = can_be_woken(engine_.sources, object_);
  has_wait_target_ = object_.annotations.has_wait_target() && has_queue_trigger(engine_.sources, object_);
  has_gateway_trigger_ = has_gateway_trigger(engine_.sources, object_);
  const Duration target_wait = has_wait_target_ ? object_.annotations.target_wait : 0s;
  schedule_entry_.describe({own_bounds(object_), object_.annotations.paused, problems_.has_errors()});
  if (problems_.has_errors() || object_.annotations.paused) {
    triggers_.reset();
  } else if (start_triggers({.meta = object_.meta,
                             .target = object_.target,
                             .env_container = object_.env_container,
                             .polling_interval = object_.polling_interval,
                             .always_runs = object_.min_replicas > 0 && !object_.idle_replicas,
                             .measures_traffic = measures_traffic(engine_.sources, object_),
                             .target_wait = std::chrono::ceil<std::chrono::seconds>(target_wait)},
                            pace())) {
    recommender_.triggers_changed();
  }
  evaluation_.soon();
}

void ScaledObjectReconciler::yield_to(std::string rival) {
  if (rival == rival_) return;
  if (rival.empty()) forget_history();
  rival_ = std::move(rival);
  had_yielded_ = !rival_.empty();
  evaluation_.soon();
}

bool ScaledObjectReconciler::outranks(const ScaledObjectReconciler& other) const {
  return std::tie(object_.meta.created, had_yielded_) < std::tie(other.object_.meta.created, other.had_yielded_);
}

void ScaledObjectReconciler::evaluate() {
  if (hpa_delegate_) hpa_delegate_->sampled();
  if (retired_ || !acting() || !schedule_entry_.limits_known()) return;
  if (request_.busy()) return observe_during_request();
  report_trigger_warnings();
  const auto state = target_->state();
  auto blocked = obstacle(state);
  if (blocked || !state) {
    // Another autoscaler is running the replicas, so the recorded load says nothing about their work.
    if (state && failed_with(*state, ErrorKind::conflict)) forget_history();
    stop_clocks();
    worker_check_.reset();
    if (hpa_delegate_ && (!rival_.empty() || object_.annotations.paused)) {
      hpa_delegate_->remove();
    } else if (hpa_delegate_) {
      hpa_delegate_->hold(replicas_of(state));
    }
    return report({.ready = std::move(blocked)});
  }
  observe(**state);
  Situation situation = situation_of(**state);
  situation.started = target_->has_started() ? std::exchange(started_, {}) : 0;
  const Decision decision = decide(situation);
  follow_workers(decision);
  const bool may_act = steer_hpa(decision, **state);
  // The HPA has only now asked the growth cap for its share. If that changes whether the cap limits the HPA, the next
  // decision gives the new reason. Deciding again here would find the cap used up by that very share.
  if (situation.hpa_sets_count && cap_limits_hpa() != situation.brake.limits_hpa) evaluation_.soon();
  recorder_.decided(decision, decision.replicas != (*state)->replicas, samples());
  // The status waits for the write, so that it is never ahead of the count.
  if (!may_act || !act(decision, **state)) report(decision, **state);
}

// Does what cannot wait for a request, which can take many seconds. Work that comes and goes meanwhile must count for
// the windows and the cooldown, both must stop for a trigger that fails, and a freeze must reach the HPA.
void ScaledObjectReconciler::observe_during_request() {
  const auto state = target_->state();
  if (hpa_delegate_ && engine_.write_gate.frozen()) hpa_delegate_->hold(replicas_of(state));
  if (!state || obstacle(state)) return stop_clocks();
  const Situation situation = situation_of(**state);
  const Decision seen = recommender_.observe(object_, situation);
  if (takeover_) takeover_->after_decision(object_, situation, seen);
  evaluation_.no_later_than(seen.review_at);
  reconsider_hold(seen);
}

void ScaledObjectReconciler::stop_clocks() {
  const Time now = engine_.loop().now();
  object_.annotations.paused ? recommender_.pause(now) : recommender_.stop_clocks(now);
  if (takeover_) takeover_->break_timers();
}

// spate scales a target itself if an HPA would refuse it, if it has a wait target, for which an HPA acts too rarely, or
// if it uses the gateway, which reports only to the leader while an HPA may ask any replica. The exception is a target
// with a cpu or memory trigger, because under this driver only the HPA reads those.
bool ScaledObjectReconciler::hpa_sets_count(const TargetState& state) const {
  const bool suits_hpa = state.suits_hpa && !has_wait_target_ && !has_gateway_trigger_;
  return hpa_delegate_ && (suits_hpa || std::ranges::any_of(object_.triggers, &TriggerSpec::is_resource));
}

// Creates, updates or removes the object's HPA, and returns whether spate may now write the decided count. An HPA would
// undo a pause, or an idle count above zero, so for those the HPA must be gone first.
bool ScaledObjectReconciler::steer_hpa(const Decision& decision, const TargetState& state) {
  if (!hpa_delegate_) return true;
  const bool rests_above_zero = decision.bounds.rest > 0 && decision.bounds.rest < decision.bounds.least &&
                                decision.replicas < decision.bounds.least;
  if (triggers_ && !rests_above_zero && hpa_sets_count(state)) {
    hpa_delegate_->keep({*triggers_, state}, decision);
    return true;
  }
  hpa_delegate_->remove();
  return hpa_delegate_->state().settled;
}

Result<HpaInputs> ScaledObjectReconciler::hpa_inputs() const {
  const auto state = target_->state();
  if (const auto blocked = obstacle(state)) return fail("{}", blocked->message);
  if (!state) return fail("its target has not been read yet");
  if (!triggers_) return fail("it is paused");
  return HpaInputs{*triggers_, **state};
}

// The Ready condition that says why the object cannot be scaled, if it cannot.
std::optional<Condition> ScaledObjectReconciler::obstacle(const std::optional<Result<TargetState>>& state) const {
  if (auto error = configuration_error()) return error;
  if (!rival_.empty()) return yielded_condition(object_, rival_);
  if (state && !*state) return check_failed(object_.meta.kind, state->error().message);
  return std::nullopt;
}

void ScaledObjectReconciler::observe(const TargetState& state) {
  // A target that was deleted and created again has the count from its manifest. That is not another writer's reset.
  if (std::exchange(target_uid_hash_, state.uid_hash) != state.uid_hash) forget_writes();
  notice_lost_write(state.replicas);
  if (target_->has_started()) recorder_.counted(state.replicas, state.writer);
  if (!hpa_delegate_) target_->take_over();
  hpa_acts_ = hpa_sets_count(state) && !object_.annotations.paused;
  contention_.observed(contested_part(state.replicas), engine_.loop().now());
  if (!facts_.original_replicas || facts_.resource != state.resource) {
    facts_.original_replicas = facts_.original_replicas.value_or(state.replicas);
    facts_.resource = state.resource;
    status_.fields_changed();
  }
  if (triggers_) triggers_->set_running(state.replicas > 0);
}

// An unanswered write may have been applied. It then counts for the policies and the growth cap like any other.
void ScaledObjectReconciler::notice_lost_write(int replicas) {
  const Time now = engine_.loop().now();
  if (failed_write_ && replicas == failed_write_->decision.replicas) {
    const auto lost = std::move(failed_write_);
    engine_.write_gate.growth().spend(replicas - lost->from, now);
    record_write(lost->decision, lost->from, /*presumed=*/true);
  } else if (unanswered_from_ && replicas != *unanswered_from_) {
    const int from = *std::exchange(unanswered_from_, {});
    engine_.write_gate.growth().spend(replicas - from, now);
    recommender_.presume_scaled(object_, from, replicas, now);
    replicas_ = replicas;
    offer_checkpoint();
  }
}

// The part of the count that spate itself sets. What the object's HPA does above the minimum is not a reset.
int ScaledObjectReconciler::contested_part(int replicas) const {
  return hpa_acts_ ? std::min(replicas, std::max(object_.min_replicas, 1)) : replicas;
}

Situation ScaledObjectReconciler::situation_of(const TargetState& state) const {
  return {
      .now = engine_.loop().now(),
      .pace = pace(),
      .replicas = state.replicas,
      .ready = state.ready,
      .target_age = age_of(state, object_.meta, engine_.loop().wall()),
      .grace = state.grace,
      .removes_unstarted_first = state.removes_unstarted_first,
      .can_be_woken = can_be_woken_ && !gateway_needs_pod(),
      .samples = samples(),
      .hpa_period = engine_.hpa_period,
      .hpa_sets_count = hpa_sets_count(state),
      .busy = busy_state(state.replicas),
      .schedules = schedule_entry_.limits(),
      .brake = {
          .frozen = engine_.write_gate.frozen(), .cap = &engine_.write_gate.growth(), .limits_hpa = cap_limits_hpa()}};
}

bool ScaledObjectReconciler::cap_limits_hpa() const {
  return hpa_delegate_ && engine_.write_gate.growth().per_minute() && hpa_delegate_->state().capped;
}

Decision ScaledObjectReconciler::decide(const Situation& situation) {
  const int expected = std::exchange(replicas_, situation.replicas);
  if (takeover_) takeover_->before_decision(recommender_, object_, expected, situation.replicas, situation.now);
  Decision decision = recommender_.decide(object_, situation);
  if (takeover_) {
    takeover_->after_decision(object_, situation, decision);
    offer_checkpoint();
    if (takeover_->finished(situation.now)) takeover_.reset();
  }
  evaluation_.at(decision.review_at);
  if (triggers_) triggers_->refresh(decision.needs_readings_since);
  return decision;
}

// Starts the write, or the count of started replicas, that the decision calls for. Returns whether the target is about
// to change.
bool ScaledObjectReconciler::act(const Decision& decision, const TargetState& state) {
  if (decision.replicas == state.replicas && !decision.needs_started_count) {
    failed_write_.reset();
    return false;
  }
  if (const Time allowed = std::max(next_write_, contention_.backs_off_until()); engine_.loop().now() < allowed) {
    evaluation_.no_later_than(allowed);
    return !failed_write_ && allowed == next_write_;
  }
  // The growth cap is charged before the write begins, so that the next object to decide sees the charge.
  const Time now = engine_.loop().now();
  engine_.write_gate.growth().spend(decision.replicas - state.replicas, now);
  preparing_hold_ = false;
  request_ = Running(
      engine_.loop(),
      decision.needs_started_count ? count_started(state.replicas) : write(decision, state.replicas, now), [this] {
        request_ = {};
        evaluate();
      });
  scaling_out_ = decision.replicas > state.replicas;
  offer_checkpoint();
  return true;
}

// Writes the count, after arranging for idle replicas to be removed first. Returns false if the decision is stale.
Task<Result<bool>> ScaledObjectReconciler::scale(int from, const Decision& decision) {
  const int to = decision.replicas;
  bool spares_busy = false;
  Shields shields;
  ConnectionHold hold;
  if (to < from) {
    const auto is_same_object = still_wanted(/*scales_in=*/false);
    if (to == 0 && decision.why == Why::idle) {
      CO_TRY(const bool holding, co_await hold_connections(hold));
      if (!holding || !is_same_object()) co_return false;
    }
    CO_TRY(const bool prepared, co_await prepare_scale_in(from, decision, shields));
    if (!prepared || !is_same_object()) co_return false;
    spares_busy = !busy_replicas().value_or(BusyReplicas()).busy.empty();
  }
  if (engine_.write_gate.frozen()) co_return false;
  // Pods may begin to stop before the write is answered.
  start_shields(std::move(shields));
  writes_first_count_ = !target_->has_started();
  hold.set_pods_may_stop(true);
  auto written = co_await target_->scale({.replicas = to,
                                          .depends_on_pods = spares_busy || decision.why == Why::taken_back,
                                          .still_wanted = still_wanted(to < from)});
  hold.set_pods_may_stop(written ? *written : !written.error().was_rejected());
  co_return written;
}

// Returns a function that says whether the grounds for a write decided now still hold when the write is sent.
std::function<bool()> ScaledObjectReconciler::still_wanted(bool scales_in) const {
  std::vector<Sample> read;
  if (scales_in) read.assign(samples().begin(), samples().end());
  return [this, read = std::move(read), decided_at = engine_.loop().now(), generation = object_.generation,
          annotations = object_.annotations] {
    if (engine_.write_gate.frozen() || object_.generation != generation || object_.annotations != annotations)
      return false;
    return read.empty() || engine_.loop().now() <= decided_at + kLongestUncheckedWait ||
           std::ranges::equal(read, samples(), {}, &Sample::reading, &Sample::reading);
  };
}

Task<> ScaledObjectReconciler::write(Decision decision, int from, Time decided_at) {
  const auto written = co_await scale(from, decision);
  const bool refused = !written && written.error().was_rejected();
  const bool unanswered = !written && !refused && written.error().kind != ErrorKind::not_leading;
  // Of several unanswered writes from the same count, only one can apply, so only the first stays charged to the cap.
  const bool may_have_added = unanswered && std::exchange(unanswered_from_, from) != from;
  if (!written.value_or(false) && !may_have_added)
    engine_.write_gate.growth().refund(decision.replicas - from, decided_at);
  const Time now = engine_.loop().now();
  if (!written) {
    next_write_ = now + (refused ? retry_.next() : std::min(retry_.next(), kLongestOutageRetry));
    failed_write_ = std::make_unique<FailedWrite>(std::move(decision), from, written.error().message);
    co_return;
  }
  failed_write_.reset();
  next_write_ = now + (*written ? kBetweenWrites : after_conflict_.next());
  if (*written) record_write(decision, from, /*presumed=*/false);
}

void ScaledObjectReconciler::record_write(const Decision& decision, int from, bool presumed) {
  retry_.reset();
  after_conflict_.reset();
  unanswered_from_.reset();
  recommender_.scaled(object_, decision, engine_.loop().now(), presumed);
  replicas_ = decision.replicas;
  offer_checkpoint();
  contention_.wrote(contested_part(decision.replicas));
  // The count of a workload that had not started was only the manifest's, so users saw no replica go.
  if (writes_first_count_) from = 0;
  if (from == decision.replicas) return;
  recorder_.scaled(from, decision.replicas, decision.reason);
  status_.log(log::Level::info, target_->is_dry_run() ? "would scale" : "scaled",
              Json::object({{"from", from}, {"to", decision.replicas}, {"reason", decision.reason}}));
  const bool woke = decision.active && from < decision.stepped_from;
  const char* reason = woke                        ? "KEDAScaleTargetActivated"
                       : decision.why == Why::idle ? "KEDAScaleTargetDeactivated"
                                                   : "Scaled";
  status_.event(
      {Event::Type::normal, reason,
       fmt::format("Scaled {} from {} to {}: {}", object_.target.text(), from, decision.replicas, decision.reason)});
}

Task<> ScaledObjectReconciler::count_started(int replicas) {
  // If the count fails, every replica is assumed to have started.
  started_ = (co_await target_->count_started()).value_or(replicas);
}

void ScaledObjectReconciler::report(const Decision& decision, const TargetState& state) {
  ObservedStatus observed = observed_status(object_, triggers_.get(), decision);
  const HpaState hpa = hpa_delegate_ ? hpa_delegate_->state() : HpaState{.settled = true};
  if (failed_write_) {
    observed.ready = write_failed(object_, failed_write_->error);
  } else if (engine_.loop().now() < contention_.backs_off_until()) {
    evaluation_.no_later_than(contention_.backs_off_until());
    observed.ready = contested_condition(object_, state.writer);
  } else if (!hpa.error.empty()) {
    observed.ready = check_failed(object_.meta.kind, hpa.error);
  } else if (!hpa.settled) {
    observed.ready.reset();
  }
  report(std::move(observed));
}

void ScaledObjectReconciler::report(ObservedStatus observed) {
  if (hpa_delegate_) {
    HpaState hpa = hpa_delegate_->state();
    if (std::exchange(hpa_name_, hpa.name) != hpa.name) status_.fields_changed();
    observed.hpa = std::move(hpa.condition);
  }
  observed.paused = paused_condition(object_.annotations);
  observed.health = target_->health();
  update_status(observed);
}

Task<> ScaledObjectReconciler::retire(std::function<bool()> has_successor) {
  constexpr int kAttempts = 30;
  retired_ = true;
  recorder_.leave();
  triggers_.reset();
  // Nothing would wake the target again, so a scale-in to zero that still waits for the gateway is given up.
  if (preparing_hold_) request_ = {};
  while (request_.busy()) co_await sleep_for(kBetweenWrites);
  if (!object_.restore_original_count || target_->is_dry_run() || !facts_.original_replicas || !rival_.empty())
    co_return;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    while (engine_.write_gate.frozen() && !has_successor()) co_await sleep_for(kLongestOutageRetry);
    if (has_successor()) co_return;
    // An HPA would pull the count back within its bounds.
    if (hpa_delegate_) hpa_delegate_->remove();
    if (const auto state = target_->state(); state && (!hpa_delegate_ || hpa_delegate_->state().settled)) {
      if (!*state || (*state)->replicas == *facts_.original_replicas) co_return;
      const ScaleRequest request{.replicas = *facts_.original_replicas,
                                 .still_wanted = [&] { return !engine_.write_gate.frozen() && !has_successor(); }};
      if ((co_await target_->scale(request)).value_or(false)) {
        co_return status_.log(log::Level::info, "scaled",
                              Json::object({{"from", (*state)->replicas},
                                            {"to", *facts_.original_replicas},
                                            {"reason", "deleted, so the original count is restored"}}));
      }
    }
    co_await sleep_for(retry_.next());
  }
  status_.log(log::Level::warning, "deleted, but the original count could not be restored", {});
}

}  // namespace spate
