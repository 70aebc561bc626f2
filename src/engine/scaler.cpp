#include "engine/scaler.h"

#include "base/text.h"

namespace spate {
namespace {

constexpr std::string_view kYielded = "is already scaled by ScaledObject";
// A queue that is filling changes its size many times a second.
constexpr Duration kBetweenWrites = 200ms;
constexpr Duration kAfterConflict = 2ms;
// A server that is down is tried often, so that scaling resumes soon. One that refuses is not.
constexpr Duration kLongestOutageRetry = 1s;

// The stored time is trusted only if the last run was itself counting the cooldown from it. In any other state it
// may be stale, and a whole cooldown is the safe side.
Past recall(const ObjectMeta& meta, JsonView stored, WallTime now) {
  const auto since = [&](WallTime time) { return std::max<Duration>(now - time, 0s); };
  // Stored times are cut to the second.
  Past past{.age = since(meta.created.value_or(now) + 1s)};
  const Condition active = find_condition(stored, "Active");
  const auto last_active = parse_rfc3339(stored["lastActiveTime"].text());
  const bool was_cooling = active.reason == "ScalerCooldown" && find_condition(stored, "Ready").status == "True";
  if (was_cooling && last_active) {
    past.inactive_for = since(*last_active + 1s);
  } else if (!was_cooling && (last_active || active.status != "Unknown")) {
    past.inactive_for = 0s;
  }
  return past;
}

Condition paused_condition(const Annotations& annotations) {
  std::string message;
  if (annotations.paused) {
    message =
        annotations.paused_replicas ? fmt::format("paused at {} replicas", *annotations.paused_replicas) : "paused";
  } else if (annotations.scale_in_paused || annotations.scale_out_paused) {
    const bool both = annotations.scale_in_paused && annotations.scale_out_paused;
    message = fmt::format("scaling {} is paused", both ? "in and out" : annotations.scale_in_paused ? "in" : "out");
  }
  if (message.empty()) return {"Paused", "False", "ScaledObjectUnpaused", "not paused"};
  return {"Paused", "True", "ScaledObjectPaused", message};
}

Condition fallback_condition(bool in_fallback) {
  if (in_fallback) return {"Fallback", "True", "FallbackExists", "a trigger keeps failing, so fallback applies"};
  return {"Fallback", "False", "NoFallbackFound", "no fallback"};
}

}  // namespace

Scaler::Scaler(const Engine& engine, ScaledObject object, const Problems& problems, JsonView stored)
    : engine_(engine),
      object_(std::move(object)),
      had_yielded_(find_condition(stored, "Ready").message.contains(kYielded)),
      sizer_(recall(object_.meta, stored, engine.loop().wall())),
      evaluation_(engine.loop(), [this] { evaluate(); }),
      status_(engine.loop(), object_.meta, engine.platform.open_report(object_.meta), stored,
              [this] { return facts(); }) {
  if (const auto original = stored["originalReplicaCount"].integer())
    original_replicas_ = to_count(static_cast<double>(*original));
  open_target();
  adopt(problems);
}

void Scaler::update(ScaledObject object, const Problems& problems) {
  if (object == object_ && problems.all() == problems_.all()) return;
  const bool retargeted = object.target != object_.target;
  if (object.modifiers != object_.modifiers) sizer_.triggers_changed();
  object_ = std::move(object);
  if (retargeted) {
    request_ = {};
    // The new target's replicas may be at work, so they get a whole cooldown.
    sizer_ = Sizer({.inactive_for = 0s});
    contention_ = {};
    original_replicas_.reset();
    failed_write_.reset();
    target_resource_.clear();
    open_target();
  }
  status_.edited();
  adopt(problems);
}

void Scaler::open_target() {
  target_ = engine_.platform.open_target(object_, [this] { evaluation_.soon(); });
}

void Scaler::adopt(const Problems& problems) {
  for (const auto& problem : problems.all()) {
    const bool told = std::ranges::find(problems_.all(), problem) != problems_.all().end();
    if (problem.severity == Severity::warning && !told) status_.warn(problem);
  }
  problems_ = problems;
  run_triggers();
  evaluation_.soon();
}

void Scaler::run_triggers() {
  if (problems_.has_errors() || object_.annotations.paused) return triggers_.reset();
  TriggerOwner owner{object_.meta, object_.target, {}, object_.env_container, object_.polling_interval};
  if (triggers_ && triggers_->runs(owner, object_.triggers, pace())) return;
  triggers_ =
      std::make_unique<TriggerSet>(engine_, std::move(owner), object_.triggers, pace(), [this] { evaluation_.soon(); });
  sizer_.triggers_changed();
}

void Scaler::yield_to(std::string rival) {
  if (rival == rival_) return;
  // The rival's replicas may be at work.
  if (rival.empty()) sizer_ = Sizer({.inactive_for = 0s});
  rival_ = std::move(rival);
  had_yielded_ = !rival_.empty();
  evaluation_.soon();
}

bool Scaler::outranks(const Scaler& other) const {
  return std::tie(object_.meta.created, had_yielded_) < std::tie(other.object_.meta.created, other.had_yielded_);
}

void Scaler::evaluate() {
  if (retired_ || request_.busy()) return;
  if (triggers_) {
    for (const auto& warning : triggers_->take_warnings()) status_.warn(warning);
  }
  const auto state = target_->state();
  auto blocked = obstacle(state);
  if (blocked || !state) {
    sizer_.stand_still(engine_.loop().now());
    return report({.ready = std::move(blocked)});
  }
  observe(**state);
  const Decision decision = decide(**state);
  // The status waits for the write, so that it is never ahead of the count.
  if (!act(decision, **state)) report(decision, **state);
}

std::optional<Condition> Scaler::obstacle(const std::optional<Result<TargetState>>& state) const {
  const std::string& kind = object_.meta.kind;
  if (problems_.has_errors()) return check_failed(kind, problems_.error_text());
  if (triggers_ && triggers_->misconfigured()) return check_failed(kind, triggers_->errors());
  if (!rival_.empty()) {
    return check_failed(
        kind, fmt::format("spec.scaleTargetRef: {} {} {} (fix: put all of a target's triggers in one ScaledObject)",
                          object_.target.text(), kYielded, quote(rival_)));
  }
  if (state && !*state) return check_failed(kind, state->error().message);
  return std::nullopt;
}

void Scaler::observe(const TargetState& state) {
  // A write whose answer was lost may have gone through.
  if (failed_write_ && state.replicas == failed_write_->decision.replicas) {
    const auto lost = std::move(failed_write_);
    record_write(lost->decision, lost->from);
  }
  target_->take_over();
  contention_.observed(state.replicas, engine_.loop().now());
  if (!original_replicas_ || target_resource_ != state.resource) {
    original_replicas_ = original_replicas_.value_or(state.replicas);
    target_resource_ = state.resource;
    status_.facts_changed();
  }
  if (triggers_) triggers_->set_running(state.replicas > 0);
}

Decision Scaler::decide(const TargetState& state) {
  Decision decision = sizer_.decide(object_, {.now = engine_.loop().now(),
                                              .pace = pace(),
                                              .replicas = state.replicas,
                                              .ready = state.ready,
                                              .sheds_unstarted_first = state.sheds_unstarted_first,
                                              .started = std::exchange(started_, {}),
                                              .samples = triggers_ ? triggers_->samples() : std::span<const Sample>()});
  evaluation_.at(decision.review_at);
  if (triggers_) triggers_->refresh(decision.needs_readings_since);
  return decision;
}

// Tells whether the target is about to change.
bool Scaler::act(const Decision& decision, const TargetState& state) {
  if (decision.replicas == state.replicas && !decision.needs_started_count) {
    failed_write_.reset();
    return false;
  }
  if (const Time allowed = std::max(next_write_, contention_.backs_off_until()); engine_.loop().now() < allowed) {
    evaluation_.no_later_than(allowed);
    return !failed_write_ && allowed == next_write_;
  }
  request_ =
      Running(engine_.loop(),
              decision.needs_started_count ? count_started(state.replicas) : write(decision, state.replicas), [this] {
                request_ = {};
                evaluate();
              });
  return true;
}

Task<> Scaler::write(Decision decision, int from) {
  const auto written = co_await target_->scale(decision.replicas);
  const Time now = engine_.loop().now();
  if (!written) {
    const bool refused = written.error().status / 100 == 4;
    next_write_ = now + (refused ? retry_.next() : std::min(retry_.next(), kLongestOutageRetry));
    failed_write_ = std::make_unique<FailedWrite>(std::move(decision), from, written.error().message);
    co_return;
  }
  failed_write_.reset();
  next_write_ = now + (*written ? kBetweenWrites : kAfterConflict);
  if (*written) record_write(decision, from);
}

void Scaler::record_write(const Decision& decision, int from) {
  retry_.reset();
  sizer_.scaled(object_, decision, engine_.loop().now());
  contention_.wrote(decision.replicas);
  status_.log(log::Level::info, "scaled",
              Json::object({{"from", from}, {"to", decision.replicas}, {"reason", decision.reason}}));
  const bool woke = decision.active && from < decision.stepped_from;
  const char* reason = woke                        ? "KEDAScaleTargetActivated"
                       : decision.why == Why::idle ? "KEDAScaleTargetDeactivated"
                                                   : "Scaled";
  status_.event(
      {Event::Type::normal, reason,
       fmt::format("Scaled {} from {} to {}: {}", object_.target.text(), from, decision.replicas, decision.reason)});
}

Task<> Scaler::count_started(int replicas) {
  // When in doubt, all of them may be at work.
  started_ = (co_await target_->count_started()).value_or(replicas);
}

void Scaler::report(const Decision& decision, const TargetState& state) {
  const std::string& kind = object_.meta.kind;
  const std::string errors = triggers_ && decision.error.empty() ? triggers_->errors() : decision.error;
  const bool all_reported = !triggers_ || triggers_->all_reported();
  Standing standing;
  if (failed_write_) {
    standing.ready = {"Ready", "False", kind + "UpdateFailed",
                      fmt::format("cannot scale {}: {}", object_.target.text(), failed_write_->error)};
  } else if (engine_.loop().now() < contention_.backs_off_until()) {
    evaluation_.no_later_than(contention_.backs_off_until());
    standing.ready = {
        "Ready", "False", "ScaleTargetContested",
        fmt::format(
            "{} keeps resetting the replicas of {}, so spate is backing off (fix: remove spec.replicas from the "
            "manifest that it applies)",
            state.writer.empty() ? "another writer" : "field manager " + quote(state.writer), object_.target.text())};
  } else if (!errors.empty()) {
    standing.ready = trigger_failed(errors, !object_.modifiers && triggers_->any_active());
  } else if (all_reported) {
    standing.ready = ready_condition(kind);
  }
  if (triggers_ && (decision.active || (all_reported && errors.empty()))) {
    standing.active = active_condition(decision.active, decision.cooling_down);
  }
  if (all_reported) standing.fallback = fallback_condition(decision.fallback);
  if (triggers_) standing.activity = triggers_->activity();
  report(std::move(standing));
}

void Scaler::report(Standing standing) {
  standing.paused = paused_condition(object_.annotations);
  evaluation_.no_later_than(status_.update(standing));
}

Json Scaler::facts() const {
  const ObjectKey& target = object_.target;
  const auto& pinned = object_.annotations.paused_replicas;
  Json facts = describe_triggers(object_.triggers);
  facts.set("scaleTargetKind", target.api_version + "." + target.kind)
      .set("pausedReplicaCount", pinned ? Json(*pinned) : Json())
      .set("hpaName", nullptr);
  if (original_replicas_) facts.set("originalReplicaCount", *original_replicas_);
  if (!target_resource_.empty()) {
    const size_t slash = target.api_version.find('/');
    facts.set("scaleTargetGVKR",
              Json::object({{"group", slash == std::string::npos ? "" : target.api_version.substr(0, slash)},
                            {"version", target.api_version.substr(slash + 1)},
                            {"kind", target.kind},
                            {"resource", target_resource_}}));
  }
  return facts;
}

Task<> Scaler::retire() {
  constexpr int kAttempts = 30;
  retired_ = true;
  triggers_.reset();
  while (request_.busy()) co_await sleep_for(kBetweenWrites);
  if (!object_.restore_original_count || !original_replicas_ || !rival_.empty()) co_return;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (const auto state = target_->state()) {
      if (!*state || (*state)->replicas == *original_replicas_) co_return;
      if ((co_await target_->scale(*original_replicas_)).value_or(false)) {
        co_return status_.log(log::Level::info, "scaled",
                              Json::object({{"from", (*state)->replicas},
                                            {"to", *original_replicas_},
                                            {"reason", "deleted, so the original count is restored"}}));
      }
    }
    co_await sleep_for(retry_.next());
  }
  status_.log(log::Level::warning, "deleted, but the original count could not be restored", {});
}

}  // namespace spate
