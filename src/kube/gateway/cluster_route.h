#pragma once

#include <set>

#include "engine/ports/service_gateway.h"
#include "kube/cache/cluster_pods.h"
#include "kube/gateway/network_policy/network_policies.h"
#include "kube/gateway/route_publisher.h"
#include "kube/gateway/service_watch.h"

namespace spate {

// What all the routes of a cluster share.
struct RouteContext {
  Loop& loop;
  const GatewayOptions& options;
  ClusterPods& pods;
  NetworkPolicies& policies;
  std::unique_ptr<RoutePublisher> publisher;  // Null unless this process leads.
};

// The control loop of one Service. From the Service, its pods and its NetworkPolicies, it works out the gateways' route
// and whether a slice must point at them. A standby only keeps the watches open.
class ClusterRoute {
 public:
  // `changed` is called when `state` may have changed. It must only schedule work, not do it.
  ClusterRoute(RouteContext& context, ObjectName service, std::shared_ptr<ServiceWatch> services,
               std::function<void()> changed);

  void set_request(RouteRequest request);
  // Says that no trigger wants the route at present. It keeps forwarding, but leaves its slices as they are.
  void linger();
  void review();
  // Call when the publisher is replaced.
  void forget_state();
  void counts_changed();

  // Empty while it is not known.
  std::optional<Result<RouteState>> state() const;
  // Null until the Service's NetworkPolicies are known.
  const ServicePolicy* policy() const { return policy_ && policy_->known() ? policy_.get() : nullptr; }

  // As in ServiceRoute. `arrived` is the count of arrivals that the trigger has already seen.
  Task<Result<bool>> begin_holding(int64_t arrived);
  void end_holding(bool pods_may_stop);

 private:
  // How close the route is to holding connections for a scale-in to zero.
  enum class Hold : uint8_t { none, entering_path, holding };

  // What the route is made from.
  struct Inputs {
    ServiceSpec service;  // With only the ports that the trigger asks for.
    std::vector<Pod> ready_pods;
  };

  Task<> keep_current();
  void remove_route() const;
  Task<Result<std::optional<Inputs>>> read_inputs();
  void follow_pods(const ServiceSpec& service);
  void publish(const Inputs& inputs, RoutePublisher& publisher);
  Result<> put_in_path(const Inputs& inputs, const Route& route, bool wants_slice, RoutePublisher& publisher);
  Route route_for(const Inputs& inputs, const std::vector<uint16_t>& listen) const;
  void set_state(Result<RouteState> state);
  // The time until which `begin_holding` must wait for the slices, or why it cannot succeed.
  Result<Time> settles_at() const;

  RouteContext& context_;
  ObjectName name_;
  std::function<void()> changed_;
  RouteRequest request_;
  bool lingers_ = false;
  std::optional<Result<RouteState>> state_;  // Without its counts.

  Hold hold_ = Hold::none;
  std::set<std::string> pod_uids_;
  // After a scale-in to zero, the pods that are about to be told to stop, and until when they are expected to.
  std::set<std::string> leaving_pods_;
  Time leaving_until_ = kLongAgo;

  Alarm route_removal_{context_.loop, [this] { remove_route(); }};  // Set when the Service cannot be routed.

  bool stale_ = true;
  bool published_ = false;  // The publisher has been given what follows from the latest change.
  Signal became_stale_;
  Signal progressed_;
  std::shared_ptr<ServiceWatch> services_;
  Subscription following_service_;
  ServicePods followed_;
  std::unique_ptr<WatchedPods> pods_;
  std::unique_ptr<ServicePolicy> policy_;
  Running running_;
};

}  // namespace spate
