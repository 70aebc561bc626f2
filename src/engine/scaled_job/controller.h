#pragma once

#include "engine/ports/job_host.h"
#include "engine/reconciler/controller.h"

namespace spate {

class ScaledJobReconciler;

// Runs one ScaledJobReconciler for each ScaledJob.
class ScaledJobController : public Controller<ScaledJobReconciler> {
 public:
  ScaledJobController(EngineContext engine, JobPlatform& platform);
  ~ScaledJobController();

  // Adds an object or applies an edit. If `problems` has errors, no Job is created or deleted. `status` is the
  // `.status` that an earlier process left, and matters only when adding.
  void apply(ScaledJob object, const Problems& problems, JsonView status = {});
  // Stops scaling, and leaves the object's Jobs as they are.
  void remove(const std::string& ns, const std::string& name);
  // Has every object evaluated again.
  void review_all();

 private:
  JobPlatform& platform_;
};

}  // namespace spate
