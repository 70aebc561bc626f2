// The part of ScaledObjectReconciler that lets a target go to zero only while the gateway can wake it again.

#include "engine/scaled_object/reconciler.h"

namespace spate {
namespace {

// A gateway's trigger that has failed for this long wakes its target. A shorter failure is normal, as when a Service is
// created just after its ScaledObject.
constexpr Duration kLongestGatewayFailure = 10s;

// Whether a scale-in to zero that was decided earlier may go on. A Schedule may have raised the idle count since.
bool allows_zero(const Decision& latest) { return !latest.active && latest.complete && latest.bounds.rest == 0; }

}  // namespace

// Whether a gateway's trigger is active or keeps failing. The target must then run, whatever a formula makes of that
// trigger's value: a connection is waiting for a pod, or none could wake the target.
bool ScaledObjectReconciler::gateway_needs_pod() const {
  if (!has_gateway_trigger_) return false;
  for (size_t i = 0; i < samples().size(); ++i) {
    if (triggers_->runner(i).traits().reads != TriggerTraits::Reads::gateway) continue;
    const Sample& sample = samples()[i];
    if (sample.reading && sample.reading->active) return true;
    if (sample.failing_since && sample.taken_at >= *sample.failing_since + kLongestGatewayFailure) return true;
  }
  return false;
}

// Puts the gateway in the path of the target's Services, if it has any. Returns whether the target is still idle.
Task<Result<bool>> ScaledObjectReconciler::hold_connections(ConnectionHold& hold) {
  std::vector<std::shared_ptr<ServiceRoute>> routes;
  for (size_t i = 0; i < samples().size(); ++i) {
    if (auto route = triggers_->runner(i).service_route()) routes.push_back(std::move(route));
  }
  if (routes.empty()) co_return true;
  preparing_hold_ = true;
  auto holding = co_await hold.begin(std::move(routes));
  preparing_hold_ = false;
  if (!holding.value_or(false)) co_return holding;
  const auto state = target_->state();
  if (!state || obstacle(state)) co_return false;
  co_return allows_zero(recommender_.observe(object_, situation_of(**state)));
}

// The gateway takes seconds to get into the path, and work that arrives meanwhile must not wait for that.
void ScaledObjectReconciler::reconsider_hold(const Decision& latest) {
  if (!preparing_hold_ || allows_zero(latest)) return;
  request_ = {};
  evaluation_.soon();
}

}  // namespace spate
