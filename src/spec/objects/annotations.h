#pragma once

#include <cstdint>
#include <optional>

#include "base/json.h"
#include "base/time.h"
#include "spec/fields/problem.h"

namespace spate {

// Chooses the defaults for timings that a manifest leaves unset: as fast as is safe, or those of KEDA and the HPA.
enum class Pace : uint8_t { fast, keda };

// The annotations of a ScaledObject or ScaledJob that affect scaling, such as `autoscaling.keda.sh/paused`.
struct Annotations {
  bool paused = false;  // Also true if `paused_replicas` is set.
  bool scale_in_paused = false;
  bool scale_out_paused = false;
  bool force_activation = false;
  bool transfer_hpa = false;  // The ScaledObject may take over the existing HPA that its `hpa_name` names.
  std::optional<Pace> pace;
  std::optional<int> paused_replicas;
  std::optional<Duration> max_hold;  // The longest that busy replicas may hold up a scale-in.
  Duration target_wait{};            // 95% of items are to start within this. Zero if it is not set.
  Duration item_time{};              // The user's estimate of the time for one item. Zero if it is not set.

  // KEDA knows no wait target, so none applies to an object that asks for KEDA's pace.
  bool has_wait_target() const { return target_wait > Duration() && pace != Pace::keda; }
  bool operator==(const Annotations&) const = default;
};

Annotations parse_annotations(JsonView annotations, Problems& problems);

}  // namespace spate
