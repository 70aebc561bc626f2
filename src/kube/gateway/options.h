#pragma once

#include <string>
#include <vector>

#include "base/time.h"

namespace spate {

// The controller's settings for the gateway.
struct GatewayOptions {
  std::string selector;    // Picks the gateway's pods in `ns`. Empty if the gateway is off.
  std::string owner_role;  // The role that owns the slices. If it is empty, each ScaledObject owns its own.
  Duration settle = 5s;    // The time that kube-proxy and ingress controllers get to learn of a new slice.
  std::string key;         // Proves to a gateway that a link comes from the holder of the Lease.
  std::string ns;          // The controller's own namespace.
  std::string lease;
  std::vector<std::string> namespaces;  // The namespaces that the controller scales. Empty for all.
};

}  // namespace spate
