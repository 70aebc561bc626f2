#pragma once

#include "validate/warnings.h"

// The rules for triggers that route a Service through the gateway.
namespace spate {

// The Service that the trigger routes through the gateway. Empty for a trigger of another type.
std::string routed_service(const SourceCatalog& catalog, const TriggerSpec& trigger);
// The path of the field that names that Service.
std::string routed_service_field(const TriggerSpec& trigger);

// The error for a trigger whose Service belongs to another ScaledObject already. `other` describes that object.
Problem service_taken_problem(const TriggerSpec& trigger, std::string_view other);

// Why no EndpointSlice could lead this Service's connections to the gateway. The cause follows the Service's name.
std::optional<Problem> why_unroutable(JsonView service);
// Reports what keeps the gateway from serving the trigger's Service on a cluster.
void check_routed_service(JsonView service, const TriggerSpec& trigger, Problems& problems);

// Checks the triggers of one object after another, against the Services and workloads in the files and each other.
class GatewayRules {
 public:
  // The manifests and the catalog must outlive this object. `for_cluster` is false under `spate run`, where every
  // connection passes through the gateway and no kube-proxy is involved.
  GatewayRules(const std::vector<Manifest>& manifests, const SourceCatalog& catalog, bool for_cluster);

  void check(const Manifest& manifest, const TriggerUse& use, Problems& problems);

 private:
  JsonView find(const ObjectKey& key) const;
  void check_way_down(const TriggerUse& use, const TriggerSpec& trigger, Problems& problems) const;

  const SourceCatalog& catalog_;
  bool for_cluster_;
  std::map<WorkloadId, const Manifest*> objects_;
  std::map<ObjectKey, const Manifest*> first_users_;  // The first ScaledObject that names each Service.
};

}  // namespace spate
