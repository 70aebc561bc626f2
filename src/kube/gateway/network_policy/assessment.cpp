#include "kube/gateway/network_policy/assessment.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "gateway/routes/listen_ports.h"
#include "kube/gateway/network_policy/evaluation.h"

namespace spate::network_policy {
namespace {

// One port of some of a Service's pods.
struct Destination {
  const PodGroup* pods = nullptr;
  PortRange port;
};

// The order is that of the profiles, so that of several obstacles the same one is always reported.
std::vector<Destination> destinations_of(const Backends& backends) {
  std::vector<Destination> destinations;
  for (const PodGroup* group : backends.groups) {
    for (const auto& [name, target_port] : backends.target_ports) {
      if (auto port = resolve_target_port(*group->profile, target_port)) destinations.push_back({group, *port});
    }
  }
  std::ranges::sort(destinations, {},
                    [](const Destination& to) { return std::tie(*to.pods->profile, to.port.first, to.port.name); });
  return destinations;
}

PortRange gateway_ports() { return {kFirstGatewayPort, kLastGatewayPort}; }

std::string text_of(const Policy& policy) { return fmt::format("NetworkPolicy {}/{}", policy.ns, policy.name); }

std::string text_of(const PortRange& port) { return port.name.empty() ? std::to_string(port.first) : port.name; }

std::string text_of(const GatewayPods& gateway) {
  return fmt::format("the pods {} in namespace {}", gateway.selector, gateway.ns);
}

// Null if no policy isolates the pods in that direction.
const Policy* first_policy(const PodGroup& group, Direction direction) {
  for (const auto& selection : group.policies) {
    if (selection.policy->rules(direction)) return selection.policy;
  }
  return nullptr;
}

// Calls `visit` with each rule, and its policy, that may apply to the pods of `group`.
template <class Visit>
void for_each_rule(const PodGroup& group, Direction direction, const Visit& visit) {
  for (const auto& selection : group.policies) {
    const auto& rules = selection.policy->rules(direction);
    if (!rules) continue;
    for (const Rule& rule : *rules) visit(*selection.policy, rule);
  }
}

// Some network plugins never apply an `ipBlock` to traffic between pods, so the way through the gateway must not depend
// on one. Ends without addresses match none.
Match passes_by_labels(Direction direction, const PodGroup& from, const Destination& to) {
  return passes(direction, {{&from}, {to.pods}, to.port});
}

bool is_open_to_all(const Destination& to) {
  bool open = first_policy(*to.pods, Direction::ingress) == nullptr;
  for (const auto& [policy, selects] : to.pods->policies) {
    if (selects != Match::yes || !policy->ingress) continue;
    open = open || std::ranges::any_of(*policy->ingress, [&](const Rule& rule) {
             return rule.peers.empty() && match_ports(rule, *to.pods->profile, to.port) == Match::yes;
           });
  }
  return open;
}

std::string unknown_labels(const Policy& policy) {
  return fmt::format(
      "spate cannot tell whether {} selects the target's future pods, because a label that it tests is in no pod "
      "template (fix: select them by labels that are in the Service's selector)",
      text_of(policy));
}

std::string unknown_namespaces(const Policy& policy) {
  return fmt::format(
      "{} selects namespaces that spate cannot see (fix: select only namespaces that spate acts in, by the label {}, "
      "or install spate for the whole cluster)",
      text_of(policy), kNamespaceNameLabel);
}

// Without this obstacle, the gateway would refuse clients that the policies may well admit.
std::string uncertain_ingress(const Assessment& assessment, const Destination& to) {
  if (is_open_to_all(to)) return "";
  for (const auto& [policy, selects] : to.pods->policies) {
    if (policy->ingress && selects == Match::maybe) return unknown_labels(*policy);
  }
  std::string message;
  for_each_rule(*to.pods, Direction::ingress, [&](const Policy& policy, const Rule& rule) {
    const Match ports = match_ports(rule, *to.pods->profile, to.port);
    if (!message.empty() || ports == Match::no) return;
    if (ports == Match::maybe) {
      message = fmt::format(
          "spate cannot tell whether a rule of {} covers port {} of the target's future pods, because no pod template "
          "has that port (fix: give the port in the rule as the Service's targetPort gives it)",
          text_of(policy), text_of(to.port));
    } else if (!assessment.namespaces.empty() && std::ranges::any_of(rule.peers, [&](const Peer& peer) {
                 return peer.namespaces && !peer.namespaces->picks_only_from(assessment.namespaces);
               })) {
      message = unknown_namespaces(policy);
    }
  });
  return message;
}

std::string keeps_gateway_from(const Assessment& assessment, const PodGroup& gateway, const Destination& to) {
  if (passes_by_labels(Direction::ingress, gateway, to) != Match::yes) {
    return fmt::format("{} keeps the gateway from port {} of the Service's pods (fix: add an ingress rule from {})",
                       text_of(*first_policy(*to.pods, Direction::ingress)), text_of(to.port),
                       text_of(assessment.gateway));
  }
  if (passes_by_labels(Direction::egress, gateway, to) != Match::yes) {
    return fmt::format(
        "{} keeps the gateway from port {} of the Service's pods (fix: give {} an egress rule to namespace {})",
        text_of(*first_policy(gateway, Direction::egress)), text_of(to.port), text_of(assessment.gateway),
        to.pods->profile->ns);
  }
  return "";
}

// The network would drop a client that the gateway's own policies leave out, even if the Service's pods admit it.
std::string keeps_clients_from(const Assessment& assessment, const PodGroup& gateway) {
  if (is_open_to_all({&gateway, gateway_ports()})) return "";
  return fmt::format(
      "{} keeps clients from the gateway (fix: give {} an ingress rule for ports {} to {}, with no `from`)",
      text_of(*first_policy(gateway, Direction::ingress)), text_of(assessment.gateway), kFirstGatewayPort,
      kLastGatewayPort);
}

// The first policy with a rule that may pick the other end of the connection by its labels, which shows that the two
// are meant to talk. Null if there is none.
const Policy* policy_that_names(Direction direction, const PodGroup& client, const Destination& to) {
  const bool is_ingress = direction == Direction::ingress;
  const Policy* found = nullptr;
  for_each_rule(is_ingress ? *to.pods : client, direction, [&](const Policy& policy, const Rule& rule) {
    if (found != nullptr || match_ports(rule, *to.pods->profile, to.port) == Match::no) return;
    for (const Peer& peer : rule.peers) {
      if (match_selectors(policy, peer, is_ingress ? client : *to.pods) != Match::no) found = &policy;
    }
  });
  return found;
}

// The network applies a client's egress policies to the gateway's pods, once the Service leads there. A client in
// another namespace counts only if the Service's own policies name it, or else any tenant could raise this obstacle.
std::string cuts_off(const Assessment& assessment, const PodGroup& client, const Destination& to) {
  if (!assessment.backends.has_direct_path || client.profile->host_network) return "";
  if (client.profile->ns != to.pods->profile->ns && policy_that_names(Direction::ingress, client, to) == nullptr)
    return "";
  const Policy* policy = policy_that_names(Direction::egress, client, to);
  if (policy == nullptr) return "";
  const auto& gateways = assessment.gateway.groups;
  if (gateways.contains(&client) || passes_by_labels(Direction::ingress, client, to) == Match::no) return "";
  if (passes_by_labels(Direction::egress, client, to) == Match::maybe) {
    const bool lacks_namespace_labels = to.pods->namespace_labels->partial && !to.pods->profile->labels.partial;
    return lacks_namespace_labels ? unknown_namespaces(*policy) : unknown_labels(*policy);
  }
  if (std::ranges::all_of(gateways, [&](const PodGroup* gateway) {
        return passes_by_labels(Direction::egress, client, {gateway, gateway_ports()}) == Match::yes;
      })) {
    return "";
  }
  return fmt::format(
      "{} lets its pods connect to the Service's pods, but not to the gateway (fix: add an egress rule to {}, for "
      "ports {} to {})",
      text_of(*policy), text_of(assessment.gateway), kFirstGatewayPort, kLastGatewayPort);
}

// `client` is null if no pod has the address.
bool allows_client(const Assessment& assessment, const PodGroup* client, const std::string& address,
                   const std::string& port_name) {
  const auto target_port = assessment.backends.target_ports.find(port_name);
  if (address.empty() || target_port == assessment.backends.target_ports.end()) return false;
  return std::ranges::all_of(assessment.backends.groups, [&](const PodGroup* group) {
    const auto port = resolve_target_port(*group->profile, target_port->second);
    return !port ||
           passes({{client, {address, address}}, any_pod_of(assessment.index, *group, address.size()), *port}) ==
               Match::yes;
  });
}

}  // namespace

Obstacle Assessment::obstacle() const {
  const auto destinations = destinations_of(backends);
  for (const Destination& to : destinations) {
    if (auto message = uncertain_ingress(*this, to); !message.empty()) return {message};
    for (const PodGroup* group : gateway.groups) {
      if (auto message = keeps_gateway_from(*this, *group, to); !message.empty()) return {message};
    }
  }
  for (const PodGroup* group : gateway.groups) {
    if (auto message = keeps_clients_from(*this, *group); !message.empty()) return {message};
  }
  for (const PodGroup* client : index.groups_near_egress_policies()) {
    for (const Destination& to : destinations) {
      if (auto message = cuts_off(*this, *client, to); !message.empty()) return {message, client};
    }
  }
  return {};
}

std::string Assessment::obstacle_for_client(const PodGroup& client) const {
  if (first_policy(client, Direction::egress) == nullptr) return "";
  for (const Destination& to : destinations_of(backends)) {
    if (auto message = cuts_off(*this, client, to); !message.empty()) return message;
  }
  return "";
}

bool Assessment::restricts_clients() const {
  return index.has_egress_policies() || !std::ranges::all_of(destinations_of(backends), is_open_to_all);
}

bool Assessment::allows(const std::string& ip, const std::string& port) const {
  const std::string address = address_bytes(ip);
  auto clients = index.groups_at(address);
  if (clients.empty()) clients.push_back(nullptr);
  return std::ranges::all_of(clients,
                             [&](const PodGroup* client) { return allows_client(*this, client, address, port); });
}

bool Assessment::is_certain(const std::string& ip, const std::string& port) const {
  const std::string address = address_bytes(ip);
  if (!index.groups_at(address).empty()) return true;
  const bool allowed = allows_client(*this, nullptr, address, port);
  return std::ranges::all_of(index.starting_groups(), [&](const auto& starting) {
    return allows_client(*this, starting.first, address, port) == allowed;
  });
}

}  // namespace spate::network_policy
