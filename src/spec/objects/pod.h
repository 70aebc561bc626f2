#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace spate {

// Amounts of CPU, in cores, and of memory, in bytes.
struct Resources {
  std::optional<double> cpu;
  std::optional<double> memory;

  bool operator==(const Resources&) const = default;
};

// The fields of a pod that triggers such as cpu and memory need. Under `spate run`, it describes a local replica.
struct Pod {
  enum class Phase { pending, running, succeeded, failed };

  std::string name;
  std::string uid;
  Phase phase = Phase::pending;
  bool terminating = false;
  std::string node;
  std::string ip;
  bool on_node_network = false;  // It shares `ip` with other programs: `hostNetwork`, or a local replica.
  std::optional<WallTime> started_at;
  std::optional<bool> ready;
  WallTime ready_changed_at;
  Duration grace = 30s;                                 // `terminationGracePeriodSeconds`
  std::vector<std::pair<std::string, uint16_t>> ports;  // The declared container ports, with their names.
  uint16_t own_port = 0;                      // Set for a local replica, and used in place of any declared port.
  std::map<std::string, Resources> requests;  // By container name, including sidecars.
  Resources pod_requests;                     // The pod-level `spec.resources.requests`.

  bool operator==(const Pod&) const = default;
};

// Accepts a pod's manifest or a pod template.
Pod parse_pod(JsonView manifest);
Resources parse_resources(JsonView quantities);

}  // namespace spate
