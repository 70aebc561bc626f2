#pragma once

#include "engine/scaled_job/controller.h"
#include "local/jobs/job.h"

namespace spate {

// Runs the ScaledJobs of `spate run`: the engine decides how many Jobs to start, and this class runs each as local
// processes. Destroying it kills those processes.
class LocalJobPlatform final : private JobPlatform {
 public:
  LocalJobPlatform(EngineContext engine, ProcessHost& host);
  ~LocalJobPlatform() override;

  // Starts, updates and removes ScaledJobs to match `scaled_jobs`. The running Jobs of a removed ScaledJob are left to
  // finish if its rollout strategy is gradual, and are stopped otherwise.
  void apply(const std::map<ObjectKey, LocalScaledJob>& scaled_jobs);
  void review_all() { controller_.review_all(); }
  // Removes every ScaledJob, and asks all Jobs to stop.
  void stop_all();
  // Waits until no Job has a process left.
  Task<> wait_until_stopped();

 private:
  class Host;

  std::shared_ptr<JobGroup> claim_group(const ScaledJob& object);
  std::unique_ptr<JobHost> open_host(const ScaledJob& object, JobObserver& observer, Duration delay) override;
  std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta& /*object*/) override { return nullptr; }

  ProcessHost& host_;
  ObjectStore& store_;
  std::map<std::pair<std::string, std::string>, LocalScaledJob> scaled_jobs_;  // By namespace and name.
  std::vector<std::shared_ptr<JobGroup>> orphans_;  // The Jobs of ScaledJobs that have been removed.
  Signal job_ended_;
  TaskGroup jobs_;
  ScaledJobController controller_;
};

}  // namespace spate
