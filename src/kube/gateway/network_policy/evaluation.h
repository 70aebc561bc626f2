#pragma once

#include "kube/gateway/network_policy/policy_index.h"

// Decides whether NetworkPolicies let one connection pass.
namespace spate::network_policy {

// One end of a connection.
struct Party {
  const PodGroup* pod = nullptr;  // Null for a node, or for a host outside the cluster.
  AddressRange addresses;         // Its address is one of these. If there are none, no `ipBlock` matches.
};

// A TCP connection to a pod.
struct Connection {
  Party from;
  Party to;
  PortRange port;
};

// A pod of `group` with any address that it may get, in the family whose addresses have that many bytes.
Party any_pod_of(const PolicyIndex& index, const PodGroup& group, size_t address_size);

// The port of a pod that a Service's `targetPort` leads to. Empty if the pod has no such port, and so gets no traffic.
std::optional<PortRange> resolve_target_port(const PodProfile& pod, const std::string& target_port);

Match match_ports(const Rule& rule, const PodProfile& destination, const PortRange& port);
// Whether the selectors of `peer`, which is in a rule of `policy`, pick the pods of `group`.
Match match_selectors(const Policy& policy, const Peer& peer, const PodGroup& group);

// Whether the ingress policies of the destination, or else the egress policies of the source, let `connection` pass.
Match passes(Direction direction, const Connection& connection);
// Whether both do.
Match passes(const Connection& connection);

}  // namespace spate::network_policy
