#include "engine/triggers/configure.h"

#include <algorithm>

#include "base/text.h"
#include "engine/triggers/trigger_names.h"

namespace spate {
namespace {

// With one of these parameters unset, credentials could be sent without the TLS that the authentication asks for.
bool is_tls_switch(std::string_view name) { return name == "tls" || name == "enableTLS" || name == "sslmode"; }

// Reports the parameters whose key is missing from a Secret or ConfigMap. Each is an error if the trigger needs the
// parameter, and otherwise a warning.
Problems report_missing_keys(const TriggerInputs& inputs, const Params& params, const std::string& field) {
  Problems problems;
  for (const auto& [name, problem] : inputs.unset) {
    if (params.given(name)) continue;
    const auto asks_for_it = [&](const Problem& other) {
      return other.severity == Severity::error && other.field == params.field_of(name);
    };
    const bool is_needed = is_tls_switch(name) || std::ranges::any_of(params.problems().all(), asks_for_it);
    problems.add({field, fmt::format("{}, so {} is unset", problem.cause, printable(name)), problem.fix,
                  is_needed ? Severity::error : Severity::warning});
  }
  return problems;
}

// The traits as far as the manifest shows them. Parameters can make a queue's trigger read a rate instead.
TriggerTraits written_traits(const SourceCatalog& catalog, const TriggerSpec& trigger) {
  Problems reported_elsewhere;
  const TriggerInputs unknown{.environment_known = false, .authentication_known = !trigger.authentication};
  const ConfiguredSource configured = configure_source(catalog, trigger, unknown, reported_elsewhere);
  return configured.source ? configured.traits() : traits_of(catalog, trigger.type);
}

// An item may sit unseen for a whole polling interval, and that time counts against the wait target.
void warn_of_late_sight(const ScaledObject& object, Problems& problems) {
  const Duration target = object.annotations.target_wait;
  const Duration asked = object.polling_interval.value_or(0s);
  // A workload that is running is read at least as often as an HPA would read it.
  const bool rests_at_zero = object.idle_replicas.value_or(object.min_replicas) == 0;
  const Duration unseen = rests_at_zero ? asked : std::min(asked, kHpaPeriod);
  if (unseen <= 1s || unseen <= target / 2) return;
  problems.warning("spec.pollingInterval",
                   fmt::format("is {}, so an item may wait {} before spate sees it, against a wait target of {}",
                               describe(asked), describe(unseen), describe(target)),
                   "remove it, so that spate reads as often as the target needs");
}

void warn_of_wait_target(const SourceCatalog& catalog, const ScaledObject& object, Problems& problems) {
  constexpr const char* kField = "metadata.annotations.spate.sh/target-wait";
  bool has_queue = false;
  bool polls_queue = false;
  for (const TriggerSpec& trigger : object.triggers) {
    const TriggerTraits traits = written_traits(catalog, trigger);
    has_queue = has_queue || traits.queue;
    polls_queue = polls_queue || (traits.queue && !traits.pushes);
  }
  if (!has_queue) {
    problems.warning(kField, "has no effect, because no trigger reads the length of a queue",
                     "add a trigger that does, or remove the annotation; `spate triggers TYPE` tells if a type does");
  } else if (object.modifiers) {
    problems.warning(kField, "has no effect, because the formula in scalingModifiers sets the count",
                     "remove the formula, since a wait target adds up the queues by itself, or remove the annotation");
  } else if (polls_queue) {
    warn_of_late_sight(object, problems);
  }
}

}  // namespace

ConfiguredSource configure_source(const SourceCatalog& catalog, const TriggerSpec& trigger, const TriggerInputs& inputs,
                                  Problems& problems) {
  const auto type = std::ranges::find(catalog, trigger.type, &SourceType::name);
  if (type == catalog.end()) {
    const Problem missing = unsupported_type_problem(catalog, trigger.type);
    problems.error(trigger.field() + ".type", missing.cause, missing.fix);
    return {};
  }
  auto source = type->make();
  Params params(trigger.in_formula);
  source->declare(params);
  params.read(trigger.metadata, inputs, trigger.field());
  if (!params.problems().has_errors()) source->check(params);
  // Report this problem first, so that the command in its fix is kept when a long list of problems is truncated.
  const auto confinement = params.confinement_problem();
  if (confinement) problems.error(confinement->field, confinement->cause, confinement->fix);
  Problems own = report_missing_keys(inputs, params, trigger.field() + ".authenticationRef");
  own.add(params.problems());
  problems.add(own);
  if (confinement || own.has_errors()) return {};
  return {&*type, std::move(source), params.secrets()};
}

TriggerTraits traits_of(const SourceCatalog& catalog, std::string_view type) {
  const auto found = std::ranges::find(catalog, type, &SourceType::name);
  return found == catalog.end() ? TriggerTraits() : found->traits;
}

bool can_be_woken(const SourceCatalog& catalog, const ScaledObject& object) {
  return std::ranges::any_of(object.triggers,
                             [&](const TriggerSpec& trigger) { return traits_of(catalog, trigger.type).can_wake(); });
}

bool has_gateway_trigger(const SourceCatalog& catalog, const ScaledObject& object) {
  return std::ranges::any_of(object.triggers, [&](const TriggerSpec& trigger) {
    return traits_of(catalog, trigger.type).reads == TriggerTraits::Reads::gateway;
  });
}

bool measures_traffic(const SourceCatalog& catalog, const ScaledObject& object) {
  return std::ranges::any_of(
      object.triggers, [&](const TriggerSpec& trigger) { return traits_of(catalog, trigger.type).measures_traffic(); });
}

bool has_queue_trigger(const SourceCatalog& catalog, const ScaledObject& object) {
  return std::ranges::any_of(object.triggers, [&](const TriggerSpec& trigger) {
    return !trigger.in_formula && written_traits(catalog, trigger).queue;
  });
}

ScaledObject parse_scaled_object(JsonView manifest, const SourceCatalog& catalog, Problems& problems) {
  ScaledObject object = parse_scaled_object(manifest, problems);
  if (!object.triggers.empty() && !can_be_woken(catalog, object) &&
      manifest["spec"]["minReplicaCount"].integer() == 0) {
    problems.warning("spec.minReplicaCount", "is 0, but no trigger could wake the target, so it keeps one replica",
                     "set it to 1, or add a trigger on a queue, a schedule or connections");
  }
  if (object.annotations.has_wait_target() && !object.triggers.empty()) warn_of_wait_target(catalog, object, problems);
  return object;
}

}  // namespace spate
