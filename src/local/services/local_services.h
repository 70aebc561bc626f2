#pragma once

#include <list>

#include "engine/ports/service_gateway.h"
#include "gateway/proxy/proxy.h"
#include "local/pods/replica_pool.h"
#include "local/services/service_plan.h"

namespace spate {

// Listens on loopback for the Services of `spate run`, and spreads their connections over the replicas that listen.
// Every connection passes through it, so it is also the gateway of the `connections` trigger. It must outlive the
// routes that it opens.
class LocalServices final : public ServiceGateway {
 public:
  // `pool_of` returns null for a workload that is not in the files.
  LocalServices(EventLoop& loop, std::function<ReplicaPool*(const ObjectKey&)> pool_of);

  void apply(ServicePlan plan);
  void replicas_changed();
  // How many connections a replica's port has open. If `replicas_changed` has told that the replica is to stop, no
  // other will follow.
  int64_t connections_to(const Address& backend);
  // Waits, for a limited time, until clients have been given all that replicas sent before they ended.
  Task<> finish_replies();

  std::shared_ptr<ServiceRoute> open(RouteRequest request, std::function<void()> changed) override;

 private:
  class TriggerRoute;

  // One port that is served. Each is a Route of its own, named by its number, so that it keeps its socket and its held
  // connections when an edit renames its Service or moves it to another.
  struct Listener {
    const PlannedPort* plan = nullptr;
    ConnectionRules rules;
    bool holding = false;
    std::optional<Route> route;  // What the proxy has. Empty while the port is not bound.
    int backends = 0;            // The replicas that listen, even while `holding`.
    std::string error;           // Why the port could not be bound, with file, line and fix.
    Time retry_at = kLongAgo;
    Time unused_since = kNever;
  };

  void refresh();
  void refresh_if_stale();
  bool update(Listener& listener);
  bool is_needed(Listener& listener, bool has_replicas, Time listening_since);
  void report_bind_error(Listener& listener, const Error& error);
  void tell_pools_of_waiting_clients();
  void counts_changed(const std::string& route);

  EventLoop& loop_;
  std::function<ReplicaPool*(const ObjectKey&)> pool_of_;
  ServicePlan plan_;
  std::map<uint16_t, Listener> listeners_;
  std::list<TriggerRoute*> routes_;  // Oldest first.
  std::set<ObjectKey> awaited_;      // The workloads for which connections are being held.
  Alarm stale_;
  Alarm review_;
  std::optional<Proxy> proxy_;  // Made for the first port.
};

}  // namespace spate
