#pragma once

#include "engine/ports/source.h"
#include "local/pods/pod_plan.h"
#include "local/services/service.h"
#include "spec/objects/scaled_object.h"

namespace spate {

// One TCP port of a Service, and where `spate run` sends its connections.
struct PlannedPort {
  std::string name;
  uint16_t number = 0;
  bool wakes = false;                     // A trigger counts its connections, so it listens even with no replica.
  std::map<ObjectKey, uint16_t> targets;  // The number of the target port in each workload.
  // A worker that is scraped may listen on PORT for that alone, and be about to bind `number` itself.
  bool worker_may_bind = false;
  FileProblem place;     // The file, line and field of the port, for problems that show only when it is bound.
  std::string obstacle;  // Why the port is not served, with file, line and fix. Empty if it is.

  // Whether it is among the `ports` of a trigger, which has names and numbers, or nothing for all.
  bool is_among(const std::vector<std::string>& wanted) const;
};

struct PlannedService {
  std::vector<PlannedPort> ports;
  std::string error;  // Why a trigger cannot use the Service, with file, line and fix. Empty if it can.
};

// Has every Service in the files, and every missing one that a trigger names.
using ServicePlan = std::map<ObjectKey, PlannedService>;

// What `plan_services` works from. All but `refused` are the last valid versions.
struct ServiceInputs {
  const std::vector<Manifest>& manifests;
  const std::vector<Manifest>& refused;
  const std::vector<ScaledObject>& scaled_objects;
  std::map<ObjectKey, PodPlan*> workloads;
  const SourceCatalog& catalog;
  ObjectStore& store;
};

// Decides which ports of the Services are served, and gives the workloads the ports that Services and triggers need. A
// port that two Services want stays with the one that had it in `before`. Adds only warnings to `problems`.
ServicePlan plan_services(const ServiceInputs& inputs, const ServicePlan& before, std::vector<FileProblem>& problems);

// "file:line: object: field: cause (fix: …)"
std::string on_one_line(const FileProblem& found);

}  // namespace spate
