#pragma once

#include <map>

#include "kube/cache/workloads.h"
#include "kube/client/api.h"
#include "spec/objects/object_meta.h"

namespace spate {

// The pods behind a Service: those that exist, and those that its target will create.
struct ServicePods {
  ObjectKey target;
  std::string selector;                             // The Service's. If it is empty, the pods are the target's.
  std::map<std::string, std::string> target_ports;  // By the Service port's name: a number, or a container port's name.

  bool operator==(const ServicePods&) const = default;
};

// What the cluster's NetworkPolicies say of the way to one Service's pods.
class ServicePolicy {
 public:
  virtual ~ServicePolicy() = default;

  // False until the policies, and whatever they select by, have been listed. Call the others only after that.
  virtual bool known() const = 0;
  // Why the gateway must stay out of this Service's path, and how to fix that. Empty if it may be in it.
  virtual std::string obstacle() const = 0;
  // Whether some client may be kept from these pods, so that the gateway must ask about each one.
  virtual bool restricts_clients() const = 0;
  // Whether the client at `ip` could connect straight to every one of the pods, at the Service port called `port`.
  virtual bool allows(const std::string& ip, const std::string& port) const = 0;
  // False if `ip` may belong to a starting pod, for which `allows` would answer differently. A pod can connect a moment
  // before the kubelet reports its address, so wait a little for this to become true.
  virtual bool is_certain(const std::string& ip, const std::string& port) const = 0;
};

// Evaluates the cluster's NetworkPolicies on behalf of the gateway. The network applies them to the gateway's address
// instead of the client's, so without this the gateway would open paths that they close.
class NetworkPolicies {
 public:
  // `namespaces` is empty for all. The gateway's pods are those that `gateway_selector` picks in `gateway_namespace`.
  NetworkPolicies(Api& api, Workloads& workloads, std::vector<std::string> namespaces, std::string gateway_namespace,
                  std::string gateway_selector);

  // Calls `changed` when anything but `allows` may have changed; it must only schedule work, not do it. Nothing is
  // watched while no result is alive, and this object must outlive its results.
  std::unique_ptr<ServicePolicy> open(ServicePods pods, std::function<void()> changed);

 private:
  class OpenService;
  class Watches;

  Api& api_;
  Workloads& workloads_;
  std::vector<std::string> target_namespaces_;  // Empty for all.
  std::vector<std::string> namespaces_;         // Empty for all, or else the same and the gateway's.
  std::string gateway_namespace_;
  std::string gateway_selector_;
  std::weak_ptr<Watches> watches_;
};

}  // namespace spate
