#include "kube/gateway/network_policy/policy.h"

#include <algorithm>

#include "base/text.h"
#include "net/address/url.h"

namespace spate::network_policy {
namespace {

Match match_if(bool matches) { return matches ? Match::yes : Match::no; }

Peer parse_peer(JsonView item) {
  Peer peer{.pods = Selector(item["podSelector"])};
  if (item["namespaceSelector"].is_object()) peer.namespaces.emplace(item["namespaceSelector"]);
  if (const JsonView block = item["ipBlock"]; block.is_object()) {
    peer.block = IpBlock{.cidr = AddressRange::parse(block["cidr"].text())};
    for (const auto range : block["except"].items()) peer.block->except.push_back(AddressRange::parse(range.text()));
  } else if (!peer.namespaces && !item["podSelector"].is_object()) {
    // The peer is of a kind that a newer Kubernetes has added. A block without addresses matches nobody for certain.
    peer.block.emplace();
  }
  return peer;
}

PortRange parse_port(JsonView item) {
  const auto number = item["port"].integer();
  if (!number) return {.name = item["port"].string()};
  return {static_cast<int>(*number), static_cast<int>(item["endPort"].integer().value_or(*number))};
}

std::vector<Rule> parse_rules(JsonView items, std::string_view peers_field) {
  std::vector<Rule> rules;
  for (const auto item : items.items()) {
    Rule rule;
    for (const auto peer : item[peers_field].items()) rule.peers.push_back(parse_peer(peer));
    const auto ports = item["ports"].items();
    if (ports.empty()) rule.ports.emplace_back();
    for (const auto port : ports) {
      if (port["protocol"].text("TCP") == "TCP") rule.ports.push_back(parse_port(port));
    }
    if (!rule.ports.empty()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace

Selector::Selector(JsonView selector) {
  using enum Term::Operator;
  for (const auto& [key, value] : selector["matchLabels"].members())
    terms_.push_back({std::string(key), in, {value.string()}});
  for (const auto expression : selector["matchExpressions"].items()) {
    Term& term = terms_.emplace_back(Term{expression["key"].string(), unknown});
    const auto name = expression["operator"].text();
    if (name == "In") term.operation = in;
    if (name == "NotIn") term.operation = not_in;
    if (name == "Exists") term.operation = exists;
    if (name == "DoesNotExist") term.operation = does_not_exist;
    for (const auto value : expression["values"].items()) term.values.push_back(value.string());
  }
}

Match Selector::Term::match(const Labels& labels) const {
  using enum Operator;
  if (operation == unknown) return Match::maybe;
  const auto label = labels.known.find(key);
  if (label == labels.known.end()) {
    if (labels.partial || std::ranges::count(labels.unknown_keys, key) > 0) return Match::maybe;
    return match_if(operation == not_in || operation == does_not_exist);
  }
  if (operation == exists || operation == does_not_exist) return match_if(operation == exists);
  return match_if((std::ranges::count(values, label->second) > 0) == (operation == in));
}

Match Selector::match(const Labels& labels) const {
  Match all = Match::yes;
  for (const Term& term : terms_) {
    all = std::min(all, term.match(labels));
    if (all == Match::no) break;
  }
  return all;
}

bool Selector::picks_only_from(const std::vector<std::string>& names) const {
  const auto is_listed = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  return std::ranges::all_of(terms_, [](const Term& term) { return term.key == kNamespaceNameLabel; }) &&
         std::ranges::any_of(terms_, [&](const Term& term) {
           return term.operation == Term::Operator::in && std::ranges::all_of(term.values, is_listed);
         });
}

AddressRange AddressRange::parse(std::string_view cidr) {
  const size_t slash = cidr.find('/');
  if (slash == std::string_view::npos) return {};
  const std::string bytes = ip_bytes(std::string(cidr.substr(0, slash)));
  const int64_t bits = parse_integer(cidr.substr(slash + 1)).value_or(-1);
  if (bits < 0 || bits > std::ssize(bytes) * 8) return {};
  AddressRange range{bytes, bytes};
  for (auto bit = static_cast<size_t>(bits); bit < bytes.size() * 8; ++bit) {
    const int mask = 0x80 >> (bit % 8);
    range.first[bit / 8] = static_cast<char>(range.first[bit / 8] & ~mask);
    range.last[bit / 8] = static_cast<char>(range.last[bit / 8] | mask);
  }
  return range;
}

Match AddressRange::match(const AddressRange& other) const {
  if (other.empty()) return Match::no;
  // Older API servers accept ranges that network plugins read in different ways, such as 010.0.0.0/8.
  if (empty()) return Match::maybe;
  if (first.size() != other.first.size() || other.last < first || last < other.first) return Match::no;
  return first <= other.first && other.last <= last ? Match::yes : Match::maybe;
}

Match IpBlock::match(const AddressRange& addresses) const {
  Match inside = cidr.match(addresses);
  for (const AddressRange& range : except) {
    const Match excepted = range.match(addresses);
    if (excepted == Match::yes) return Match::no;
    if (excepted == Match::maybe) inside = std::min(inside, Match::maybe);
  }
  return inside;
}

Policy parse_policy(JsonView manifest) {
  const JsonView spec = manifest["spec"];
  const auto types = spec["policyTypes"].items();
  const auto has_type = [&](std::string_view wanted) {
    return std::ranges::any_of(types, [&](JsonView type) { return type.text() == wanted; });
  };
  Policy policy{.ns = manifest["metadata"]["namespace"].string(),
                .name = manifest["metadata"]["name"].string(),
                .pods = Selector(spec["podSelector"])};
  if (types.empty() || has_type("Ingress")) policy.ingress = parse_rules(spec["ingress"], "from");
  if (types.empty() ? !spec["egress"].items().empty() : has_type("Egress"))
    policy.egress = parse_rules(spec["egress"], "to");
  return policy;
}

}  // namespace spate::network_policy
