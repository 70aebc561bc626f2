#include "kube/targets/replica_status.h"

#include <algorithm>
#include <tuple>

#include "base/quantity.h"
#include "engine/ports/pod_lifecycle.h"
#include "engine/telemetry/health_text.h"
#include "kube/cache/pod_status.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;
using Role = ContainerStatus::Role;
using Containers = std::vector<ContainerStatus>;

constexpr WallTime kAlways = ReplicaStatus::kAlways;
// The kubelet restarts a container without delay once it has run for this long.
constexpr Duration kEndsBackoff = 10min;

WallTime created_at(JsonView pod) { return time_of_stamp(pod["metadata"]["creationTimestamp"]); }

WorkerFailure failure_of(Kind kind, const ContainerStatus& container, const ContainerExit& exit) {
  return {.kind = kind,
          .container = std::string(container.name),
          .exit_code = exit.code,
          .reason = std::string(exit.reason),
          .message = abridge(exit.message),
          .restarts = container.restarts,
          .at = exit.finished};
}

// The last deletion of a pod, by the kubelet or by force, sets the grace period to 0 and moves `deletionTimestamp`. The
// kubelet writes the containers' exits before that, so nothing is concluded from such a pod.
ReplicaStatus read_terminating(JsonView pod, const Containers& containers) {
  const JsonView metadata = pod["metadata"];
  const Duration grace = std::chrono::seconds(to_count(metadata["deletionGracePeriodSeconds"].number().value_or(0)));
  if (grace == 0s) return {};
  const WallTime grace_ends_at = time_of_stamp(metadata["deletionTimestamp"]);
  const auto worker = metadata["annotations"]["kubectl.kubernetes.io/default-container"].text();
  const bool names_worker = std::ranges::count(containers, worker, &ContainerStatus::name) > 0;
  ReplicaStatus status;
  for (const ContainerStatus& container : containers) {
    if (container.role != Role::regular || (names_worker && container.name != worker)) continue;
    if (container.running_since) status.grace_ends_at = grace_ends_at;
    if (!container.exit || container.exit->finished < grace_ends_at - grace) continue;
    if (container.exit->is_kill_at(grace_ends_at)) {
      status.failure = failure_of(Kind::killed, container, *container.exit);
    } else if (!status.failure && container.exit->reason == "OOMKilled") {
      status.failure = failure_of(Kind::exited, container, *container.exit);
    }
  }
  return status;
}

// A pod that the kubelet has evicted or refused. It stays beside its replacement until it is garbage collected.
ReplicaStatus read_ended(JsonView pod) {
  const JsonView status = pod["status"];
  WallTime at = created_at(pod);
  for (const auto condition : status["conditions"].items())
    at = std::max(at, time_of_stamp(condition["lastTransitionTime"]));
  const auto reason = status["reason"].text();
  return {
      .failure = WorkerFailure{.reason = std::string(reason), .message = abridge(status["message"].text()), .at = at},
      .failing_until = is_node_loss(reason) ? WallTime() : at + recovery_time(at - created_at(pod))};
}

bool is_crash(const ContainerStatus& container, const ContainerExit& exit) {
  const bool backs_off = container.waiting_reason == "CrashLoopBackOff";
  if (exit.code != 0) return backs_off || !is_node_loss(exit.reason);
  if (container.role == Role::init) return false;
  // A worker may end cleanly now and then, to free its memory. If it keeps doing so, the kubelet delays its restarts.
  const bool is_repeated = backs_off || container.restarts >= 2 || (container.exit && container.restarts == 1);
  return is_repeated && exit.finished - exit.started < kEndsBackoff;
}

ReplicaStatus read_container(JsonView pod, const ContainerStatus& container) {
  if (container.cannot_start()) {
    return {.failure = WorkerFailure{.kind = Kind::cannot_start,
                                     .container = std::string(container.name),
                                     .reason = std::string(container.waiting_reason),
                                     .message = abridge(container.waiting_message),
                                     .restarts = container.restarts,
                                     .at = created_at(pod)},
            .failing_until = kAlways};
  }
  const auto& exit = container.exit ? container.exit : container.last_exit;
  if (!exit || !is_crash(container, *exit)) return {};
  const Duration recovery = recovery_time(exit->finished - exit->started);
  const bool stays_ended = pod["status"]["phase"].text() == "Failed";
  return {.failure = failure_of(Kind::exited, container, *exit),
          .failing_until = container.running_since ? *container.running_since + recovery
                           : stays_ended           ? exit->finished + recovery
                                                   : kAlways};
}

// Why a pod is not ready, if none of its containers is failing.
ReplicaStatus read_unready(JsonView pod, const Containers& containers) {
  const auto waiting = [&](std::string_view reason, JsonView message, std::optional<Duration> patience) {
    return ReplicaStatus{.failure = WorkerFailure{.kind = Kind::cannot_start,
                                                  .reason = std::string(reason),
                                                  .message = abridge(message.text()),
                                                  .at = created_at(pod)},
                         .failing_from = patience ? created_at(pod) + *patience : kAlways,
                         .failing_until = kAlways};
  };
  if (const JsonView held = condition_of(pod, "PodScheduled", "False"); !held.is_null()) {
    // A pod with a scheduling gate waits on purpose, as in a queue of Kueue's.
    const auto reason = held["reason"].text("Unschedulable");
    return waiting(reason, held["message"],
                   reason == "SchedulingGated" ? std::nullopt : std::optional(kLongestWaitForNode));
  }
  const JsonView unready = condition_of(pod, "Ready", "False");
  if (unready.is_null()) return {};
  const auto has_run = [](const ContainerStatus& each) { return each.running_since || each.exit || each.last_exit; };
  if (!containers.empty() && std::ranges::none_of(containers, has_run)) {
    ReplicaStatus status = waiting(containers.front().waiting_reason, {}, kLongestCreation);
    status.failing_from = std::max(status.failing_from, time_of_stamp(pod["status"]["startTime"]) + kLongestCreation);
    return status;
  }
  // A worker that fails its readiness probe may still be working.
  return waiting(unready["reason"].text("NotReady"), unready["message"], std::nullopt);
}

ReplicaStatus read_status(JsonView pod) {
  const auto phase = pod["status"]["phase"].text();
  const Containers containers = read_containers(pod);
  if (!pod["metadata"]["deletionTimestamp"].is_null()) return read_terminating(pod, containers);
  if (phase == "Succeeded") return {};
  if (phase == "Failed" && pod["status"]["reason"].is_string()) return read_ended(pod);
  ReplicaStatus worst;
  for (const ContainerStatus& container : containers) {
    ReplicaStatus status = read_container(pod, container);
    if (status.failure && (!worst.failure || std::tie(status.failing_until, status.failure->at) >
                                                 std::tie(worst.failing_until, worst.failure->at)))
      worst = std::move(status);
  }
  // A crash from which the pod had recovered does not explain why it has ceased to be ready since.
  const WallTime unready_since = time_of_stamp(condition_of(pod, "Ready", "False")["lastTransitionTime"]);
  const bool is_explained = worst.failure && worst.failing_until >= unready_since;
  return is_explained || phase == "Failed" ? worst : read_unready(pod, containers);
}

}  // namespace

ReplicaStatus read_replica_status(JsonView pod) {
  ReplicaStatus status = read_status(pod);
  status.name = pod["metadata"]["name"].string();
  if (status.failure) status.failure->worker = status.name;
  return status;
}

bool is_replica_of(JsonView pod, const ObjectKey& workload) {
  // A ReplicaSet is named after its Deployment, with a hash at the end for which a long name is cut short.
  constexpr size_t kNeverCut = 200;
  const auto owners = pod["metadata"]["ownerReferences"].items();
  const auto owner =
      std::ranges::find_if(owners, [](JsonView each) { return each["controller"].boolean().value_or(false); });
  if (owner == owners.end()) return true;
  const auto kind = (*owner)["kind"].text();
  const auto name = (*owner)["name"].text();
  if (workload.api_version != "apps/v1" && workload.api_version != "v1") return kind != "Job";
  if (workload.kind != "Deployment") return kind == workload.kind && name == workload.name;
  return kind == "ReplicaSet" &&
         name.substr(0, std::min(name.rfind('-'), kNeverCut)) == std::string_view(workload.name).substr(0, kNeverCut);
}

}  // namespace spate
