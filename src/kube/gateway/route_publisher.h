#pragma once

#include "kube/gateway/links.h"
#include "kube/gateway/port_table.h"
#include "kube/gateway/slice_owner.h"
#include "kube/gateway/slice_writer.h"

namespace spate {

// "namespace/name", as a Service is known on a link.
std::string route_name(const ObjectName& service);

// Puts routes into effect, on the gateways and in EndpointSlices. It exists only while this process leads, and starts
// from what the previous leader left in both places.
class RoutePublisher {
 public:
  // How long a route outlives its trigger, and how long triggers get to claim the routes of the previous leader.
  static constexpr Duration kLinger = 10s;

  // The first three must only schedule work, not do it.
  struct Hooks {
    std::function<void()> all_changed;
    std::function<void(const ObjectName& service)> changed;
    std::function<void(const ObjectName& service)> counts_changed;
    std::function<Task<bool>(ObjectName service, RouteClient client)> allows;
    std::function<bool(const ObjectName& service)> is_wanted;
  };

  // `options` must outlive this object.
  RoutePublisher(Api& api, Network& network, const GatewayOptions& options, Hooks hooks);

  // False until the ports that the previous leader gave out are known. Publish nothing before that.
  bool ready() const { return ready_; }
  // The value of the annotation that marks this controller's slices.
  std::string controller() const { return options_.ns + "/" + options_.lease; }

  PortTable& ports() { return ports_; }
  GatewayLinks& links() { return links_; }
  SliceWriter& slices() { return slices_; }
  const SliceOwner& owner() const { return owner_; }

  // Deletes the Service's slices at once. Its route goes some seconds later, if it is no longer wanted then, because
  // proxies go on using a slice for a moment.
  void withdraw(const ObjectName& service);

 private:
  void review();
  void check_wanted(const ObjectName& service);
  void remove_unwanted();

  Loop& loop_;
  const GatewayOptions& options_;
  Hooks hooks_;
  bool ready_ = false;
  // The Services that have a route or a slice but no trigger, and when each is to be looked at again.
  std::map<ObjectName, Time> unwanted_;
  Alarm review_{loop_, [this] { review(); }};
  Alarm removal_{loop_, [this] { remove_unwanted(); }};
  PortTable ports_;
  SliceOwner owner_;
  SliceWriter slices_;
  GatewayLinks links_;
};

}  // namespace spate
