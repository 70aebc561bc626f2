#pragma once

#include <list>

#include "base/shared_by_key.h"
#include "engine/leadership/write_gate.h"
#include "kube/gateway/cluster_route.h"

namespace spate {

// The controller's side of the gateway. It keeps a ClusterRoute for each Service that a `connections` trigger names,
// and a RoutePublisher while this process leads.
class ClusterGateway final : public ServiceGateway {
 public:
  // `objects_loaded` returns whether the ScaledObjects have been listed. Until then, no slice is known to be unwanted.
  ClusterGateway(ServiceLocator& services, Api& api, ClusterPods& pods, GatewayOptions options,
                 std::function<bool()> objects_loaded);
  ~ClusterGateway() override;

  std::shared_ptr<ServiceRoute> open(RouteRequest request, std::function<void()> changed) override;

 private:
  class Handle;
  struct Entry {
    std::list<Handle*> handles;  // In the order in which they were opened.
    Signal changed;
    std::optional<Alarm> removal;
    std::optional<ClusterRoute> route;

    // The handle whose request the route follows. Null if there is none.
    const Handle* owner() const;
    void notify();
  };

  ClusterRoute* find(const ObjectName& service);
  static void handles_changed(Entry& entry);
  void remove(const ObjectName& service);
  Task<bool> allows(ObjectName service, RouteClient client);
  void review_leadership();
  RoutePublisher::Hooks publisher_hooks();

  ServiceLocator& services_;
  Api& api_;
  WriteGate& write_gate_;
  GatewayOptions options_;
  std::function<bool()> objects_loaded_;
  NetworkPolicies policies_;
  SharedByKey<ServiceWatch> service_watches_;
  RouteContext context_;
  std::map<ObjectName, Entry> entries_;
  bool has_stood_by_ = false;  // Since `review_leadership` last ran, so another process may have led meanwhile.
  Alarm leadership_{api_.loop(), [this] { review_leadership(); }};
  Subscription following_gate_;
};

}  // namespace spate
