#include "engine/scaled_job/controller.h"

#include "engine/scaled_job/reconciler.h"

namespace spate {

ScaledJobController::ScaledJobController(EngineContext engine, JobPlatform& platform)
    : Controller(engine,
                 [this] {
                   for (const auto& [name, reconciler] : reconcilers_) reconciler->follow_write_gate();
                 }),
      platform_(platform) {}
ScaledJobController::~ScaledJobController() = default;

void ScaledJobController::apply(ScaledJob object, const Problems& problems, JsonView status) {
  if (auto* known = find(object.meta)) return known->update(std::move(object), problems);
  remove(object.meta.ns, object.meta.name);
  add(std::make_unique<ScaledJobReconciler>(engine_, platform_, std::move(object), problems, status));
}

void ScaledJobController::remove(const std::string& ns, const std::string& name) { reconcilers_.erase({ns, name}); }

void ScaledJobController::review_all() {
  for (const auto& [name, reconciler] : reconcilers_) reconciler->review();
}

}  // namespace spate
