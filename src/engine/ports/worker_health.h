#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace spate {

// One way in which a pod, a Job or a local process has gone wrong.
struct WorkerFailure {
  enum class Kind : uint8_t {
    exited,        // It ended with an error, or ended although it should run on.
    cannot_start,  // Its image, a volume or a node is missing, or the cluster refuses the pod.
    killed,        // It was removed, and was still running when its grace period ended.
  };

  Kind kind = Kind::exited;
  std::string worker;  // The name of the pod, Job or process. Empty if no pod was made.
  std::string container;
  std::optional<int> exit_code;
  std::string reason;  // As Kubernetes writes it: "OOMKilled", "ImagePullBackOff".
  std::string message;
  int restarts = 0;
  WallTime at;

  bool operator==(const WorkerFailure&) const = default;
};

// What is wrong with an object's workers, and which of them are still finishing their work. It is shown to users, and
// never affects scaling.
struct WorkerHealth {
  // A failure that is over is still shown for this long, so that somebody who looks a little later sees it.
  static constexpr Duration kRemembered = 10min;
  static constexpr size_t kMostListed = 5;

  // The replicas that crash or cannot start. For a ScaledJob, the Jobs that have failed lately or cannot start.
  int failing = 0;
  int succeeded = 0;                      // The Jobs that have succeeded in that same time.
  int draining = 0;                       // The workers that have been removed, and are still running.
  int killed = 0;                         // The workers that were lately killed at the end of their grace period.
  std::optional<WallTime> grace_ends_at;  // Of the draining worker that may run the longest.
  std::vector<WorkerFailure> failures;    // The newest first, and at most kMostListed.
  std::string unseen;                     // Why the workers cannot be looked at. Empty if they can.
  bool local = false;                     // The workers are processes of `spate run`, not pods.
  bool rolled_back = false;               // `spate run` has undone an edit of the pod template, which kept crashing.

  bool operator==(const WorkerHealth&) const = default;
};

}  // namespace spate
