// Finds what would keep a `connections` trigger from waking its target, or would make it lose connections.

#include "validate/gateway_rules.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

constexpr std::string_view kServiceName = "serviceName";

bool is_tcp(JsonView port) { return port["protocol"].text("TCP") == "TCP"; }

void check_ports(JsonView service, const TriggerSpec& trigger, Problems& problems) {
  const std::string name = quote(metadata_value(trigger, kServiceName));
  std::vector<std::string> known;
  for (const JsonView port : service["spec"]["ports"].items()) {
    if (!is_tcp(port)) continue;
    if (!port["name"].text().empty()) known.push_back(port["name"].string());
    known.push_back(port["port"].string(port["port"].dump()));
  }
  if (known.empty()) {
    return problems.error(routed_service_field(trigger), fmt::format("Service {} has no TCP port", name),
                          "add one; the gateway carries only TCP");
  }
  for (const std::string& wanted : split(metadata_value(trigger, "ports"), ',')) {
    if (std::ranges::count(known, wanted) > 0) continue;
    problems.error(metadata_field(trigger, "ports"), fmt::format("Service {} has no TCP port {}", name, quote(wanted)),
                   "give the name or the `port` of a port, not its `targetPort`: " + printable(join(known, ", ")));
  }
}

// A workload's controller adds these labels to each pod, so the template does not have them.
bool is_added_to_pods(std::string_view label) {
  return label.ends_with("pod-template-hash") || label == "controller-revision-hash" ||
         label == "statefulset.kubernetes.io/pod-name" || label == "apps.kubernetes.io/pod-index";
}

// This is only a warning, because a target may be meant to follow the traffic of the pods in front of it.
void check_selector(JsonView service, JsonView workload, const ObjectKey& target, const TriggerSpec& trigger,
                    Problems& problems) {
  const JsonView pod_template = workload["spec"]["template"];
  if (pod_template.is_null()) return;
  for (const auto& [label, value] : service["spec"]["selector"].members()) {
    if (is_added_to_pods(label) || pod_template["metadata"]["labels"][label] == value) continue;
    return problems.warning(
        routed_service_field(trigger),
        fmt::format("Service {} selects the label {}, which the pods of {} lack, so no connection would reach them",
                    quote(metadata_value(trigger, kServiceName)),
                    quote(fmt::format("{}={}", label, value.string(value.dump()))), target.text()),
        "correct the Service's selector or the template's labels, or name another Service");
  }
}

// Whether the workload is meant for a cluster, and no container delays its shutdown. `spate run` needs a command, so a
// container that has one may never run on a cluster.
bool lacks_pre_stop_hook(JsonView workload) {
  const std::vector<JsonView> containers = workload["spec"]["template"]["spec"]["containers"].items();
  return std::ranges::any_of(containers, [](JsonView container) { return container["command"].is_null(); }) &&
         std::ranges::all_of(containers,
                             [](JsonView container) { return container["lifecycle"]["preStop"].is_null(); });
}

}  // namespace

std::string routed_service(const SourceCatalog& catalog, const TriggerSpec& trigger) {
  return traits_of(catalog, trigger.type).reads == TriggerTraits::Reads::gateway
             ? std::string(metadata_value(trigger, kServiceName))
             : "";
}

std::string routed_service_field(const TriggerSpec& trigger) { return metadata_field(trigger, kServiceName); }

Problem service_taken_problem(const TriggerSpec& trigger, std::string_view other) {
  return {routed_service_field(trigger),
          fmt::format("Service {} already wakes the target of {}", quote(metadata_value(trigger, kServiceName)), other),
          "give this target a Service of its own, or let it follow the other with a kubernetes-workload trigger"};
}

std::optional<Problem> why_unroutable(JsonView service) {
  const JsonView spec = service["spec"];
  if (spec["type"].text() == "ExternalName") {
    return Problem{.cause = "is of type ExternalName, so it has no endpoints",
                   .fix = "name the Service that selects the target's pods"};
  }
  if (spec["clusterIP"].text(spec["clusterIPs"].at(0).text()) == "None") {
    return Problem{.cause = "is headless, so its clients connect straight to pods",
                   .fix = "name a Service that has a cluster IP"};
  }
  if (spec["internalTrafficPolicy"].text() == "Local") {
    return Problem{.cause = "has internalTrafficPolicy: Local, so most nodes could not reach the gateway",
                   .fix = "set it to Cluster"};
  }
  return std::nullopt;
}

void check_routed_service(JsonView service, const TriggerSpec& trigger, Problems& problems) {
  if (const auto problem = why_unroutable(service)) {
    problems.error(routed_service_field(trigger),
                   fmt::format("Service {} {}", quote(metadata_value(trigger, kServiceName)), problem->cause),
                   problem->fix);
  }
  // An ExternalName Service usually has no ports, and an error about them would mislead.
  if (service["spec"]["type"].text() != "ExternalName") check_ports(service, trigger, problems);
}

GatewayRules::GatewayRules(const std::vector<Manifest>& manifests, const SourceCatalog& catalog, bool for_cluster)
    : catalog_(catalog), for_cluster_(for_cluster) {
  for (const Manifest& manifest : manifests) objects_.emplace(manifest.key, &manifest);
}

JsonView GatewayRules::find(const ObjectKey& key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? JsonView() : found->second->json.view();
}

void GatewayRules::check(const Manifest& manifest, const TriggerUse& use, Problems& problems) {
  std::map<std::string, size_t> first_triggers;  // By Service.
  for (const TriggerSpec& trigger : use.triggers) {
    const ObjectKey key{"v1", "Service", manifest.key.ns, routed_service(catalog_, trigger)};
    if (key.name.empty()) continue;
    if (manifest.key.kind == "ScaledJob") {
      problems.error(trigger.field() + ".type", trigger.type + " does not apply to a ScaledJob",
                     "run the server as a Deployment, and scale that with a ScaledObject");
      continue;
    }
    if (const size_t first = first_triggers.emplace(key.name, trigger.index).first->second; first != trigger.index) {
      problems.error(routed_service_field(trigger),
                     fmt::format("Service {} is already named by {}", quote(key.name), trigger_field(first)),
                     "keep one of the two triggers, and list all the ports in its `ports`");
      continue;
    }
    if (const Manifest& first = *first_users_.emplace(key, &manifest).first->second; first.key != manifest.key)
      problems.add(service_taken_problem(trigger, first.key.text()));
    const JsonView service = find(key);
    if (!service.is_null()) {
      for_cluster_ ? check_routed_service(service, trigger, problems) : check_ports(service, trigger, problems);
      check_selector(service, find(use.owner.target), use.owner.target, trigger, problems);
    }
    // Without a selector the gateway is the only way to the pods, so it sees every connection.
    const bool can_be_bypassed = service.is_null() || !service["spec"]["selector"].members().empty();
    if (for_cluster_ && can_be_bypassed && use.rests_at_zero) check_way_down(use, trigger, problems);
  }
}

// Warns if the connections that go straight to the pods could be lost when the target is scaled to zero.
void GatewayRules::check_way_down(const TriggerUse& use, const TriggerSpec& trigger, Problems& problems) const {
  const bool sees_traffic = std::ranges::any_of(
      use.triggers, [&](const TriggerSpec& other) { return traits_of(catalog_, other.type).measures_traffic(); });
  if (equal_ignoring_case(metadata_value(trigger, "mode"), "wake") && !sees_traffic) {
    problems.warning(metadata_field(trigger, "mode"),
                     "is wake, but no other trigger measures traffic, so a busy target could be scaled to zero",
                     "remove it, or add a trigger such as pod-metrics");
  }
  if (lacks_pre_stop_hook(find(use.owner.target))) {
    problems.warning(trigger.field(),
                     fmt::format("{} has no preStop hook, so a pod that is being removed may refuse a connection",
                                 use.owner.target.text()),
                     "add lifecycle.preStop.sleep.seconds: 5 to its container, unless that serves on after SIGTERM");
  }
}

}  // namespace spate
