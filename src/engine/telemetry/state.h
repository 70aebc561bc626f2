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
  below_activation,  // There is load, but not above the activation threshold.
  idle,
  at_minimum,
  steady,
};

// The name that users see, such as "AtMaximum".
std::string_view name_of(State state);
std::vector<std::string_view> state_names();
// Whether the state means that scaling does not work as the manifest asks, so that somebody has to fix something.
bool is_trouble(State state);

}  // namespace spate
