#include "faults/referee/outcome.h"

#include "faults/hpa_controller.h"

namespace spate::faults {
namespace {

bool has_condition(JsonView status, std::string_view type) {
  return std::ranges::any_of(status["conditions"].items(), [&](JsonView condition) {
    return condition["type"].text() == type && condition["status"].text() == "True";
  });
}

bool fits(const App& app, int replicas, int maximum) {
  if (app.has_wait_target()) return app.metric(replicas) == 0 && replicas == app.min;
  if (app.queue.length == 0 && app.min == 0) return replicas == 0;
  if (replicas == 0) return false;
  const double ratio = app.metric(replicas) / (app.target() * (app.by_value ? 1 : replicas));
  int asked = proposal_for(ratio, replicas, replicas);
  if (app.uses_cpu)
    asked = std::max(asked, proposal_for(1.0 * app.cpu_utilization(replicas) / kCpuTarget, replicas, replicas));
  return replicas == std::clamp(asked, std::max(app.min, 1), maximum);
}

std::string unsettled_target(Cluster& cluster, const App& app) {
  const int replicas = cluster.replicas(app);
  const auto maximum = cluster.object(app)["spec"]["maxReplicaCount"].integer().value();
  if (!fits(app, replicas, static_cast<int>(maximum)) || cluster.running_pods(app) != replicas)
    return fmt::format("{} has {} replicas for {} items", app.name, replicas, app.queue.length);
  if (!app.through_hpa) return {};
  const JsonView hpa = cluster.server.find("horizontalpodautoscalers", app.hpa_name());
  const JsonView spec = hpa["spec"];
  if (spec["minReplicas"].integer() != std::max(app.min, 1) || spec["maxReplicas"].integer() != maximum ||
      spec["behavior"].dump().contains("Disabled"))
    return fmt::format("the HPA of {} has the spec {}", app.name, spec.dump());
  return {};
}

}  // namespace

std::string unsettled(Cluster& cluster) {
  for (const App& app : cluster.apps) {
    if (app.runs_jobs && app.queue.length > 0) return fmt::format("{} items get no Job", app.queue.length);
    if (std::string wrong = app.runs_jobs ? "" : unsettled_target(cluster, app); !wrong.empty()) return wrong;
    const JsonView status = cluster.object(app)["status"];
    if (!has_condition(status, "Ready") || has_condition(status, "Fallback") || has_condition(status, "Paused") ||
        has_condition(status, "Active") != (app.queue.length > 0))
      return fmt::format("{} has {} items and the status {}", app.name, app.queue.length, status.dump());
  }
  if (!cluster.unfinished_jobs().empty()) return "Jobs keep being made";
  for (const auto& [name, schedule] : cluster.server.collection("schedules").objects) {
    const JsonView status = (*schedule)["status"];
    const auto result = status["lastFiring"]["result"].text();
    if (result != "Started" && result != "Missed") return fmt::format("{} has the status {}", name, status.dump());
  }
  return {};
}

}  // namespace spate::faults
