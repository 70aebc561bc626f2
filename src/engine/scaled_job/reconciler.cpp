// The control loop of one ScaledJob. `evaluate` is its main function: it works out how many Jobs the readings call for,
// has Jobs created and deleted, and updates the status.
#include "engine/scaled_job/reconciler.h"

#include <algorithm>

#include "engine/scaled_job/decision.h"

namespace spate {
namespace {

// When a Job has had no pod for this long, its events are searched for the reason.
constexpr Duration kMissingPodDelay = 3s;
constexpr Duration kBetweenExtraReads = 250ms;
// A decision looks at every Job, so with many of them their changes are taken in batches.
constexpr Duration kGatheringPerJob = 50us;
constexpr Duration kLongestGathering = 200ms;

Condition paused_condition(bool paused) {
  if (paused) return {"Paused", "True", "ScaledJobPaused", "paused"};
  return {"Paused", "False", "ScaledJobUnpaused", "not paused"};
}

}  // namespace

ScaledJobReconciler::ScaledJobReconciler(const EngineContext& engine, JobPlatform& platform, ScaledJob object,
                                         const Problems& problems, JsonView stored)
    : Reconciler(engine, platform, std::move(object), stored),
      host_(platform.open_host(object_, *this, has_led_ ? delay_before_listing(stored) : JobPlatform::kDoNotList)) {
  configure(problems);
}

// Lets the last creates of an earlier process arrive before the Jobs are listed.
Duration ScaledJobReconciler::delay_before_listing(JsonView stored) const {
  const Time now = engine_.loop().now();
  return stored.is_null()
             ? 0s
             : std::clamp(engine_.write_gate.stragglers_until(), now, now + kMaxRequestTimeAfterStop) - now;
}

void ScaledJobReconciler::follow_write_gate() {
  evaluation_.soon();
  if (!engine_.write_gate.acting() || engine_.write_gate.frozen()) starter_.withdraw();
  if (engine_.write_gate.acting()) begin_leading();
}

void ScaledJobReconciler::update(ScaledJob object, const Problems& problems) {
  if (is_unchanged(object, problems)) return;
  cleaner_.edited(object);
  if (object.generation != object_.generation) health_.edited();
  replace_object(std::move(object));
  tracker_.edited();
  starter_.edited();
  configure(problems);
}

void ScaledJobReconciler::configure(const Problems& problems) {
  set_problems(problems);
  schedule_entry_.describe({own_bounds(object_), object_.paused, problems_.has_errors()});
  evaluation_.soon();
  if (problems_.has_errors() || object_.paused) return triggers_.reset();
  start_triggers({.meta = object_.meta,
                  .pod_template = object_.job_spec["template"],
                  .env_container = object_.env_container,
                  .polling_interval = object_.polling_interval},
                 object_.pace.value_or(engine_.pace));
}

void ScaledJobReconciler::job_seen(JobView job) {
  events_.job_seen(job);
  health_.job_seen(job);
  tracker_.job_seen(std::move(job));
  review_soon();
}

void ScaledJobReconciler::job_gone(const std::string& name) {
  events_.job_gone(name);
  health_.job_gone(name);
  if (const auto* record = tracker_.job_gone(name)) cleaner_.log_deleted(*record);
  review_soon();
}

void ScaledJobReconciler::pod_seen(const JobPod& pod) {
  events_.pod_seen(pod);
  health_.pod_seen(pod);
  tracker_.pod_seen(pod);
  review_soon();
}

void ScaledJobReconciler::pod_gone(const JobPod& pod) {
  events_.pod_gone(pod);
  health_.pod_gone(pod);
  tracker_.pod_gone(pod);
  review_soon();
}

void ScaledJobReconciler::pod_refused(const std::string& job, Incident incident) {
  health_.pod_refused(job, incident);
  events_.pod_refused(job, std::move(incident));
  review_soon();
}

void ScaledJobReconciler::host_changed() {
  evaluation_.soon();
  const auto state = host_->state();
  if (!state || !*state || std::exchange(listed_, true)) return;
  events_.caught_up();
  late_creates_until_ = tracker_.stragglers_until();
}

void ScaledJobReconciler::review_soon() {
  const Duration delay = kGatheringPerJob * static_cast<int64_t>(tracker_.records().size());
  evaluation_.no_later_than(engine_.loop().now() + std::min(delay, kLongestGathering));
}

void ScaledJobReconciler::evaluate() {
  if (listed_) review_health();
  if (!acting()) return;
  report_trigger_warnings();
  if (listed_) look_for_missing_pods();
  auto blocked = obstacle();
  if (blocked || !triggers_) {
    starter_.withdraw();
    tracker_.forget_gone(engine_.loop().now());
    return report({.ready = blocked.value_or(ready_condition(object_.meta.kind))});
  }
  // Waits for every trigger, because the first to answer may not be the one that sets the demand.
  if (!listed_ || !triggers_->all_reported() || !schedule_entry_.limits_known()) return report({});
  const ScheduleLimits* limits = schedule_entry_.limits();
  const auto held = limits != nullptr ? std::optional(with_scheduled_bounds(object_, *limits)) : std::nullopt;
  const JobDemand demand = assess_jobs(held ? *held : object_, triggers_->samples());
  const bool about_to_create = act(held ? *held : object_, demand);
  // The status waits for the first create, so that it is never ahead of the Jobs.
  report(about_to_create ? ObservedStatus() : observed_status(demand));
}

// The Ready condition that says why no Job can be created or deleted, if that is so.
std::optional<Condition> ScaledJobReconciler::obstacle() const {
  if (auto error = configuration_error()) return error;
  if (const auto state = host_->state(); state && !*state)
    return check_failed(object_.meta.kind, state->error().message);
  return std::nullopt;
}

void ScaledJobReconciler::look_for_missing_pods() {
  const Time since = tracker_.podless_since();
  const bool overdue = since <= engine_.loop().now() - kMissingPodDelay;
  host_->explain_missing_pods(overdue);
  if (!overdue && since != kNever) evaluation_.no_later_than(since + kMissingPodDelay);
}

void ScaledJobReconciler::review_health() {
  const bool local = engine_.services.get<ObjectRegistry>().files() != nullptr;
  evaluation_.no_later_than(health_.review(local));
}

// Plans, creates and deletes Jobs. `held` is the object with its bounds narrowed by Schedules. Returns whether Jobs are
// about to be created.
bool ScaledJobReconciler::act(const ScaledJob& held, const JobDemand& demand) {
  const Time now = engine_.loop().now();
  const Time read_at = std::min(triggers_->asked_at(), now);
  if (!demand.active) starter_.withdraw();
  tracker_.forget_gone(read_at);
  // A freeze stops deletions as well as creations, so there is nothing to plan.
  if (engine_.write_gate.frozen()) return false;
  const bool awaits_late_creates = now < late_creates_until_;
  if (!awaits_late_creates) evaluation_.no_later_than(cleaner_.review_refusal());
  // A plan that cannot be carried out must not take a share of the growth cap from other objects.
  const bool can_create = !awaits_late_creates && !cleaner_.refusal();
  const ScheduleLimits* schedules = schedule_entry_.limits();
  const JobPlan plan = pacer_.plan(held, demand, tracker_.lives(), read_at, now,
                                   {.has_ceiling = schedules != nullptr && schedules->ceiling,
                                    .cap = can_create ? &engine_.write_gate.growth() : nullptr});
  evaluation_.no_later_than(plan.review_at);
  if (awaits_late_creates) {
    evaluation_.no_later_than(late_creates_until_);
    return plan.create > 0;
  }
  // The new reading will cause the next evaluation. A read budget can delay that reading until the next poll.
  if (plan.needs_new_reading && now >= next_refresh_) {
    triggers_->refresh(kNever);
    next_refresh_ = now + kBetweenExtraReads;
  } else if (plan.needs_new_reading) {
    evaluation_.no_later_than(next_refresh_);
  }
  std::string reason = job_reason(object_, held, schedules, demand, plan);
  if (can_create) start_jobs(plan, reason);
  recorder_.decided(job_decision(held, demand, plan, tracker_.count_unfinished(), std::move(reason)),
                    starter_.awaits_first_answer(), triggers_->samples());
  if (demand.complete) evaluation_.no_later_than(cleaner_.clean());
  return starter_.awaits_first_answer();
}

void ScaledJobReconciler::start_jobs(const JobPlan& plan, std::string reason) {
  const Time now = engine_.loop().now();
  const auto before = std::ssize(tracker_.records());
  evaluation_.no_later_than(std::min(plan.cap_eases_at, starter_.start(plan.create, std::move(reason))));
  engine_.write_gate.growth().spend(static_cast<int>(std::ssize(tracker_.records()) - before), now);
}

std::optional<std::string> ScaledJobReconciler::create_error() const {
  const auto& error = cleaner_.refusal() ? cleaner_.refusal() : starter_.failure();
  return error ? std::optional("cannot create a Job: " + error->message) : std::nullopt;
}

ObservedStatus ScaledJobReconciler::observed_status(const JobDemand& demand) const {
  ObservedStatus observed{.ready = ready_condition(object_.meta.kind), .activity = triggers_->activity()};
  if (const auto error = create_error()) {
    observed.ready = {"Ready", "False", "KEDAJobCreateFailed", *error};
  } else if (!demand.complete) {
    observed.ready = trigger_failed(triggers_->errors(), triggers_->any_active());
  }
  if (demand.active || demand.complete) observed.active = active_condition(demand.active, /*cooling_down=*/false);
  return observed;
}

void ScaledJobReconciler::report(ObservedStatus observed) {
  observed.paused = paused_condition(object_.paused);
  observed.health = health_.current();
  update_status(observed);
}

Json ScaledJobReconciler::status_fields() const {
  return describe_triggers(object_.triggers).set("Paused", object_.paused ? Json("true") : Json());
}

}  // namespace spate
