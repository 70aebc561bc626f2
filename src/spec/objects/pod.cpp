#include "spec/objects/pod.h"

#include <algorithm>

#include "spec/fields/fields.h"

namespace spate {
namespace {

Pod::Phase parse_phase(std::string_view text) {
  if (text == "Succeeded") return Pod::Phase::succeeded;
  if (text == "Failed") return Pod::Phase::failed;
  return text.empty() || text == "Pending" ? Pod::Phase::pending : Pod::Phase::running;
}

void add_container(JsonView container, Pod& pod) {
  Resources& requests = pod.requests[container["name"].string()];
  requests = parse_resources(container["resources"]["requests"]);
  // A missing request defaults to the limit. The API server applies this default to pods, but not to templates.
  const Resources limits = parse_resources(container["resources"]["limits"]);
  if (!requests.cpu) requests.cpu = limits.cpu;
  if (!requests.memory) requests.memory = limits.memory;
  for (const auto port : container["ports"].items()) {
    pod.ports.emplace_back(port["name"].string(), static_cast<uint16_t>(port["containerPort"].integer().value_or(0)));
  }
}

}  // namespace

Resources parse_resources(JsonView quantities) {
  return {quantity_of(quantities["cpu"]), quantity_of(quantities["memory"])};
}

Pod parse_pod(JsonView manifest) {
  const JsonView spec = manifest["spec"];
  const JsonView status = manifest["status"];
  Pod pod{.name = manifest["metadata"]["name"].string(),
          .uid = manifest["metadata"]["uid"].string(),
          .phase = parse_phase(status["phase"].text()),
          .terminating = !manifest["metadata"]["deletionTimestamp"].is_null(),
          .node = spec["nodeName"].string(),
          .ip = status["podIP"].string(),
          .on_node_network = spec["hostNetwork"].boolean().value_or(false),
          .started_at = parse_rfc3339(status["startTime"].text()),
          .pod_requests = parse_resources(spec["resources"]["requests"])};
  if (const auto seconds = spec["terminationGracePeriodSeconds"].integer())
    pod.grace = std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, INT32_MAX));
  for (const auto condition : status["conditions"].items()) {
    if (condition["type"].text() != "Ready") continue;
    pod.ready = condition["status"].text() == "True";
    pod.ready_changed_at = parse_rfc3339(condition["lastTransitionTime"].text()).value_or(WallTime());
  }
  for (const auto container : spec["containers"].items()) add_container(container, pod);
  for (const auto container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() == "Always") add_container(container, pod);
  }
  return pod;
}

}  // namespace spate
