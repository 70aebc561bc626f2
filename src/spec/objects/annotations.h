#pragma once

#include <optional>

#include "base/json.h"
#include "base/time.h"
#include "spec/fields/problem.h"

namespace spate {

// Chooses the defaults for timings that a manifest leaves unset: as fast as is safe, or those of KEDA and the HPA.
enum class Pace { fast, keda };

// The annotations of a ScaledObject or ScaledJob that affect scaling, such as `autoscaling.keda.sh/paused`.
struct Annotations {
  bool paused = false;  // Also true if `paused_replicas` is set.
  std::optional<int> paused_replicas;
  bool scale_in_paused = false;
  bool scale_out_paused = false;
  bool force_activation = false;
  bool transfer_hpa = false;  // The ScaledObject may take over the existing HPA that its `hpa_name` names.
  std::optional<Pace> pace;
  std::optional<Duration> max_hold;  // The longest that busy replicas may hold up a scale-in.

  bool operator==(const Annotations&) const = default;
};

Annotations parse_annotations(JsonView annotations, Problems& problems);

}  // namespace spate
