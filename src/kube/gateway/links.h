#pragma once

#include "base/backoff.h"
#include "gateway/link/channel.h"
#include "kube/cache/informer.h"
#include "kube/gateway/options.h"
#include "net/socket/network.h"

namespace spate {

// A gateway that a slice may send connections to.
struct GatewayEndpoint {
  std::string node;
  std::vector<std::string> ips;  // One for each IP family.

  bool operator==(const GatewayEndpoint&) const = default;
};

// Finds the gateway's pods, keeps a link to each, gives all of them the same routes, and adds up their counts. Only the
// leader has one.
class GatewayLinks {
 public:
  // None of these may call `set_route` or `remove_route`.
  struct Hooks {
    std::function<void()> changed;  // A gateway has come or gone, or `settled` has changed.
    std::function<void(const std::string& service)> route_set;
    std::function<void(const std::string& service)> counts_changed;
    std::function<void(const Route& route)> found;  // A gateway has this route from before its link.
    std::function<Task<bool>(const RouteClient& client)> allows;
  };

  // `options` must outlive this object.
  GatewayLinks(Api& api, Network& network, const GatewayOptions& options, Hooks hooks);

  // False while a gateway that should be working has no link yet, for a few seconds at most. Until then, a slice that
  // names that gateway may well be right.
  bool settled() const;
  bool has_link() const;
  // How many gateways a slice should name.
  int count_serving() const;
  // The name of a gateway that may be carrying connections, but does not answer. Empty if there is none.
  std::string silent_gateway() const;

  void set_route(Route route);
  void remove_route(const std::string& service);

  // Whether every linked gateway has the Service's latest route. Its counts are then at least as new as that route.
  bool has_latest_route(const std::string& service) const;
  // Whether every linked gateway has tried to listen on the route's ports.
  bool has_tried_ports(const std::string& service) const;
  // The gateways that listen for the Service, or the reason why there is none.
  Result<std::vector<GatewayEndpoint>> endpoints(const std::string& service) const;
  ConnectionCounts counts(const std::string& service) const;

 private:
  // What one gateway has said of one route.
  struct RouteStatus {
    int unanswered = 0;  // The SetRoute messages that have had no RouteSet.
    bool has_tried_ports = false;
    std::string error;
    ConnectionCounts counts;
  };

  struct Gateway {
    std::string name;
    Address control;
    GatewayEndpoint endpoint;
    bool ready = false;
    bool terminating = false;
    Time awaited_until = kLongAgo;  // Without a link, it counts as lost from this time.
    Error error;                    // Why it has no link.
    log::FailureLog failure_log;
    std::optional<link::Channel> channel;  // Set once the gateway has accepted the link.
    std::map<std::string, RouteStatus> routes;
    int unanswered = 0;
    std::optional<Alarm> answer_deadline;
    std::optional<TaskGroup> questions;  // Set while `channel` is.
    Running linking;
  };

  void put_pod(JsonView manifest);
  void forget_pod(const std::string& name);
  void start_linking(Gateway& gateway);
  Task<> keep_linked(Gateway& gateway);
  Task<Result<>> open_link(Gateway& gateway);
  Task<Result<>> read_messages(Gateway& gateway);
  Task<> answer(Gateway& gateway, RouteClient client) const;
  void drop_link(Gateway& gateway, Error error);
  void await_link(Gateway& gateway);
  void review_waits();
  static void send_route(Gateway& gateway, const Route& route);
  void take(Gateway& gateway, const link::RouteSet& outcome);
  void take(Gateway& gateway, const link::Counts& report);

  Loop& loop_;
  Network& network_;
  const GatewayOptions& options_;
  Hooks hooks_;
  std::map<std::string, Route> routes_;
  std::map<std::string, ConnectionCounts> totals_;  // By Service, the counts that only grow.
  Alarm waits_{loop_, [this] { review_waits(); }};
  std::map<std::string, Gateway> gateways_;  // By the pod's name.
  Informer pods_;
};

}  // namespace spate
