// The part of ScaledObjectReconciler that keeps a scale-in from removing replicas that are at work.

#include <algorithm>

#include "engine/scaled_object/reconciler.h"

namespace spate {
namespace {

// Whether the readings that came after a scale-in was decided, while the workers were being asked, speak against it.
bool demand_has_risen(const Decision& decided, const Decision& now) {
  return (now.active && !decided.active) || (decided.complete && !now.complete) ||
         now.wanted > std::max(decided.replicas, decided.wanted.value_or(0));
}

}  // namespace

// Joins what the readings say to what the last check of the workers found. Empty if there is neither.
std::optional<BusyReplicas> ScaledObjectReconciler::busy_replicas() const {
  auto busy = merge_busy(samples());
  if (!worker_check_) return busy;
  if (!busy) busy.emplace();
  busy->merge(worker_check_->replicas());
  return busy;
}

BusyState ScaledObjectReconciler::busy_state(int replicas) const {
  BusyState state{.check = has_wait_target_ ? busy_check() : BusyState::Check::none};
  bool unknown = worker_check_ && !worker_check_->error().empty();
  for (size_t i = 0; i < samples().size(); ++i) {
    if (!object_.triggers[i].metadata.contains("busyMetric")) continue;
    state.declared = true;
    unknown = unknown || !samples()[i].reading;
  }
  if (unknown) {
    state.min_count = replicas;
  } else if (const auto busy = busy_replicas()) {
    state.min_count = target_->min_count_keeping_busy(*busy);
    if (const auto most = worker_check_ ? worker_check_->most_to_remove() : std::nullopt; most && !busy->busy.empty())
      state.min_count = std::max(state.min_count, replicas - *most);
    state.only_brief_jobs = busy->only_brief_jobs;
    state.oldest_job = busy->oldest_job;
  }
  return state;
}

// The least that any of the object's queues can tell of which replicas are busy.
BusyState::Check ScaledObjectReconciler::busy_check() const {
  if (!triggers_ || unseen_workers_ || object_.annotations.max_hold == 0s) return BusyState::Check::none;
  if (merge_busy(samples())) return BusyState::Check::workers;
  auto check = BusyState::Check::workers;
  for (size_t i = 0; i < samples().size(); ++i) {
    if (!triggers_->runner(i).serves_wait_target()) continue;
    const auto probe = triggers_->runner(i).worker_probe();
    if (!probe) return BusyState::Check::none;
    if (!probe->expects_workers()) check = BusyState::Check::unacknowledged_items;
  }
  return check;
}

// Returns the check of the workers, which it starts if need be. Null if there is nobody to ask.
WorkerCheck* ScaledObjectReconciler::worker_check() {
  if (!worker_check_ && object_.annotations.max_hold != 0s && triggers_ && triggers_->tells_workers()) {
    worker_check_ =
        std::make_unique<WorkerCheck>(engine_.services, object_.target, triggers_, [this] { on_workers_checked(); });
  }
  return worker_check_.get();
}

void ScaledObjectReconciler::on_workers_checked() {
  evaluation_.soon();
  const std::string& unseen = worker_check_->error().empty() ? worker_check_->gap() : worker_check_->error();
  if (unseen == (unseen_workers_ ? *unseen_workers_ : "")) return;
  unseen_workers_ = unseen.empty() ? nullptr : std::make_unique<std::string>(unseen);
  if (unseen.empty()) return;
  status_.log(log::Level::warning, "cannot see which workers are busy", Json::object({{"cause", unseen}}));
  status_.event({Event::Type::warning, "WorkersUnknown", "Cannot see which workers are busy: " + unseen});
}

// Keeps the workers under watch while they hold up a scale-in, and while an HPA may make one at any moment.
void ScaledObjectReconciler::follow_workers(const Decision& decision) {
  if (!decision.scale_in_due) return worker_check_.reset();
  if (decision.why != Why::busy && !hpa_acts_) return;
  if (WorkerCheck* check = worker_check()) check->keep_asking();
}

// Asks which replicas are busy, and returns whether the scale-in may still be made.
Task<bool> ScaledObjectReconciler::confirm_scale_in(int from, const Decision& decision) {
  // Replicas that have not started hold no work.
  if (WorkerCheck* check = decision.why == Why::taken_back ? nullptr : worker_check()) co_await check->refresh();
  if (decision.needs_check != BusyState::Check::none && busy_check() < decision.needs_check) co_return false;
  if (!busy_replicas()) co_return true;
  const auto state = target_->state();
  if (!state || !*state || (*state)->replicas != from) co_return false;
  if (decision.replicas >= decision.bounds.most) co_return true;
  const Situation situation = situation_of(**state);
  if (demand_has_risen(decision, recommender_.observe(object_, situation))) co_return false;
  if (situation.busy.min_count <= decision.replicas) co_return true;
  co_return decision.may_remove_busy && (situation.busy.only_brief_jobs || !decision.holds_for_brief_jobs);
}

// Arranges for the scale-in to remove idle replicas. Returns false if it must be decided again.
Task<Result<bool>> ScaledObjectReconciler::prepare_scale_in(int from, const Decision& decision, Shields& shields) {
  if (!co_await confirm_scale_in(from, decision)) co_return false;
  shields = co_await prepare_shields();
  // The workers are asked again only if their answer has aged meanwhile.
  if (!co_await confirm_scale_in(from, decision)) co_return false;
  const auto before = busy_replicas();
  if (!before || before->busy.empty()) co_return true;
  CO_TRY_VOID(co_await target_->spare(*before, decision.replicas));
  // That may have taken long enough for one of the chosen replicas to take a job.
  if (!co_await confirm_scale_in(from, decision)) co_return false;
  const auto after = busy_replicas();
  const auto is_busy = [&after](const std::string& name) { return after->busy.contains(name); };
  if (decision.may_remove_busy || (after && std::ranges::none_of(before->to_remove(decision.replicas), is_busy)))
    co_return true;
  // Under steady traffic a large step would lose this race every time.
  if (worker_check_) worker_check_->lost_race(from - decision.replicas);
  co_return false;
}

// Gets ready to keep new jobs from the workers that a scale-in will tell to stop.
Task<ScaledObjectReconciler::Shields> ScaledObjectReconciler::prepare_shields() {
  Shields shields;
  if (!worker_check_ || target_->is_dry_run()) co_return shields;
  for (size_t i = 0; i < samples().size(); ++i) {
    auto probe = triggers_->runner(i).worker_probe();
    if (!probe || !probe->may_lose_jobs_at_exit()) continue;
    auto pods = engine_.services.get<Pods>().of_target(object_.target);
    if (auto shield = co_await LeavingWorkers::prepare(std::move(probe), std::move(pods)))
      shields.push_back(std::move(shield));
  }
  co_return shields;
}

void ScaledObjectReconciler::start_shields(Shields shields) {
  for (auto& workers : shields) {
    if (!shielding_) shielding_ = std::make_unique<TaskGroup>(engine_.loop());
    shielding_->spawn(LeavingWorkers::shield(std::move(workers)));
  }
}

}  // namespace spate
