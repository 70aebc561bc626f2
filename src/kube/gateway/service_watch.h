#pragma once

#include <cstdint>
#include <set>

#include "base/subscribers.h"
#include "kube/cache/informer.h"

namespace spate {

// One TCP port of a Service.
struct ServicePort {
  std::string name;
  uint16_t number = 0;
  std::string target;  // A number, or the name of a container port.
  std::string app_protocol;

  bool operator==(const ServicePort&) const = default;
};

// What the gateway needs to know of a Service.
struct ServiceSpec {
  std::string selector;  // Empty if it has none.
  std::vector<ServicePort> ports;
  std::vector<std::string> families;  // "IPv4", "IPv6" or both.
  std::string unsuitable;  // Why no slice can lead its traffic to the gateway, with the fix. Empty if one can.

  bool operator==(const ServiceSpec&) const = default;
};

ServiceSpec parse_service(JsonView manifest);

// Watches the Services of one namespace, and whether Kubernetes' own EndpointSlices show a ready pod for each.
class ServiceWatch {
 public:
  ServiceWatch(Api& api, const std::string& ns);

  bool synced() const { return services_informer_.synced() && slices_informer_.synced(); }
  std::optional<Error> error() const;

  // Null if there is no such Service.
  const ServiceSpec* find(const std::string& name) const;
  // Whether the Service would have somewhere to send connections without the gateway, in each of its IP families.
  bool has_own_endpoints(const std::string& name) const;
  // The same, in at least one IP family.
  bool has_any_own_endpoint(const std::string& name) const;
  // `changed` must only schedule work, not do it.
  Subscription follow(const std::string& name, std::function<void()> changed) {
    return followers_.add(name, std::move(changed));
  }

 private:
  using ServiceAndFamily = std::pair<std::string, std::string>;

  void put_service(JsonView manifest);
  void put_slice(JsonView slice);
  void forget_slice(const std::string& name);

  std::map<std::string, ServiceSpec> services_;
  std::map<std::string, ServiceAndFamily> ready_slices_;  // By name, the slices that have a ready endpoint.
  std::multiset<ServiceAndFamily> served_;                // The values of `ready_slices_`.
  Subscribers<std::string> followers_;
  Informer services_informer_;
  Informer slices_informer_;
};

}  // namespace spate
