#pragma once

#include <set>

#include "kube/gateway/network_policy/policy_index.h"

namespace spate::network_policy {

// The pods behind a Service, with those that its target will create.
struct Backends {
  std::set<const PodGroup*> groups;
  std::map<std::string, std::string> target_ports;  // By the Service port's name.
  bool has_direct_path = true;  // False if the Service has no selector, so that only the gateway leads to the pods.
};

struct GatewayPods {
  std::string ns;
  std::string selector;
  std::set<const PodGroup*> groups;
};

// Why the gateway must stay out of a Service's path.
struct Obstacle {
  std::string message;               // With the fix. Empty if there is no obstacle.
  const PodGroup* client = nullptr;  // Set if the obstacle lasts only as long as these pods exist.
};

// Answers what the policies mean for a Service that is reached through the gateway. Where that is not certain, a
// client is refused, and the gateway is kept out of the path.
struct Assessment {
  const PolicyIndex& index;
  const std::vector<std::string>& namespaces;  // Those whose pods and policies are in the index. Empty for all.
  const GatewayPods& gateway;
  const Backends& backends;

  // See ServicePolicy for these.
  Obstacle obstacle() const;
  bool restricts_clients() const;
  bool allows(const std::string& ip, const std::string& port) const;
  bool is_certain(const std::string& ip, const std::string& port) const;

  // The part of `obstacle` that depends on the pods of `client`. Empty if they cause none.
  std::string obstacle_for_client(const PodGroup& client) const;
};

}  // namespace spate::network_policy
