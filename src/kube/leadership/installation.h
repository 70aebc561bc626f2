#pragma once

#include "kube/client/api.h"
#include "kube/client/resource.h"

namespace spate {

Resource lease_resource();

// Describes a running spate controller. The controller publishes this on its Lease, so that commands such as `spate
// status` can find it and know what it covers.
struct Installation {
  std::string ns;  // The controller's own namespace.
  std::string lease = "spate";
  std::vector<std::string> parts;       // Which of scheduler, dashboard, webhook, metrics-api and gateway are on.
  std::vector<std::string> namespaces;  // The namespaces that it scales. Empty for all.
  std::string pod;                      // The leader's pod, in `ns`. Empty outside a pod.
  int live_port = 0;                    // The port of the live API, on that pod's loopback interface.
  std::string gateway_key_hash;         // Lets a gateway recognize the leader. Empty while the gateway is off.

  bool runs(std::string_view part) const;
  bool covers(std::string_view object_namespace) const;
  std::string brake_name() const { return lease + "-brake"; }
  // The Lease's labels and annotations.
  Json metadata() const;
};

// Finds the controller that scales `object_namespace`, or any controller if that is empty. A controller that lists the
// namespace is preferred to one that covers all namespaces. If `own_namespace` is given, only that namespace is
// searched. The error is `not_found` if there is no controller, and `denied` if the caller may not look.
Task<Result<Installation>> find_installation(Api& api, std::string object_namespace, std::string own_namespace = {});

}  // namespace spate
