#pragma once

#include "engine/jobs/fleet.h"
#include "local/jobs/plan.h"
#include "local/process_host.h"

namespace spate {

// Runs ScaledJobs on this machine. Destroying it kills their processes.
class JobMachine final : private JobPlatform {
 public:
  JobMachine(Engine engine, ProcessHost& host);

  // Starts, edits and stops ScaledJobs to match. The Jobs of one that has gone are asked to stop.
  void apply(const std::map<ObjectKey, LocalScaledJob>& scaled_jobs);
  // Waits until no Job has a process left.
  Task<> emptied();

 private:
  class Host;

  std::unique_ptr<JobHost> open_host(const ScaledJob& object, JobObserver& observer, Duration delay) override;
  std::unique_ptr<Report> open_report(const ObjectMeta& /*object*/) override { return nullptr; }

  ProcessHost& host_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const LocalJobPlan>> plans_;
  Signal job_ended_;
  TaskGroup jobs_;
  JobFleet fleet_;
};

}  // namespace spate
