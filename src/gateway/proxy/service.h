#pragma once

#include <list>
#include <map>
#include <memory>

#include "gateway/proxy/backend_pool.h"
#include "gateway/proxy/client_verdicts.h"
#include "gateway/proxy/connection_counter.h"
#include "gateway/proxy/listener.h"
#include "gateway/proxy/shared_limit.h"
#include "net/address/ip_range.h"

namespace spate::gateway {

class ClientConnection;
class ProxiedService;

// What all the Services of one Proxy share.
struct ProxyContext {
  EventLoop& loop;
  std::string host;
  Poller poller;
  ClientVerdicts verdicts;
  SharedLimit connections;
  SharedLimit waiting_bytes;
  Alarm enforce_waiting_bytes{loop, [this] { waiting_bytes.enforce(); }};
  uint64_t next_connection_number = 0;
};

// One port of a Service: its listener, its backends, and the connections that wait for a backend.
class ProxiedPort : NonCopyable {
 public:
  ProxiedPort(ProxyContext& context, ProxiedService& service);

  // Hands waiting connections to backends, oldest first, for as long as a backend can take one.
  void dispatch();
  void dispatch_soon() { dispatcher_.soon(); }

  std::string name;
  // Set while a new route is being applied, if the connections that wait here must have their clients checked anew.
  bool needs_new_verdicts = false;
  PortListener listener;
  BackendPool backends;
  std::map<uint64_t, ClientConnection*> queue;  // By the number that a connection got when it was accepted.

 private:
  Loop& loop_;
  Alarm dispatcher_{loop_, [this] { dispatch(); }};
};

// The ports, connections and counts of one Service. It outlives its route until its last connection has ended.
class ProxiedService : NonCopyable {
 public:
  // `unused` is called from the loop once there is neither a route nor a connection. It may destroy this object.
  ProxiedService(ProxyContext& context, std::function<void()> counts_changed, std::function<void()> unused);
  ~ProxiedService();

  Result<> set_route(Route route);
  void remove_route();

  bool has_route() const { return has_route_; }
  const Route& route() const { return route_; }
  ConnectionCounts counts() const { return counter_.counts(); }
  int64_t open_to(const Address& backend) const;
  bool has_unfinished_replies() const;
  int64_t port_count() const { return std::ssize(ports_); }

 private:
  friend class ClientConnection;
  friend class ProxiedPort;

  void accept(ProxiedPort& port, int fd, const SocketAddress& peer);
  void close_ports_except(const std::vector<RoutePort>& kept);
  bool has_backend(const Address& backend) const;
  bool is_probe_source(const std::string& ip) const;
  // Whether another connection may wait for a backend of `port`.
  bool can_hold(const ProxiedPort& port) const;
  // Makes room for another connection to wait for its verdict. Returns false if there is none.
  bool make_room_for_unchecked(bool was_denied);
  // Takes a closed connection off the list. It is destroyed later, because its own code is still running.
  void retire(std::list<ClientConnection>::iterator connection);
  void clean_up();
  void shed_connection();
  void shed_waiting_bytes();

  ProxyContext& context_;
  std::function<void()> unused_;
  Route route_;
  bool has_route_ = false;
  std::vector<IpRange> probe_sources_;
  PollGroup sockets_{context_.poller};
  ConnectionCounter counter_;
  SharedLimit::Share connection_share_;
  SharedLimit::Share waiting_bytes_share_;
  std::map<uint16_t, ProxiedPort> ports_;
  std::map<uint64_t, ClientConnection*> unchecked_;  // The connections that wait for a verdict, by number.
  std::list<ClientConnection> connections_;          // Oldest first.
  std::list<ClientConnection> retired_;
  Alarm cleaner_;
};

}  // namespace spate::gateway
