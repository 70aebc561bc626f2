#include "validate/check.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"
#include "engine/credentials/trigger_inputs.h"
#include "engine/triggers/configure.h"
#include "spec/fields/fields.h"
#include "spec/objects/authentication.h"
#include "spec/objects/scaled_job.h"
#include "spec/objects/scaled_object.h"
#include "spec/objects/schedule.h"
#include "validate/gateway_rules.h"
#include "validate/ignored_kinds.h"
#include "validate/warnings.h"

namespace spate {
namespace {

// Whether the path `field` is `part` itself, or lies inside `part`.
bool is_within(std::string_view field, std::string_view part) {
  return field.starts_with(part) &&
         (field.size() == part.size() || field[part.size()] == '.' || field[part.size()] == '[');
}

std::string location_of(const Manifest& manifest) {
  return fmt::format("{}:{}", printable(manifest.file, 4096), manifest.line_of(""));
}

// Whether KEDA created this HPA for the ScaledObject, or the ScaledObject is to take the HPA over.
bool is_own_hpa(const Manifest& hpa, const ScaledObject& object) {
  return (object.annotations.transfer_hpa && hpa.key.name == object.hpa_name) ||
         std::ranges::any_of(hpa.json["metadata"]["ownerReferences"].items(), [&](JsonView owner) {
           return owner["kind"].text() == "ScaledObject" && owner["name"].text() == object.meta.name;
         });
}

// Checks manifests one at a time, and remembers enough to find duplicates and targets that are scaled twice.
class Checker {
 public:
  Checker(const std::vector<Manifest>& manifests, const SourceCatalog& catalog, ObjectStore& store)
      : catalog_(catalog),
        store_(store),
        related_(manifests, catalog),
        gateway_rules_(manifests, catalog, /*for_cluster=*/!store.complete()) {
    for (const auto& manifest : manifests) {
      first_definitions_.emplace(manifest.key, &manifest);
      if (manifest.key.kind == "HorizontalPodAutoscaler")
        hpas_.emplace(WorkloadId::of_hpa_target(manifest.json), &manifest);
    }
  }

  // Finds the problems that checking the manifest against its schema cannot find.
  Problems check(const Manifest& manifest) {
    Problems problems;
    const ObjectKey& key = manifest.key;
    if (const Manifest& first = *first_definitions_.at(key); &first != &manifest && !key.name.empty()) {
      problems.error("metadata.name", "is already defined at " + location_of(first), "remove or rename one of the two");
    }
    // These warnings are about applying files to a cluster, so they do not concern `spate run`.
    if (!store_.complete()) related_.check_related_manifest(manifest, problems);
    related_.check_misplaced_wait_target(manifest, problems);
    warn_of_ignored_kind(key, problems);
    if (is_schedule(key)) parse_schedule(manifest.json, problems);
    if (key.api_version != kKedaApiVersion) return problems;
    if (key.kind == "ScaledObject") check_scaled_object(manifest, problems);
    if (key.kind == "ScaledJob") check_scaled_job(manifest, problems);
    if (key.kind.ends_with("TriggerAuthentication")) check_authentication(manifest.json, problems);
    return problems;
  }

 private:
  void check_scaled_object(const Manifest& manifest, Problems& problems) {
    const ScaledObject object = parse_scaled_object(manifest.json, catalog_, problems);
    check_triggers(manifest, use_of(object, manifest.json), problems);
    if (object.target.name.empty()) return;
    const ObjectKey& target = object.target;
    if (const Manifest& first = *scaled_objects_.emplace(target, &manifest).first->second; first.key != manifest.key) {
      problems.error(
          "spec.scaleTargetRef.name",
          fmt::format("{} is already scaled by {} at {}", target.text(), first.key.text(), location_of(first)),
          "put the triggers of both in one ScaledObject", ProblemCode::scaled_by_other_object);
    }
    for (auto [hpa, end] = hpas_.equal_range(target); hpa != end; ++hpa) {
      if (is_own_hpa(*hpa->second, object)) continue;
      problems.error("spec.scaleTargetRef.name",
                     fmt::format("{} is also scaled by {} at {}", target.text(), hpa->second->key.text(),
                                 location_of(*hpa->second)),
                     "remove the HorizontalPodAutoscaler, and turn its metrics into triggers",
                     ProblemCode::scaled_by_hpa);
      break;
    }
  }

  void check_scaled_job(const Manifest& manifest, Problems& problems) {
    const ScaledJob object = parse_scaled_job(manifest.json, problems);
    const Fields pod(object.job_spec["template"]["spec"], "spec.jobTargetRef.template.spec", problems);
    pod.choice("restartPolicy", {"OnFailure", "Never"});
    check_triggers(manifest, use_of(object, manifest.json), problems);
  }

  void check_triggers(const Manifest& manifest, const TriggerUse& use, Problems& problems) {
    gateway_rules_.check(manifest, use, problems);
    related_.check_triggers(use, problems);
    for (const TriggerSpec& trigger : use.triggers) {
      if (use.owner.meta.kind == "ScaledJob" && trigger.is_resource()) continue;
      Dependencies dependencies;
      std::optional<std::expected<TriggerInputs, Problem>> inputs;
      const Running running(loop_,
                            detail::store(resolve_inputs_or_problem(store_, use.owner, trigger, dependencies), inputs));
      loop_.advance();
      if (!inputs.value()) problems.add(inputs->error());
      // If the inputs could not be resolved, the parameters in the manifest itself can still be checked.
      const TriggerInputs unknown{.environment_known = false, .authentication_known = !trigger.authentication};
      const auto configured = configure_source(catalog_, trigger, inputs->value_or(unknown), problems);
      if (configured.source) warn_of_trigger(use, trigger, configured, problems);
    }
  }

  const SourceCatalog& catalog_;
  ObjectStore& store_;
  RelatedManifests related_;
  GatewayRules gateway_rules_;
  VirtualLoop loop_;
  std::map<ObjectKey, const Manifest*> first_definitions_;
  std::map<WorkloadId, const Manifest*> scaled_objects_;
  std::multimap<WorkloadId, const Manifest*> hpas_;
};

}  // namespace

std::vector<FileProblem> check_manifests(const std::vector<Manifest>& manifests, const SourceCatalog& catalog,
                                         ObjectStore& store) {
  Checker checker(manifests, catalog, store);
  std::vector<FileProblem> all;
  for (const auto& manifest : manifests) {
    std::multimap<int, Problem> by_line;
    for (const auto& problem : manifest.problems.all()) by_line.emplace(manifest.line_of(problem.field), problem);
    const Problems semantic = checker.check(manifest);
    for (const auto& problem : semantic.all()) {
      // A field that already has a schema error gets no further problems, because they would only be consequences.
      const bool is_consequence = std::ranges::any_of(manifest.problems.all(), [&](const Problem& schema_problem) {
        return schema_problem.severity == Severity::error && is_within(problem.field, schema_problem.field);
      });
      if (!is_consequence) by_line.emplace(manifest.line_of(problem.field), problem);
    }
    for (auto& [line, problem] : by_line) all.push_back(manifest.locate(std::move(problem)));
  }
  return all;
}

}  // namespace spate
