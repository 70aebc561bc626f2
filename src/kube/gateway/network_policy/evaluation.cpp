#include "kube/gateway/network_policy/evaluation.h"

#include <algorithm>

#include "base/text.h"

namespace spate::network_policy {
namespace {

Match match_numbers(int first, int last, const PortRange& port) {
  if (port.last < first || last < port.first) return Match::no;
  return first <= port.first && port.last <= last ? Match::yes : Match::maybe;
}

Match match_port(const PortRange& allowed, const PodProfile& destination, const PortRange& port) {
  if (allowed.name.empty()) return match_numbers(allowed.first, allowed.last, port);
  if (allowed.name == port.name) return Match::yes;
  const auto named = destination.ports.find(allowed.name);
  if (named != destination.ports.end()) return match_numbers(named->second, named->second, port);
  return destination.labels.partial ? Match::maybe : Match::no;
}

Match match_peers(const Policy& policy, const Rule& rule, const Party& other) {
  Match any = rule.peers.empty() ? Match::yes : Match::no;
  for (const Peer& peer : rule.peers) {
    if (peer.block) {
      any = std::max(any, peer.block->match(other.addresses));
    } else if (other.pod != nullptr) {
      any = std::max(any, match_selectors(policy, peer, *other.pod));
    }
  }
  return any;
}

Match match_rules(const Policy& policy, const std::vector<Rule>& rules, const Party& other,
                  const Connection& connection) {
  Match any = Match::no;
  for (const Rule& rule : rules) {
    const Match ports = match_ports(rule, *connection.to.pod->profile, connection.port);
    if (ports > any) any = std::max(any, std::min(ports, match_peers(policy, rule, other)));
  }
  return any;
}

}  // namespace

Party any_pod_of(const PolicyIndex& index, const PodGroup& group, size_t address_size) {
  for (const AddressRange& range : index.pod_ranges()) {
    if (range.first.size() == address_size && !group.profile->host_network) return {&group, range};
  }
  return {&group, {std::string(address_size, '\0'), std::string(address_size, '\xff')}};
}

std::optional<PortRange> resolve_target_port(const PodProfile& pod, const std::string& target_port) {
  if (const auto number = parse_integer(target_port))
    return PortRange{static_cast<int>(*number), static_cast<int>(*number)};
  if (const auto named = pod.ports.find(target_port); named != pod.ports.end())
    return PortRange{named->second, named->second, target_port};
  // A webhook may yet add a container with this port.
  if (pod.is_template) return PortRange{.name = target_port};
  return std::nullopt;
}

Match match_ports(const Rule& rule, const PodProfile& destination, const PortRange& port) {
  Match any = Match::no;
  for (const PortRange& allowed : rule.ports) any = std::max(any, match_port(allowed, destination, port));
  return any;
}

Match match_selectors(const Policy& policy, const Peer& peer, const PodGroup& group) {
  if (peer.block || group.profile->host_network) return Match::no;
  if (!peer.namespaces && policy.ns != group.profile->ns) return Match::no;
  const Match pods = peer.pods.match(group.profile->labels);
  return peer.namespaces && pods != Match::no ? std::min(pods, peer.namespaces->match(*group.namespace_labels)) : pods;
}

// A connection passes if a policy that selects the pod admits it, or if no policy selects the pod. So it is also sure
// to pass if it is admitted by every policy that may select the pod.
Match passes(Direction direction, const Connection& connection) {
  const bool is_ingress = direction == Direction::ingress;
  const PodGroup* pod = is_ingress ? connection.to.pod : connection.from.pod;
  if (pod == nullptr) return Match::yes;
  Match admitted = Match::no;
  bool all_admit = true;
  bool is_isolated = false;
  for (const auto& [policy, selects] : pod->policies) {
    const auto& rules = policy->rules(direction);
    if (!rules) continue;
    const Match admits = match_rules(*policy, *rules, is_ingress ? connection.from : connection.to, connection);
    admitted = std::max(admitted, std::min(selects, admits));
    if (admitted == Match::yes) return Match::yes;
    all_admit = all_admit && admits == Match::yes;
    is_isolated = is_isolated || selects == Match::yes;
  }
  if (all_admit) return Match::yes;
  return is_isolated ? admitted : Match::maybe;
}

Match passes(const Connection& connection) {
  return std::min(passes(Direction::egress, connection), passes(Direction::ingress, connection));
}

}  // namespace spate::network_policy
