#pragma once

#include "kube/cache/informer.h"
#include "kube/gateway/network_policy/pod_profile.h"

namespace spate::network_policy {

// Watches the workloads of one kind for the labels and ports of their pod templates. The cache of workloads does not
// keep these, because only a cluster with both NetworkPolicies and the gateway needs them.
class PodTemplates {
 public:
  PodTemplates(Api& api, const Resource& resource, std::string kind, std::vector<std::string> namespaces);

  // Whether the workloads have been listed, or cannot be.
  bool settled() const { return informer_.synced() || informer_.error(); }
  // Null if the workload's template is not known.
  const PodProfile* find(const ObjectName& name) const {
    return informer_.error() ? nullptr : find_named(profiles_, name);
  }
  // `changed` must only schedule work, not do it.
  Subscription follow(const ObjectName& name, std::function<void()> changed) {
    return followers_.add(name, std::move(changed));
  }

 private:
  void put(JsonView workload);
  void erase(const ObjectName& name);

  std::string kind_;
  std::map<ObjectName, PodProfile> profiles_;
  Subscribers<ObjectName> followers_;
  Informer informer_;
};

}  // namespace spate::network_policy
