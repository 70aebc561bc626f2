#pragma once

#include <string_view>

#include "base/time.h"

// What is ordinary in the life of a pod. The replicas of a workload and the pods of a Job are judged alike by it.
namespace spate {

// A pod that fits on no node is normal for this long, because a node autoscaler may be adding one.
inline constexpr Duration kLongestWaitForNode = 5min;
// A large image may take this long to pull. A volume that cannot be mounted looks the same in the pod's status.
inline constexpr Duration kLongestCreation = 10min;

// A container that a signal ends has this plus the signal's number as its exit code, as in a shell.
inline constexpr int kEndedBySignal = 128;

// Whether a pod or container with this reason ended because its node shut down, restarted or vanished, as spot nodes
// do. That is no fault of the worker's. The runtime and the kubelet say "unknown" of a container that they have lost.
inline bool is_node_loss(std::string_view reason) {
  return reason == "Terminated" || reason == "NodeShutdown" || reason == "DeletionByPodGC" || reason == "Unknown" ||
         reason == "ContainerStatusUnknown";
}

}  // namespace spate
