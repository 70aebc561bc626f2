#pragma once

#include "engine/ports/source.h"
#include "kube/cache/hpa_index.h"

namespace spate {

// The admission webhook's checks that compare a ScaledObject with other objects in its namespace. It has its own
// watches, so that a standby replica can answer too.
class ClusterChecks {
 public:
  ClusterChecks(Api& api, const SourceCatalog& sources, const std::vector<std::string>& namespaces);

  // Reports another ScaledObject or HPA that already scales the target. It finds nothing until the first lists arrive.
  void check_owners(const ScaledObject& object, bool allows_foreign_hpa, Problems& problems) const;
  // Reports another ScaledObject that already routes one of the object's Services through the gateway.
  void check_services(const ScaledObject& object, Problems& problems) const;
  // Reports containers that lack the resource requests which cpu and memory triggers need. If the workload cannot be
  // read, that is only a warning.
  Task<> check_requests(const ScaledObject& object, Problems& problems) const;

 private:
  // The workload, the HPA name and the Services that a stored ScaledObject uses.
  struct Claim {
    WorkloadId target;
    std::string hpa;
    std::vector<std::string> services;
  };

  void put(JsonView manifest);
  Task<Result<>> find_missing_requests(const ScaledObject& object, Problems& problems) const;

  Api& api_;
  const SourceCatalog& sources_;
  std::map<ObjectName, Claim> claims_;
  HpaIndex hpas_;
  Informer objects_;
};

}  // namespace spate
