#include "kube/gateway/network_policy/pod_templates.h"

namespace spate::network_policy {

PodTemplates::PodTemplates(Api& api, const Resource& resource, std::string kind, std::vector<std::string> namespaces)
    : kind_(std::move(kind)),
      informer_(api, {.resource = resource, .namespaces = std::move(namespaces), .optional = true},
                {.put = [this](JsonView workload) { put(workload); },
                 .gone = [this](const ObjectName& name, JsonView) { erase(name); },
                 .listed = [this] { followers_.notify_all(); }}) {}

void PodTemplates::put(JsonView workload) {
  const ObjectName name = name_of(workload);
  auto profile = profile_of_template(kind_, workload);
  if (!profile) {
    erase(name);
  } else if (const PodProfile* known = find_named(profiles_, name); known == nullptr || *known != *profile) {
    profiles_[name] = std::move(*profile);
    followers_.notify(name);
  }
}

void PodTemplates::erase(const ObjectName& name) {
  if (profiles_.erase(name) > 0) followers_.notify(name);
}

}  // namespace spate::network_policy
