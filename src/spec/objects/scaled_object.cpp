// Parses a ScaledObject, including its `fallback` and `scalingModifiers`.

#include "spec/objects/scaled_object.h"

#include <algorithm>

#include "base/text.h"
#include "spec/fields/fields.h"

namespace spate {
namespace {

void parse_bounds(const Fields& spec, ScaledObject& object) {
  object.min_replicas = spec.count("minReplicaCount").value_or(0);
  object.max_replicas = spec.count("maxReplicaCount", 1).value_or(object.max_replicas);
  object.idle_replicas = spec.count("idleReplicaCount");
  if (object.min_replicas > object.max_replicas) {
    spec.error("minReplicaCount",
               fmt::format("{} is above maxReplicaCount, which is {}", object.min_replicas, object.max_replicas),
               "lower minReplicaCount or raise maxReplicaCount");
  }
  // An idle count of 0 with a minimum of 0 is accepted, because it means the same as the defaults.
  if (object.idle_replicas >= std::max(object.min_replicas, 1)) {
    spec.error("idleReplicaCount",
               fmt::format("{} is not below minReplicaCount, which is {}", *object.idle_replicas, object.min_replicas),
               "lower or remove idleReplicaCount, or raise minReplicaCount");
  }
}

// Kubernetes also accepts a kind in lower case, so this restores the capitals of the built-in kinds.
std::string canonical_kind(std::string_view kind) {
  for (const char* known : {"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}) {
    if (equal_ignoring_case(kind, known)) return known;
  }
  return std::string(kind);
}

Fallback parse_fallback(const Fields& fields) {
  const auto mode = fields.choice("behavior", {"static", "currentReplicas", "currentReplicasIfHigher",
                                               "currentReplicasIfLower", "scalingModifiers"});
  return {.failure_threshold = fields.count("failureThreshold").value_or(0),
          .replicas = fields.count("replicas").value_or(0),
          .mode = static_cast<Fallback::Mode>(mode.value_or(0))};
}

// Returns nothing if there is no valid formula. Also sets `in_formula` on the triggers that the formula may use.
std::optional<ScalingModifiers> parse_modifiers(const Fields& fields, std::vector<TriggerSpec>& triggers,
                                                Problems& problems) {
  if (trim(fields["formula"].text()).empty()) {
    if (!fields["target"].text().empty())
      fields.error("formula", "is required with a target", "add a formula, or remove scalingModifiers");
    return std::nullopt;
  }
  std::vector<std::string> names;
  for (auto& trigger : triggers) {
    trigger.in_formula = !trigger.is_resource();
    if (trigger.in_formula && trigger.name.empty()) {
      problems.warning(trigger_field(names.size()), "has no name, so the formula cannot use it",
                       "give it a `name`, or remove it");
    }
    names.push_back(trigger.in_formula ? trigger.name : "");
  }
  if (std::ranges::none_of(triggers, &TriggerSpec::in_formula)) {
    fields.error("formula", "cannot use cpu or memory triggers", "add another trigger, or remove scalingModifiers");
  }
  const auto target = parse_number(trim(fields["target"].text()));
  if (!(target > 0)) {
    fields.error("target", "must be a number above 0, got " + quote(fields["target"].text()),
                 "set the formula's value that one replica should handle");
  }
  const auto activation = parse_number(trim(fields["activationTarget"].text("0")));
  if (!activation)
    fields.error("activationTarget", "must be a number, got " + quote(fields["activationTarget"].text()),
                 "correct it, or omit it to use 0");
  const bool by_value = fields.choice("metricType", {"AverageValue", "Value"}) == 1;
  auto formula = Formula::parse(fields["formula"].string(), std::move(names));
  if (!formula) {
    fields.error("formula", formula.error().message,
                 "correct it: a formula holds the triggers' names, numbers, arithmetic, comparisons and ?:");
    return std::nullopt;
  }
  return ScalingModifiers{std::move(*formula), target.value_or(1), activation.value_or(0),
                          by_value ? MetricType::value : MetricType::average_value};
}

}  // namespace

ScaledObject parse_scaled_object(JsonView manifest, Problems& problems) {
  const Fields spec(manifest["spec"], "spec", problems);
  const Fields target = spec.child("scaleTargetRef");
  const Fields advanced = spec.child("advanced");
  const Fields hpa = advanced.child("horizontalPodAutoscalerConfig");
  ScaledObject object{.meta = parse_object_meta(manifest),
                      .generation = manifest["metadata"]["generation"].integer().value_or(0)};
  object.annotations = parse_annotations(manifest["metadata"]["annotations"], problems);
  object.target = {target["apiVersion"].string("apps/v1"), canonical_kind(target["kind"].text("Deployment")),
                   object.meta.ns, target["name"].string()};
  if (target["name"].is_string() && object.target.name.empty())
    target.error("name", "is empty", "name the workload to scale");
  object.env_container = target["envSourceContainerName"].string();
  object.polling_interval = spec.seconds("pollingInterval", 1);
  object.cooldown = spec.seconds("cooldownPeriod").value_or(object.cooldown);
  object.sets_cooldown = !spec["cooldownPeriod"].is_null();
  object.initial_cooldown = spec.seconds("initialCooldownPeriod").value_or(object.initial_cooldown);
  parse_bounds(spec, object);
  object.behavior = parse_behavior(hpa["behavior"], hpa.path("behavior"), problems);
  if (spec["fallback"].is_object()) object.fallback = parse_fallback(spec.child("fallback"));
  object.restore_original_count = advanced["restoreToOriginalReplicaCount"].boolean().value_or(false);
  object.hpa_name = hpa["name"].string();
  object.triggers = parse_triggers(spec["triggers"], problems);
  object.modifiers = parse_modifiers(advanced.child("scalingModifiers"), object.triggers, problems);
  if (object.fallback && object.fallback->mode == Fallback::Mode::formula && advanced["scalingModifiers"].is_null()) {
    spec.error("fallback.behavior", "scalingModifiers needs a formula", "add advanced.scalingModifiers, or use static");
  }
  if (object.fallback && std::ranges::all_of(object.triggers, &TriggerSpec::is_resource)) {
    problems.warning(spec.path("fallback"), "does not apply to cpu and memory triggers", "remove it");
  }
  return object;
}

}  // namespace spate
