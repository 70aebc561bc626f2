#pragma once

#include "kube/gateway/network_policy/policy.h"

namespace spate::network_policy {

// All that a NetworkPolicy can see of a pod, except for its address. The replicas of a workload usually share one.
struct PodProfile {
  std::string ns;
  Labels labels;                     // If they are partial, so is `ports`.
  std::map<std::string, int> ports;  // The TCP container ports that have names.
  bool host_network = false;
  bool is_template = false;  // It describes pods that have yet to be created.

  // NOLINTNEXTLINE(modernize-use-nullptr): misfires on a defaulted comparison.
  auto operator<=>(const PodProfile&) const = default;
};

PodProfile profile_of_pod(JsonView pod);
// The profile of the pods that a workload of that kind will create. Empty if it has no pod template.
std::optional<PodProfile> profile_of_template(std::string_view kind, JsonView workload);
// The profile of a workload's future pods that match `selector`, which is a label selector as text. Without a template,
// nothing is known of them but what the selector demands.
PodProfile profile_of_future_pods(const PodProfile* from_template, const std::string& ns, std::string_view selector);

}  // namespace spate::network_policy
