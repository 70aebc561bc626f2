#include "observe/health_advice.h"

#include <algorithm>

#include "engine/telemetry/health_text.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;

// What to change, for the reasons that point to one thing.
std::string_view fix_for(const WorkerFailure& failure, bool of_jobs) {
  const std::string& reason = failure.reason;
  if (reason == "OOMKilled") return "Raise the container's resources.limits.memory, or give it less to hold at once.";
  if (reason == "Evicted") return "Raise the container's request and limit for the resource that ran out.";
  if (reason == "DeadlineExceeded") return "Raise activeDeadlineSeconds if the work needs longer.";
  if (reason.contains("Image")) return "Check the image's name and tag, and the pod's imagePullSecrets.";
  if (reason == "CreateContainerConfigError") return "Create what the message names, or correct the pod template.";
  if (reason == "StartError" || reason == "RunContainerError") return "Check the container's command.";
  if (reason == "Unschedulable")
    return "Unless a node is about to be added, lower the pod's requests or loosen its choice of nodes.";
  if (reason == "FailedCreate") return "Raise the quota, or change the pod template so that the cluster admits it.";
  if (failure.exit_code == 0 && !of_jobs)
    return "A replica must keep running. For a command that ends when its work is done, use a ScaledJob.";
  return {};
}

// Where to learn more. Empty if there is nothing left to look at.
std::string where_to_look(const Snapshot& snapshot, const WorkerFailure& failure) {
  const bool has_output = failure.kind == Kind::exited && failure.exit_code;
  if (failure.worker.empty()) return {};
  if (snapshot.health->local)
    return has_output ? fmt::format("See what {} printed, in the output of `spate run`.", failure.worker) : "";
  const bool of_jobs = snapshot.job != nullptr;
  if (!of_jobs && snapshot.replicas == 0 && has_output) return "The pods are gone, and their logs with them.";
  const std::string worker = fmt::format("-n {} {}/{}", snapshot.meta.ns, of_jobs ? "job" : "pod", failure.worker);
  if (!has_output) return fmt::format("Its events say more: `kubectl describe {}`.", worker);
  return fmt::format("See what it printed: `kubectl logs {}{}{}`.", worker,
                     failure.container.empty() ? "" : " -c " + failure.container, of_jobs ? "" : " --previous");
}

}  // namespace

std::vector<std::string> advise_on_health(const Snapshot& snapshot) {
  const WorkerHealth& health = *snapshot.health;
  std::vector<std::string> advice;
  const WorkerFailure* failure = main_failure(health);
  if (failure != nullptr && (health.failing > 0 || failure->kind == Kind::cannot_start))
    advice = {std::string(fix_for(*failure, snapshot.job != nullptr)), where_to_look(snapshot, *failure)};
  if (health.killed > 0) {
    advice.emplace_back(
        "A killed worker may have lost its work. Have it finish and exit on SIGTERM, and raise "
        "terminationGracePeriodSeconds in the pod template to cover its longest item.");
  }
  std::erase(advice, "");
  return advice;
}

}  // namespace spate
