#pragma once

#include <set>

#include "engine/ports/source.h"
#include "local/files/watched_files.h"
#include "local/jobs/plan.h"
#include "local/pods/rollout.h"
#include "local/services/service_plan.h"
#include "spec/objects/scaled_object.h"
#include "spec/objects/schedule.h"

namespace spate {

// A Deployment, StatefulSet or ReplicaSet, translated for running as local processes.
struct PlannedWorkload {
  PodPlan pod;
  int replicas = 1;
  RolloutStrategy strategy;
};

// What `spate run` should be running: the last valid version of each object in its manifest files.
struct DesiredState {
  std::vector<Manifest> manifests;
  std::map<ObjectKey, PlannedWorkload> workloads;
  ServicePlan services;
  std::vector<ScaledObject> scaled_objects;  // Only ScaledObjects whose target is in `workloads`.
  std::map<ObjectKey, LocalScaledJob> scaled_jobs;
  bool scheduler = true;              // The value of --scheduler, copied from each state to the next.
  std::vector<Schedule> schedules;    // Empty if the scheduler is off.
  std::vector<FileProblem> problems;  // The problems in the files as they are now.
  std::vector<Manifest> refused;      // The manifests with errors, as they are now.
  std::set<ObjectKey> outdated;       // The `manifests` that are kept from an earlier version of the files.

  int64_t count_errors() const;
  // False if no process would ever start.
  bool can_run() const;
};

bool is_scaled_object(const ObjectKey& key);
// These parse a manifest and discard its problems, which have been reported already.
ScaledObject scaled_object_of(const Manifest& manifest);
ScaledJob scaled_job_of(const Manifest& manifest);
Schedule schedule_of(const Manifest& manifest);

// Builds the next desired state from the files. An object with errors keeps its version from `before`. So does an
// object that is missing from a file whose errors may be hiding it.
DesiredState next_desired_state(const DesiredState& before, const std::vector<LoadedFile>& files,
                                const SourceCatalog& catalog);

}  // namespace spate
