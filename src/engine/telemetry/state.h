#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace spate {

// Sums up in one word why a ScaledObject or ScaledJob has its present size. `spate status`, the dashboard and the
// `spate_object_state` metric show it.
enum class State : uint8_t {
  starting,  // The target or a trigger has not been read yet.
  standby,   // KEDA or another replica of spate is acting instead.
  frozen,    // The brake has stopped all scaling.
  invalid,   // The manifest is wrong.
  no_target,
  conflict,  // Another autoscaler or writer sets the same count.
  write_failed,
  edit_refused,   // The object's file has errors, so `spate run` goes on with the last good version.
  failing,        // Workers crash or cannot start, or Jobs fail.
  killed,         // A worker was still running when its grace period ended.
  gateway_error,  // A connection could not wake the target, or the gateway has had to close connections.
  paused,
  blind,  // A trigger cannot be read, so nothing is scaled in.
  fallback,
  scheduled,  // A Schedule sets a floor or a ceiling.
  capped,     // The brake's growth cap limits the scale-out.
  at_maximum,
  missing_target,  // The wait target cannot be met, for a cause other than the maximum.
  scaling,
  rate_limited,
  awaiting_hpa,
  pending,  // The count is right, but some pods are not ready.
  stabilizing,
  busy,  // A scale-in would remove pods that are working.
  cooling_down,
  draining,          // Removed workers are still finishing their work.
  below_activation,  // There is load, but not above the activation threshold.
  idle,
  at_minimum,
  steady,
};

// The name that users see, such as "AtMaximum".
std::string_view name_of(State state);
std::vector<std::string_view> state_names();
// Whether the state means that scaling or the work itself goes wrong, so that somebody has to fix something.
bool is_trouble(State state);
// Whether it is spate that cannot do what the manifest asks. KEDA counts only these states as errors.
bool is_scaling_error(State state);

}  // namespace spate
