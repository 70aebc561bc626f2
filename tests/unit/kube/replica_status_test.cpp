// How pods, with statuses as a kubelet writes them, appear in an object's note as time passes.
#include "kube/targets/replica_status.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "engine/telemetry/health_text.h"
#include "spec/yaml/yaml.h"

namespace spate {
namespace {

// In `yaml`, @-30 is the time 30 s before the loop began.
Json pod_from(std::string yaml, const VirtualLoop& loop) {
  for (size_t begin = 0; (begin = yaml.find('@')) != std::string::npos;) {
    const size_t length = yaml.find_first_of(",}", begin) - begin;
    const auto offset = std::chrono::seconds(parse_integer(yaml.substr(begin + 1, length - 1)).value());
    yaml.replace(begin, length, quote(format_rfc3339(loop.wall() + offset)));
  }
  return parse_yaml(yaml).value();
}

std::string note_after(const std::string& metadata, const std::string& status, Duration wait) {
  VirtualLoop loop;
  ReplicaHealth replicas(loop, /*local=*/false, [] {});
  replicas.set_replicas(1);
  const std::string yaml = fmt::format(
      "{{metadata: {{name: p, creationTimestamp: @-60, {}}}, status: {{{}}},"
      " spec: {{initContainers: [{{name: proxy, restartPolicy: Always}}, {{name: init}}]}}}}",
      metadata, status);
  replicas.put("p", read_replica_status(pod_from(yaml, loop)));
  loop.advance(wait);
  return replicas.health() != nullptr ? describe(*replicas.health(), false) : "";
}

std::string ended(int code, std::string_view reason, int started, int finished) {
  return fmt::format("{{terminated: {{exitCode: {}, reason: {}, startedAt: @{}, finishedAt: @{}}}}}", code, reason,
                     started, finished);
}

std::string container(std::string_view state, std::string_view last = "{}", int restarts = 0,
                      std::string_view name = "worker") {
  return fmt::format("{}: [{{name: {}, restartCount: {}, state: {}, lastState: {}}}]",
                     name == "worker" ? "containerStatuses" : "initContainerStatuses", name, restarts, state, last);
}

constexpr const char* kRunning = "{running: {startedAt: @0}}";
constexpr const char* kBackingOff = "{waiting: {reason: CrashLoopBackOff}}";

TEST(ReplicaStatus, CrashesAndFailedStarts) {
  const std::string crash = ended(3, "Error", -12, -10);
  const std::string clean = ended(0, "Completed", -12, -10);
  const std::string unready = "conditions: [{type: Ready, status: 'False', reason: ContainersNotReady}], ";
  const std::string unscheduled = "conditions: [{type: PodScheduled, status: 'False', reason: ";
  const std::string creating = unready + container("{waiting: {reason: ContainerCreating}}");
  const std::string evicted = "phase: Failed, reason: Evicted, message: The node was low on memory.";
  const struct {
    std::string status;
    Duration wait;
    const char* note;
  } rows[] = {
      {container(kRunning), 1s, ""},
      {container(crash), 1s, "1 replica failing (exit code 3: Error)"},
      {container(kBackingOff, crash, 5), 1h, "1 replica failing (exit code 3: Error, after 5 restarts)"},
      {container(kRunning, crash, 1), 59s, "1 replica failing (exit code 3: Error, after 1 restart)"},
      {container(kRunning, crash, 1), 61s, "failed lately (exit code 3: Error, after 1 restart)"},
      {container(kRunning, crash, 1), 10min, ""},
      {container(kRunning, ended(137, "OOMKilled", -200, 0), 2), 6min,
       "1 replica failing (exit code 137: OOMKilled, after 2 restarts)"},
      {container(kRunning, clean, 1), 1s, ""},
      {container(clean, clean, 1), 1s, "1 replica failing (exit code 0: Completed, after 1 restart)"},
      {container(kRunning, clean, 2), 1s, "1 replica failing (exit code 0: Completed, after 2 restarts)"},
      {container(kRunning, ended(0, "Completed", -3600, 0), 9), 1s, ""},
      {container(kBackingOff, crash, 2, "init"), 1s, "1 replica failing (exit code 3: Error, after 2 restarts)"},
      {container(clean, crash, 2, "init"), 1s, ""},
      {container(kBackingOff, clean, 2, "proxy"), 1s, "1 replica failing (exit code 0: Completed, after 2 restarts)"},
      {container("{waiting: {reason: InvalidImageName, message: bad}}"), 1s,
       "1 replica cannot start (InvalidImageName: bad)"},
      {container("{waiting: {reason: CreateContainerConfigError}}", crash), 1s,
       "1 replica cannot start (CreateContainerConfigError)"},
      {unscheduled + "Unschedulable, message: full}]", 3min, "not ready (Unschedulable: full)"},
      {unscheduled + "Unschedulable, message: full}]", 5min, "1 replica cannot start (Unschedulable: full)"},
      {unscheduled + "SchedulingGated}]", 1h, "not ready (SchedulingGated)"},
      {creating, 8min, "not ready (ContainerCreating)"},
      {creating, 10min, "1 replica cannot start (ContainerCreating)"},
      {unready + container(kRunning), 1h, "not ready (ContainersNotReady)"},
      {container(kRunning, ended(255, "Unknown", -3600, 0), 1), 1s, ""},
      {container(kBackingOff, ended(255, "Unknown", -2, 0), 4), 1s,
       "1 replica failing (exit code 255: Unknown, after 4 restarts)"},
      {"conditions: [{type: Ready, status: 'False', reason: ContainersNotReady, lastTransitionTime: @-5}], " +
           container("{running: {startedAt: @-3600}}", ended(3, "Error", -3610, -3601), 1),
       1s, "not ready (ContainersNotReady)"},
      {evicted + ", conditions: [{lastTransitionTime: @0}]", 1s,
       "1 replica failing (Evicted: The node was low on memory)"},
      {evicted, 10min, ""},
      {"phase: Failed, reason: Terminated", 1s, "failed lately (Terminated)"},
      {"phase: Failed, " + container(crash), 10min, ""},
  };
  for (const auto& row : rows) EXPECT_EQ(note_after("", row.status, row.wait), row.note) << row.status;
}

TEST(ReplicaStatus, OnlyAKillAtTheEndOfTheGracePeriodIsCalledThat) {
  constexpr const char* kKilled = "1 killed when the grace period ended";
  const std::string removed = "deletionTimestamp: @0, deletionGracePeriodSeconds: 30";
  const std::string kill = ended(137, "Error", -60, 0);
  const std::string two = fmt::format("containerStatuses: [{{name: worker, state: {}}}, {{name: logs, state: {}}}]",
                                      ended(0, "Completed", -60, -20), kill);
  const struct {
    std::string metadata;
    std::string status;
    const char* note;
  } rows[] = {
      {removed, container(kRunning), "1 draining"},
      {removed, container(kBackingOff, ended(3, "Error", -50, -40)), ""},
      {removed, "phase: Failed, " + container(kill), kKilled},
      {removed, container(ended(137, "Error", -60, -2)), kKilled},
      {removed, container(ended(137, "Error", -60, -20)), ""},
      {removed, "phase: Failed, " + container(ended(143, "Error", -60, 0)), ""},
      {removed, container(ended(137, "OOMKilled", -60, 0)), "failed lately (exit code 137: OOMKilled)"},
      {removed, container("{terminated: {exitCode: 137, reason: ContainerStatusUnknown}}"), ""},
      {removed, container(kill, "{}", 0, "proxy"), ""},
      {removed, container(kRunning, "{}", 0, "proxy"), ""},
      {removed, two, kKilled},
      {removed + ", annotations: {kubectl.kubernetes.io/default-container: worker}", two, ""},
      {"deletionTimestamp: @0, deletionGracePeriodSeconds: 0", container(kill), ""},
  };
  for (const auto& row : rows) EXPECT_EQ(note_after(row.metadata, row.status, 1s), row.note) << row.status;
  EXPECT_EQ(note_after(removed, container(kRunning), 11min), "") << "a pod on a node that is gone";
}

TEST(ReplicaStatus, PodsOfOtherOwnersAreLeftOut) {
  const struct {
    ObjectKey workload;
    const char* owner;
    bool belongs;
  } rows[] = {
      {{"apps/v1", "Deployment", "n", "app"}, "kind: ReplicaSet, name: app-5d4f", true},
      {{"apps/v1", "Deployment", "n", "app"}, "kind: ReplicaSet, name: app-canary-5d4f", false},
      {{"apps/v1", "Deployment", "n", "app"}, "kind: Job, name: app-1", false},
      {{"apps/v1", "StatefulSet", "n", "app"}, "kind: StatefulSet, name: app", true},
      {{"x/v1", "Rollout", "n", "app"}, "kind: ReplicaSet, name: any", true},
      {{"x/v1", "Rollout", "n", "app"}, "kind: Job, name: any", false},
  };
  for (const auto& row : rows) {
    const auto pod = parse_yaml(fmt::format("metadata: {{ownerReferences: [{{controller: true, {}}}]}}", row.owner));
    EXPECT_EQ(is_replica_of(pod.value(), row.workload), row.belongs) << row.owner;
  }
}

}  // namespace
}  // namespace spate
