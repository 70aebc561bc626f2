#include "local/services/service_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "local/files/edit_safety.h"
#include "sources/types/catalog.h"

namespace spate {
namespace {

// Each of these is one line, so a problem's line tells which object has it.
std::string deployment(std::string_view container = "", std::string_view name = "shop") {
  return fmt::format(
      "--- {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {0}}}, spec: {{template: {{metadata: {{labels: "
      "{{app: {0}}}}}, spec: {{containers: [{{name: a, command: [sleep, '9'], {1}}}]}}}}}}}}\n",
      name, container);
}

std::string service(std::string_view ports, std::string_view more = "selector: {app: shop}",
                    std::string_view name = "shop") {
  return fmt::format("--- {{apiVersion: v1, kind: Service, metadata: {{name: {}}}, spec: {{ports: [{}], {}}}}}\n", name,
                     ports, more);
}

std::string scaler(std::string_view triggers) {
  return fmt::format(
      "--- {{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {{name: shop}}, spec: {{scaleTargetRef: "
      "{{name: shop}}, triggers: [{}]}}}}\n",
      triggers);
}

const std::string kWakes = "{type: connections, metadata: {serviceName: shop}}";
const std::string kScrapes = "{type: pod-metrics, metadata: {metric: load, targetValue: '1'}}";
const std::string kScrapesMetrics = "{type: pod-metrics, metadata: {metric: load, targetValue: '1', port: metrics}}";
const std::string kTwoPorts = "ports: [{name: metrics, containerPort: 9090}, {name: http, containerPort: 8080}]";
const std::string kSetsPort = "env: [{name: PORT, value: '8080'}]";

std::vector<LoadedFile> files_of(const std::string& text) {
  return {{"app.yaml", std::make_shared<const ManifestFile>(parse_manifests("app.yaml", text)), true}};
}

DesiredState state_of(const std::string& text, const DesiredState& before = {}) {
  unsetenv("PORT");
  return next_desired_state(before, files_of(text), source_catalog());
}

// The ports that are served, the variables of the workload `shop`, and the problems. A `?` marks a port that the first
// replica keeps.
std::string summary_of(const DesiredState& desired) {
  std::vector<std::string> words;
  for (const auto& [key, planned] : desired.services) {
    for (const PlannedPort& port : planned.ports) {
      if (port.obstacle.empty()) words.push_back(fmt::format("{}:{}", key.name, port.number));
    }
  }
  for (const ContainerPlan& container :
       desired.workloads.at({"apps/v1", "Deployment", "default", "shop"}).pod.containers) {
    for (const auto& [name, number] : container.ports.variables)
      words.push_back(fmt::format("{}={}{}", name, number, container.ports.kept_if_free.contains(number) ? "?" : ""));
    if (container.ports.scraped) words.push_back(fmt::format("scraped={}", *container.ports.scraped));
  }
  for (const FileProblem& found : desired.problems) {
    words.push_back(fmt::format("{}:{}:{}", found.problem.severity == Severity::error ? "error" : "warning", found.line,
                                found.problem.field));
  }
  return join(words, " ");
}

TEST(ServicePlan, ServesThePortsThatNoWorkerNeedsAndThoseThatATriggerNames) {
  const std::string to_8080 = "{port: 80, targetPort: 8080}";
  const std::string to_http = "{port: 80, targetPort: http}";
  const struct {
    const char* name;
    std::string files;
    const char* want;
  } rows[] = {
      {"no Service", deployment(kTwoPorts), ""},
      {"one number", deployment() + service("{port: 8080}"), "shop:8080 PORT=8080 PORT_8080=8080"},
      {"the first replica keeps its port", deployment() + service(to_8080), "shop:80 PORT=8080? PORT_8080=8080?"},
      {"unless another workload may want it", deployment() + service(to_8080) + deployment(kTwoPorts, "other"),
       "shop:80 PORT=8080 PORT_8080=8080"},
      {"PORT is set", deployment(kSetsPort) + service(to_8080), "shop:80"},
      {"PORT is set to the Service's", deployment(kSetsPort) + service("{port: 8080}"), "warning:2:spec.ports[0].port"},
      {"a trigger overrides PORT", deployment(kSetsPort) + service("{port: 8080}") + scaler(kWakes),
       "shop:8080 PORT=8080 PORT_8080=8080"},
      {"another workload declares the port", deployment() + service("{port: 9090}") + deployment(kTwoPorts, "other"),
       "warning:2:spec.ports[0].port"},
      {"the workload declares it for another use", deployment(kTwoPorts) + service("{port: 9090, targetPort: http}"),
       "warning:2:spec.ports[0].port"},
      {"PORT does not stand for a second port", deployment(kTwoPorts) + service("{port: 9090}"),
       "shop:9090 PORT_METRICS=9090"},
      {"a trigger's Service wins a shared port",
       deployment() + service(to_8080, "selector: {app: shop}", "early") + service(to_8080) + scaler(kWakes),
       "shop:80 PORT=8080 PORT_8080=8080 warning:2:spec.ports[0].port"},
      {"only scraped", deployment(kTwoPorts) + scaler(kScrapes), "PORT=0 scraped=0"},
      {"PORT stays the scraped port", deployment(kTwoPorts) + service(to_http) + scaler(kScrapesMetrics),
       "shop:80 PORT=9090 PORT_HTTP=8080? scraped=9090"},
      {"but not beside connections", deployment(kTwoPorts) + service(to_http) + scaler(kWakes + ", " + kScrapesMetrics),
       "shop:80 PORT=8080 PORT_HTTP=8080 PORT_METRICS=9090 scraped=9090"},
      {"where PORT is scraped by default", deployment(kTwoPorts) + service(to_http) + scaler(kWakes + ", " + kScrapes),
       "shop:80 PORT=8080 PORT_HTTP=8080 scraped=8080"},
      {"no selector", deployment() + service(to_8080, ""), ""},
      {"no selector, but a trigger", deployment() + service(to_8080, "") + scaler(kWakes),
       "shop:80 PORT=8080 PORT_8080=8080"},
      {"a selector that matches nothing", deployment() + service(to_8080, "selector: {app: shp}"),
       "warning:2:spec.selector"},
      {"an unknown targetPort", deployment() + service(to_http), "warning:2:spec.ports[0].targetPort"},
      {"the port of a container that is not run", deployment("}, {name: b, " + kTwoPorts) + service(to_http),
       "warning:1:spec.template.spec.containers[1] warning:2:spec.ports[0].targetPort"},
      {"headless", deployment() + service(to_8080, "selector: {app: shop}, clusterIP: None"), ""},
      {"headless with a trigger", deployment() + service(to_8080, "clusterIP: None") + scaler(kWakes),
       "warning:2:spec.clusterIP"},
      {"ExternalName with a trigger", deployment() + service(to_8080, "type: ExternalName") + scaler(kWakes),
       "warning:2:spec.type"},
      {"UDP", deployment() + service("{port: 53, protocol: UDP}"), "warning:2:spec.ports[0].protocol"},
      {"no number", deployment() + service("{port: 65536}"), "warning:2:spec.ports[0].port"},
      {"no number, with a trigger", deployment() + service("{port: 65536}") + scaler(kWakes),
       "error:2:spec.ports[0].port warning:3:spec.triggers[0].metadata.serviceName"},
  };
  for (const auto& row : rows) EXPECT_EQ(summary_of(state_of(row.files)), row.want) << row.name;
}

TEST(ServicePlan, APortStaysWithTheServiceThatHadIt) {
  const std::string files = deployment() + service("{port: 8080}");
  const std::string rival = service("{port: 8080}", "selector: {app: shop}", "early");
  EXPECT_THAT(summary_of(state_of(files + rival, state_of(files))), testing::StartsWith("shop:8080 PORT"));
}

TEST(ServicePlan, AnEditWaitsIfItCouldRestartReplicasOrCloseAPort) {
  const std::string served = deployment() + service("{port: 80, targetPort: 8080}");
  const struct {
    std::string from;
    std::string to;
    const char* waits_for;
  } rows[] = {
      {deployment(), served, "Deployment"},
      {deployment(), deployment() + scaler(kScrapes), "ScaledObject"},
      {deployment(kSetsPort), deployment(kSetsPort) + service("{port: 80, targetPort: 8080}"), ""},
      {served, replace_all(served, "port: 80,", "port: 81,"), "Service"},
      {served, served + service("{port: 81, targetPort: 8080}", "selector: {app: shop}", "second"), ""},
      {"", served + scaler(kWakes), ""},
  };
  for (const auto& row : rows) {
    const DesiredState before = state_of(row.from);
    EXPECT_EQ(find_risky_edit(before, state_of(row.to, before), files_of(row.to)).value_or(ObjectKey()).kind,
              row.waits_for)
        << row.to;
  }
}

}  // namespace
}  // namespace spate
