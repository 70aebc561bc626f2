#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "base/task.h"
#include "spec/objects/connection_rules.h"
#include "spec/objects/object_meta.h"

namespace spate {

// What the gateway does for a Service once its target has a ready pod.
enum class GatewayMode : uint8_t {
  wake,   // It leaves the path, and another trigger tells when the target is idle.
  count,  // It stays in the path, and counts connections.
};

// What a `connections` trigger asks of the gateway.
struct RouteRequest {
  ObjectMeta owner;  // The ScaledObject. The Service is in its namespace.
  ObjectKey target;
  std::string service;
  std::vector<std::string> ports;  // Names or numbers of the Service's ports. Empty for all its TCP ports.
  GatewayMode mode = GatewayMode::count;
  ConnectionRules rules;

  bool operator==(const RouteRequest&) const = default;
};

struct RouteState {
  GatewayMode mode = GatewayMode::count;  // It is `count`, whatever was asked, if the gateway is the only way to pods.
  double share = 1;                       // Of new connections, the part that reaches the gateway: from 0 to 1.
  int ready_pods = 0;
  ConnectionCounts counts;
  // Why a connection could not wake the target from zero, and how to fix that. Empty if it could.
  std::string obstacle;
};

// The way from one Service, through the gateway, to the pods of a target.
class ServiceRoute {
 public:
  virtual ~ServiceRoute() = default;

  // Waits until the state is known. Fails if the Service is missing or cannot be routed.
  virtual Task<Result<RouteState>> state() = 0;

  // Called before an idle target is scaled to zero. It puts the gateway in the path, and makes it hold new connections
  // instead of forwarding them. Returns false if a connection is open, or has arrived since `state` last returned.
  virtual Task<Result<bool>> begin_holding() = 0;
  // Follows every `begin_holding`, even one that failed or was cancelled. If `pods_may_stop`, the count may have been
  // set to zero, so the present pods must get no more connections.
  virtual void end_holding(bool pods_may_stop) = 0;
};

// Lets a source route a Service through the gateway. Get it with `services.find<ServiceGateway>()`, which gives null if
// there is no gateway.
class ServiceGateway {
 public:
  virtual ~ServiceGateway() = default;

  // Calls `changed` when the state may have changed; `changed` must only schedule work, not do it. The gateway keeps
  // the route for a few seconds after the result is destroyed, so that an edit of the trigger drops no connection.
  virtual std::shared_ptr<ServiceRoute> open(RouteRequest request, std::function<void()> changed) = 0;
};

}  // namespace spate
