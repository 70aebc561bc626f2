#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"

// Reads what a pod's status says of its containers, for both Jobs and the replicas of a workload. Everything returned
// points into the pod's JSON.
namespace spate {

// The end of one run of a container.
struct ContainerExit {
  int code = 0;
  std::string_view reason;
  std::string_view message;  // The termination message.
  std::string_view id;       // Of this run, if the runtime gave one.
  WallTime started;          // The start of 1970 if it is not known, as is `finished`.
  WallTime finished;

  // Whether the container was killed because its grace period ended at that time.
  bool is_kill_at(WallTime grace_ends_at) const;
};

struct ContainerStatus {
  enum class Role : uint8_t { regular, init, sidecar };  // A sidecar is an init container that keeps running.

  std::string_view name;
  Role role = Role::regular;
  int restarts = 0;
  std::optional<WallTime> running_since;
  std::optional<ContainerExit> exit;       // If it has ended, and does not yet wait for a restart.
  std::optional<ContainerExit> last_exit;  // Of the run before.
  std::string_view waiting_reason;
  std::string_view waiting_message;

  // Whether it waits for more than an ordinary start or restart, as for an image or a Secret that is missing.
  bool cannot_start() const;
};

// The init containers come first.
std::vector<ContainerStatus> read_containers(JsonView pod);

// The condition of that type of a pod, a Job or a workload, if it has that status. Otherwise null.
JsonView condition_of(JsonView object, std::string_view type, std::string_view status = "True");
// The start of 1970 if `stamp` is no time.
WallTime time_of_stamp(JsonView stamp);

}  // namespace spate
