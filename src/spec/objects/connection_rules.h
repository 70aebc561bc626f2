#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace spate {

// How the gateway treats the connections to one Service, as its `connections` trigger sets it.
struct ConnectionRules {
  // The bounds of what a trigger may set.
  static constexpr int64_t kMostHeld = 20'000;
  static constexpr Duration kShortestHold = 1s;
  static constexpr Duration kLongestHold = 15min;

  int64_t max_held = 2000;       // In each gateway. A connection beyond this is refused.
  Duration hold_timeout = 2min;  // A connection that has found no pod after this long is closed.
  // A connection that has carried no bytes for this long stops counting as open, until it carries some. Zero for never.
  Duration idle_timeout{};
  // A probe, such as an uptime check, neither wakes the target nor keeps it awake. These two say how to tell one.
  std::vector<std::string> probe_sources;  // IP addresses and CIDR ranges.
  std::vector<std::string> probe_paths;    // Of a GET or HEAD in plain HTTP/1.

  bool operator==(const ConnectionRules&) const = default;
};

// The connections to one Service that have reached the gateway, without probes.
struct ConnectionCounts {
  int64_t open = 0;  // Held or being forwarded, at this moment.
  int64_t held = 0;  // The part of `open` that waits for a pod.
  // An estimate of all the Service's open connections, including those that go straight to its pods. It is a mean over
  // about the last second, and never less than `held`.
  double load = 0;
  // These three only grow.
  int64_t arrived = 0;    // Also counts a connection that becomes open again after probes or silence.
  int64_t refused = 0;    // Because of `max_held` or the gateway's own limit.
  int64_t timed_out = 0;  // Because of `hold_timeout`.

  bool operator==(const ConnectionCounts&) const = default;
};

}  // namespace spate
