#include "kube/gateway/network_policy/policy_index.h"

#include <algorithm>
#include <iterator>

#include "net/address/url.h"

namespace spate::network_policy {
namespace {

Labels name_only(const std::string& ns) { return {.known = {{std::string(kNamespaceNameLabel), ns}}, .partial = true}; }

void add_if_selected(PodGroup& group, const Policy& policy) {
  const Match match = policy.pods.match(group.profile->labels);
  if (match == Match::no) return;
  const auto place = std::ranges::find_if(
      group.policies, [&](const PodGroup::Selection& other) { return policy.name < other.policy->name; });
  group.policies.insert(place, {&policy, match});
}

std::vector<std::string> addresses_of(JsonView pod) {
  std::vector<std::string> addresses{address_bytes(pod["status"]["podIP"].string())};
  for (const auto item : pod["status"]["podIPs"].items()) {
    if (auto address = address_bytes(item["ip"].string()); address != addresses[0]) addresses.push_back(address);
  }
  std::erase(addresses, "");
  return addresses;
}

}  // namespace

std::string address_bytes(const std::string& ip) {
  static constexpr std::string_view kMapped{"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12};
  const std::string bytes = ip_bytes(ip);
  return bytes.starts_with(kMapped) ? bytes.substr(kMapped.size()) : bytes;
}

PolicyIndex::~PolicyIndex() {
  hooks_.group_changed = [](const PodGroup&, bool) {};
  pods_.clear();
}

void PolicyIndex::put_policy(JsonView manifest) {
  const ObjectName name = name_of(manifest);
  erase_policy(name);
  Namespace& ns = namespace_named(name.first);
  const Policy& policy = ns.policies[name.second] = parse_policy(manifest);
  ++policies_;
  ns.egress_policies += policy.egress ? 1 : 0;
  egress_policies_ += policy.egress ? 1 : 0;
  for (auto& [profile, entry] : ns.groups) add_if_selected(entry.group, policy);
  hooks_.anything_changed();
}

void PolicyIndex::erase_policy(const ObjectName& name) {
  Namespace& ns = namespace_named(name.first);
  if (const auto found = ns.policies.find(name.second); found != ns.policies.end()) {
    const Policy& policy = found->second;
    for (auto& [profile, entry] : ns.groups)
      std::erase_if(entry.group.policies, [&](const auto& selection) { return selection.policy == &policy; });
    --policies_;
    ns.egress_policies -= policy.egress ? 1 : 0;
    egress_policies_ -= policy.egress ? 1 : 0;
    ns.policies.erase(found);
    hooks_.anything_changed();
  }
  erase_if_unused(name.first);
}

void PolicyIndex::put_namespace(JsonView manifest) {
  const std::string name = manifest["metadata"]["name"].string();
  Labels labels{.known = to_text_map(manifest["metadata"]["labels"])};
  labels.known[std::string(kNamespaceNameLabel)] = name;
  Namespace& ns = namespace_named(name);
  if (std::exchange(ns.labels, labels) != labels && !ns.groups.empty()) hooks_.anything_changed();
}

void PolicyIndex::erase_namespace(const std::string& name) {
  namespace_named(name).labels = name_only(name);
  erase_if_unused(name);
}

void PolicyIndex::put_pod(JsonView manifest) {
  // A finished pod still shows the address that it had, which another pod may have by now.
  if (const auto phase = manifest["status"]["phase"].text(); phase == "Succeeded" || phase == "Failed") {
    erase_pod(name_of(manifest));
    return;
  }
  IndexedPod pod{.group = group_of(profile_of_pod(manifest))};
  // A pod on its node's network cannot be told from the node, so network plugins treat it as no pod at all.
  if (!pod.group->profile->host_network) {
    for (const auto& address : addresses_of(manifest)) {
      pod.addresses.push_back(by_address_.emplace(address, pod.group.get()));
      widen_pod_ranges(address);
    }
    pod.starting = pod.addresses.empty() && !manifest["spec"]["nodeName"].text().empty();
    if (pod.starting) ++starting_[pod.group.get()];
  }
  unlink(std::exchange(pods_[name_of(manifest)], std::move(pod)));
}

void PolicyIndex::erase_pod(const ObjectName& name) {
  if (const auto node = pods_.extract(name)) unlink(node.mapped());
}

void PolicyIndex::clear_pods_and_namespaces() {
  by_address_.clear();
  starting_.clear();
  pod_ranges_.clear();
  pods_.clear();
  for (auto next = namespaces_.begin(); next != namespaces_.end();) erase_namespace(std::string((next++)->first));
}

std::shared_ptr<const PodGroup> PolicyIndex::group_of(PodProfile profile) {
  Namespace& ns = namespace_named(profile.ns);
  const auto [place, is_new] = ns.groups.try_emplace(std::move(profile));
  auto& [group, holders] = place->second;
  if (!is_new) return holders.lock();
  group = {.profile = &place->first, .namespace_labels = &ns.labels};
  for (const auto& [name, policy] : ns.policies) add_if_selected(group, policy);
  std::shared_ptr<const PodGroup> held(&group, [this](const PodGroup* unused) { release(*unused); });
  holders = held;
  if (!group.profile->is_template) hooks_.group_changed(group, true);
  return held;
}

std::vector<const PodGroup*> PolicyIndex::groups_in(const std::string& ns) const {
  std::vector<const PodGroup*> groups;
  if (const auto found = namespaces_.find(ns); found != namespaces_.end()) {
    for (const auto& [profile, entry] : found->second.groups) {
      if (!profile.is_template) groups.push_back(&entry.group);
    }
  }
  return groups;
}

std::vector<const PodGroup*> PolicyIndex::groups_near_egress_policies() const {
  std::vector<const PodGroup*> groups;
  for (const auto& [name, ns] : namespaces_) {
    if (ns.egress_policies > 0) std::ranges::copy(groups_in(name), std::back_inserter(groups));
  }
  return groups;
}

std::vector<const PodGroup*> PolicyIndex::groups_at(const std::string& address) const {
  std::vector<const PodGroup*> groups;
  for (auto [it, end] = by_address_.equal_range(address); it != end; ++it) groups.push_back(it->second);
  return groups;
}

PolicyIndex::Namespace& PolicyIndex::namespace_named(const std::string& name) {
  const auto [place, is_new] = namespaces_.try_emplace(name);
  if (is_new) place->second.labels = name_only(name);
  return place->second;
}

void PolicyIndex::erase_if_unused(const std::string& ns) {
  const auto found = namespaces_.find(ns);
  const Namespace& entry = found->second;
  if (entry.labels.partial && entry.policies.empty() && entry.groups.empty()) namespaces_.erase(found);
}

void PolicyIndex::release(const PodGroup& group) {
  if (!group.profile->is_template) hooks_.group_changed(group, false);
  const std::string ns = group.profile->ns;
  auto& groups = namespaces_.at(ns).groups;
  groups.erase(groups.find(*group.profile));
  erase_if_unused(ns);
}

void PolicyIndex::unlink(const IndexedPod& pod) {
  for (const auto address : pod.addresses) by_address_.erase(address);
  if (pod.starting && --starting_[pod.group.get()] == 0) starting_.erase(pod.group.get());
}

// A node usually hands out a block of 256 addresses, so the range takes in the whole block around each one.
void PolicyIndex::widen_pod_ranges(const std::string& address) {
  const std::string prefix = address.substr(0, address.size() - 1);
  const AddressRange around{prefix + '\0', prefix + '\xff'};
  const auto range =
      std::ranges::find(pod_ranges_, address.size(), [](const AddressRange& known) { return known.first.size(); });
  if (range == pod_ranges_.end()) {
    pod_ranges_.push_back(around);
  } else {
    *range = {std::min(range->first, around.first), std::max(range->last, around.last)};
  }
}

}  // namespace spate::network_policy
