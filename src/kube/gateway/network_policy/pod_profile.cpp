#include "kube/gateway/network_policy/pod_profile.h"

#include "base/text.h"

namespace spate::network_policy {
namespace {

void add_ports(JsonView container, PodProfile& profile) {
  for (const auto port : container["ports"].items()) {
    if (!port["name"].text().empty() && port["protocol"].text("TCP") == "TCP")
      profile.ports.emplace(port["name"].string(), static_cast<int>(port["containerPort"].integer().value_or(0)));
  }
}

// The labels that Kubernetes, or the controller of a well-known custom kind, gives a pod beyond those of its template.
std::vector<std::string> labels_added_by(std::string_view kind) {
  std::vector<std::string> keys{"topology.kubernetes.io/region", "topology.kubernetes.io/zone"};
  const bool is_deployment = equal_ignoring_case(kind, "Deployment");
  const bool is_stateful_set = equal_ignoring_case(kind, "StatefulSet");
  if (!is_stateful_set) keys.emplace_back("pod-template-hash");
  if (!is_deployment) {
    keys.insert(keys.end(),
                {"controller-revision-hash", "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"});
  }
  if (!is_deployment && !is_stateful_set) keys.emplace_back("rollouts-pod-template-hash");
  return keys;
}

}  // namespace

PodProfile profile_of_pod(JsonView pod) {
  const JsonView spec = pod["spec"];
  PodProfile profile{.ns = pod["metadata"]["namespace"].string(),
                     .labels = {.known = to_text_map(pod["metadata"]["labels"])},
                     .host_network = spec["hostNetwork"].boolean().value_or(false)};
  for (const auto container : spec["containers"].items()) add_ports(container, profile);
  for (const auto container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() == "Always") add_ports(container, profile);
  }
  return profile;
}

std::optional<PodProfile> profile_of_template(std::string_view kind, JsonView workload) {
  const JsonView pod = workload["spec"]["template"];
  // A custom kind may have a `template` that is no pod's, or an empty one beside a reference to another workload.
  if (pod["spec"]["containers"].at(0).is_null()) return std::nullopt;
  PodProfile profile = profile_of_pod(pod);
  profile.labels.unknown_keys = labels_added_by(kind);
  return profile;
}

PodProfile profile_of_future_pods(const PodProfile* from_template, const std::string& ns, std::string_view selector) {
  PodProfile profile = from_template != nullptr ? *from_template : PodProfile{.labels = {.partial = true}};
  profile.ns = ns;
  profile.is_template = true;
  for (const auto& term : split(selector, ',')) {
    const size_t equals = term.find('=');
    if (equals == std::string::npos || term.contains('!')) continue;
    profile.labels.known[std::string(trim(term.substr(0, equals)))] = trim(term.substr(term.rfind('=') + 1));
  }
  return profile;
}

}  // namespace spate::network_policy
