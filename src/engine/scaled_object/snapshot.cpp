// How a ScaledObject appears in the live API and the metrics.

#include "engine/ports/worker_health.h"
#include "engine/scaled_object/reconciler.h"

namespace spate {
namespace {

constexpr std::string_view kRolledBack =
    "the edited pod template keeps crashing (fix: see the workers' output, and edit the template again)";

}  // namespace

Snapshot ScaledObjectReconciler::snapshot() const {
  Snapshot seen{object_.meta, recorder_, status_, triggers_.get(), &object_};
  seen.through_hpa = hpa_delegate_ != nullptr;
  if (worker_check_) seen.busy_workers = worker_check_->replicas().summary;
  if (unseen_workers_) seen.unseen_workers = *unseen_workers_;
  seen.health = target_->health();
  if (seen.health != nullptr && seen.health->rolled_back) seen.refused_edit = kRolledBack;
  const auto target = target_->state();
  if (target && *target) {
    seen.replicas = target_->has_started() ? (*target)->replicas : 0;
    seen.ready = (*target)->ready;
  }
  if (!engine_.write_gate.acting()) return stopped(seen, State::standby, engine_.write_gate.standby_reason());
  if (const auto blocked = obstacle(target)) {
    if (configuration_error()) return stopped(seen, State::invalid, blocked->message);
    const bool taken = !rival_.empty() || (target && failed_with(*target, ErrorKind::conflict));
    return stopped(seen, taken ? State::conflict : State::no_target, blocked->message);
  }
  if (!target || !target_->has_started() || recorder_.decision() == nullptr) return seen;
  seen.decision = recorder_.decision();
  if (triggers_) seen.wait = recommender_.wait_report();
  if (engine_.write_gate.frozen()) return stopped(seen, State::frozen, "all scaling is frozen by the brake");
  if (failed_write_) return stopped(seen, State::write_failed, write_failed(object_, failed_write_->error).message);
  if (engine_.loop().now() < contention_.backs_off_until())
    return stopped(seen, State::conflict, contested_condition(object_, (*target)->writer).message);
  if (hpa_delegate_) {
    if (auto error = hpa_delegate_->state().error; !error.empty()) return stopped(seen, State::write_failed, error);
  }
  classify(seen);
  return seen;
}

}  // namespace spate
