#pragma once

#include <functional>
#include <memory>

#include "base/non_copyable.h"
#include "kube/client/resource.h"
#include "kube/gateway/network_policy/pod_profile.h"

namespace spate::network_policy {

// The pods that share a profile, and the policies that select them.
struct PodGroup {
  struct Selection {
    const Policy* policy = nullptr;
    Match match = Match::yes;  // Never `no`.
  };

  const PodProfile* profile = nullptr;
  const Labels* namespace_labels = nullptr;
  std::vector<Selection> policies;  // In the order of their names.
};

// The 4 or 16 bytes of an address. An IPv4 address that is mapped into IPv6 gives 4. Empty if `ip` is no address.
std::string address_bytes(const std::string& ip);

// Holds a cluster's NetworkPolicies, and what they can see of its namespaces and pods. It does no I/O.
class PolicyIndex : NonCopyable {
 public:
  struct Hooks {
    // The first pod of a group has come, or its last pod is going. It must not change the index.
    std::function<void(const PodGroup& group, bool exists)> group_changed;
    // Something has changed that may concern any pod.
    std::function<void()> anything_changed;
  };

  explicit PolicyIndex(Hooks hooks) : hooks_(std::move(hooks)) {}
  ~PolicyIndex();

  void put_policy(JsonView manifest);
  void erase_policy(const ObjectName& name);
  void put_namespace(JsonView manifest);
  void erase_namespace(const std::string& name);
  void put_pod(JsonView manifest);
  void erase_pod(const ObjectName& name);
  // Forgets all but the policies.
  void clear_pods_and_namespaces();

  // The group stays up to date for as long as it is held. The index must outlive it.
  std::shared_ptr<const PodGroup> group_of(PodProfile profile);

  bool has_policies() const { return policies_ > 0; }
  bool has_egress_policies() const { return egress_policies_ > 0; }
  // The groups of the pods that exist in `ns`.
  std::vector<const PodGroup*> groups_in(const std::string& ns) const;
  // The groups of the pods that exist in namespaces with an egress policy.
  std::vector<const PodGroup*> groups_near_egress_policies() const;
  // The groups of the pods that have this address. There are two while a pod that has lost it is still being deleted.
  std::vector<const PodGroup*> groups_at(const std::string& address) const;
  // The groups of the pods that are on a node but have no address yet, with the number of such pods.
  const std::map<const PodGroup*, int>& starting_groups() const { return starting_; }
  // For each address family, a range around all the addresses that pods have had. A new pod is taken to get one too.
  const std::vector<AddressRange>& pod_ranges() const { return pod_ranges_; }

 private:
  struct Group {
    PodGroup group;
    std::weak_ptr<const PodGroup> holders;
  };
  struct Namespace {
    Labels labels;  // Partial unless the Namespace object is known.
    std::map<std::string, Policy> policies;
    std::map<PodProfile, Group> groups;
    int egress_policies = 0;
  };
  using ByAddress = std::multimap<std::string, const PodGroup*>;
  struct IndexedPod {
    std::shared_ptr<const PodGroup> group;
    std::vector<ByAddress::iterator> addresses;
    bool starting = false;
  };

  Namespace& namespace_named(const std::string& name);
  void erase_if_unused(const std::string& ns);
  void release(const PodGroup& group);
  void unlink(const IndexedPod& pod);
  void widen_pod_ranges(const std::string& address);

  Hooks hooks_;
  int policies_ = 0;
  int egress_policies_ = 0;
  std::map<std::string, Namespace> namespaces_;
  ByAddress by_address_;
  std::map<const PodGroup*, int> starting_;
  std::vector<AddressRange> pod_ranges_;
  std::map<ObjectName, IndexedPod> pods_;
};

}  // namespace spate::network_policy
