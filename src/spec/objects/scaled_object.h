#pragma once

#include "spec/formula/formula.h"
#include "spec/objects/annotations.h"
#include "spec/objects/behavior.h"
#include "spec/objects/object_meta.h"
#include "spec/objects/trigger.h"

namespace spate {

// A ScaledObject's `fallback`: the replica count to use while a trigger keeps failing.
struct Fallback {
  enum class Mode { fixed, current, current_if_higher, current_if_lower, formula };

  int failure_threshold = 0;
  int replicas = 0;
  Mode mode = Mode::fixed;  // `behavior`. KEDA's `static` is `fixed`, and its `scalingModifiers` is `formula`.

  bool operator==(const Fallback&) const = default;
};

// A ScaledObject's `advanced.scalingModifiers`: a formula that combines the triggers' values into one metric. Its
// target replaces the targets of all triggers except cpu and memory.
struct ScalingModifiers {
  Formula formula;  // It has one variable for each trigger.
  double target = 1;
  double activation = 0;
  MetricType metric_type = MetricType::average_value;

  bool operator==(const ScalingModifiers&) const = default;
};

// A parsed ScaledObject: KEDA's resource that sets the replica count of a workload from its triggers.
struct ScaledObject {
  ObjectMeta meta;
  int64_t generation = 0;
  Annotations annotations;
  ObjectKey target;
  std::string env_container;  // `envSourceContainerName`. Empty means the first container.
  std::optional<Duration> polling_interval;
  Duration cooldown = 300s;
  Duration initial_cooldown = 0s;
  int min_replicas = 0;
  int max_replicas = 100;
  std::optional<int> idle_replicas;
  Behavior behavior;
  std::optional<Fallback> fallback;
  std::optional<ScalingModifiers> modifiers;
  bool restore_original_count = false;
  bool sets_cooldown = false;  // The manifest has a `cooldownPeriod`.
  std::string hpa_name;        // Empty means `keda-hpa-<name>`.
  std::vector<TriggerSpec> triggers;

  bool operator==(const ScaledObject&) const = default;
};

// The manifest must already match the CRD's schema. Each trigger type checks its own parameters later.
ScaledObject parse_scaled_object(JsonView manifest, Problems& problems);

}  // namespace spate
