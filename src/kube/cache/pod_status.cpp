#include "kube/cache/pod_status.h"

#include <csignal>

#include "base/quantity.h"
#include "engine/ports/pod_lifecycle.h"
#include "kube/client/resource.h"

namespace spate {
namespace {

// Times are cut to whole seconds, and a node's clock differs a little from the API server's.
constexpr Duration kKillTolerance = 2s;

std::optional<ContainerExit> read_exit(JsonView state) {
  const JsonView end = state["terminated"];
  if (!end.is_object()) return std::nullopt;
  return ContainerExit{.code = static_cast<int>(end["exitCode"].integer().value_or(0)),
                       .reason = end["reason"].text(),
                       .message = end["message"].text(),
                       .id = end["containerID"].text(),
                       .started = time_of_stamp(end["startedAt"]),
                       .finished = time_of_stamp(end["finishedAt"])};
}

ContainerStatus read_container(JsonView status, ContainerStatus::Role role) {
  const JsonView state = status["state"];
  const JsonView running = state["running"];
  return {.name = status["name"].text(),
          .role = role,
          .restarts = to_count(status["restartCount"].number().value_or(0)),
          .running_since = running.is_object() ? std::optional(time_of_stamp(running["startedAt"])) : std::nullopt,
          .exit = read_exit(state),
          .last_exit = read_exit(status["lastState"]),
          .waiting_reason = state["waiting"]["reason"].text(),
          .waiting_message = state["waiting"]["message"].text()};
}

}  // namespace

// The kubelet has no reason of its own for such a kill: it reports exit code 137 and "Error". It also makes up a 137
// for a container that it has lost, which then has no time.
bool ContainerExit::is_kill_at(WallTime grace_ends_at) const {
  return code == kEndedBySignal + SIGKILL && reason != "OOMKilled" && finished >= grace_ends_at - kKillTolerance;
}

bool ContainerStatus::cannot_start() const {
  return !waiting_reason.empty() && waiting_reason != "ContainerCreating" && waiting_reason != "PodInitializing" &&
         waiting_reason != "CrashLoopBackOff";
}

std::vector<ContainerStatus> read_containers(JsonView pod) {
  using Role = ContainerStatus::Role;
  std::vector<ContainerStatus> containers;
  for (const auto status : pod["status"]["initContainerStatuses"].items()) {
    const JsonView declared = find_by(pod["spec"]["initContainers"], "name", status["name"].text());
    containers.push_back(
        read_container(status, declared["restartPolicy"].text() == "Always" ? Role::sidecar : Role::init));
  }
  for (const auto status : pod["status"]["containerStatuses"].items())
    containers.push_back(read_container(status, Role::regular));
  return containers;
}

JsonView condition_of(JsonView object, std::string_view type, std::string_view status) {
  const JsonView found = find_by(object["status"]["conditions"], "type", type);
  return found["status"].text() == status ? found : JsonView();
}

WallTime time_of_stamp(JsonView stamp) { return parse_rfc3339(stamp.text()).value_or(WallTime()); }

}  // namespace spate
