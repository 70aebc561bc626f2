#pragma once

#include "net/address/url.h"
#include "spec/objects/connection_rules.h"

namespace spate {

// One port of a Service, and where the gateway sends what arrives for it.
struct RoutePort {
  std::string name;  // The Service port's name, which is empty if it is the only one.
  uint16_t listen = 0;
  std::vector<Address> backends;  // IP addresses of ready pods. While there is none, connections are held.

  bool operator==(const RoutePort&) const = default;
};

// All that the gateway knows of one Service.
struct Route {
  std::string service;  // "namespace/name"
  std::vector<RoutePort> ports;
  ConnectionRules rules;
  // How many of the Service's connections each new one stands for in `ConnectionCounts::load`. It is above 1 while
  // some connections go straight to the pods.
  double weight = 1;
  // A NetworkPolicy may be closed to some clients, so each client's address must be allowed before it counts.
  bool checks_clients = false;

  bool operator==(const Route&) const = default;
};

// A client that has connected to a port of a Service.
struct RouteClient {
  std::string service;
  std::string port;  // `RoutePort::name`
  std::string ip;

  // NOLINTNEXTLINE(modernize-use-nullptr): misfires on a defaulted comparison.
  auto operator<=>(const RouteClient&) const = default;
};

}  // namespace spate
