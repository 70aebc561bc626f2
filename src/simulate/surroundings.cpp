#include "simulate/surroundings.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "policy/schedules/firings.h"
#include "spec/objects/pod.h"
#include "spec/objects/workload_id.h"

namespace spate::simulate {
namespace {

using Notes = std::vector<std::string>;

bool any_container_has(JsonView pod, const auto& has) { return std::ranges::any_of(pod["containers"].items(), has); }

// `workload` is null for a Job.
void note_slow_starts(JsonView pod, JsonView workload, Notes& notes) {
  std::vector<std::string> delays;
  if (!pod["initContainers"].at(0).is_null()) delays.emplace_back("initContainers");
  for (const char* probe : {"startupProbe", "readinessProbe"}) {
    if (any_container_has(pod, [&](JsonView container) { return !container[probe].is_null(); }))
      delays.emplace_back(probe);
  }
  if (any_container_has(pod, [](JsonView container) { return !container["lifecycle"]["postStart"].is_null(); }))
    delays.emplace_back("postStart");
  if (!pod["readinessGates"].at(0).is_null()) delays.emplace_back("readinessGates");
  if (workload["spec"]["minReadySeconds"].integer() > 0) delays.emplace_back("minReadySeconds");
  if (!delays.empty())
    notes.push_back(fmt::format("Only the start time stands for the delay of {}", join(delays, ", ")));
}

void add_workload(Variant& variant, const ObjectKey& target, const std::vector<Manifest>& manifests,
                  std::optional<Duration> grace) {
  Notes& notes = variant.notes;
  const auto found = std::ranges::find_if(manifests, [&](auto& other) { return WorkloadId(other.key) == target; });
  const JsonView workload = found != manifests.end() ? found->json.view() : JsonView();
  const JsonView pod = workload["spec"]["template"]["spec"];
  variant.grace = grace.value_or(parse_pod(workload["spec"]["template"]).grace);
  const std::string origin =
      grace                ? "as --grace says"
      : workload.is_null() ? fmt::format("which is Kubernetes' default, as {} was not found", target.text())
      : !pod["terminationGracePeriodSeconds"].integer()
          ? fmt::format("which is Kubernetes' default, as {} sets no terminationGracePeriodSeconds", target.text())
          : "the terminationGracePeriodSeconds of " + target.text();
  notes.push_back(fmt::format("A removed pod has {} to finish its items, {}", describe(*variant.grace), origin));
  if (any_container_has(pod, [](JsonView container) { return !container["lifecycle"]["preStop"].is_null(); }))
    notes.emplace_back("The preStop hook is not simulated; its time comes out of the grace period");
  note_slow_starts(pod, workload, notes);
  if (target.kind == "StatefulSet" && workload["spec"]["podManagementPolicy"].text() != "Parallel") {
    notes.emplace_back(
        "Simulated pods start and stop together, but a StatefulSet's do so one at a time unless its "
        "podManagementPolicy is Parallel");
  }
}

void add_job_template(Variant& variant, const ScaledJob& object, std::optional<Duration> grace) {
  const JsonView job = object.job_spec;
  variant.grace = grace.value_or(parse_pod(job["template"]).grace);
  note_slow_starts(job["template"]["spec"], {}, variant.notes);
  std::vector<std::string> unused;
  for (const char* field : {"parallelism", "completions"}) {
    if (job[field].integer() > 1) unused.emplace_back(field);
  }
  for (const char* field : {"backoffLimit", "backoffLimitPerIndex", "podFailurePolicy", "activeDeadlineSeconds"}) {
    if (!job[field].is_null()) unused.emplace_back(field);
  }
  if (!job["template"]["spec"]["activeDeadlineSeconds"].is_null())
    unused.emplace_back("the pod's activeDeadlineSeconds");
  if (!unused.empty())
    variant.notes.push_back("A simulated Job has one pod and never fails, which leaves out " + join(unused, ", "));
}

void add_schedule(Variant& variant, const Manifest& manifest, const Load& load) {
  Problems problems = manifest.problems;
  Schedule schedule = parse_schedule(manifest.json, problems);
  const ObjectKey& own = variant.manifest.key;
  if (schedule.target.kind != own.kind || schedule.target.ns != own.ns || schedule.target.name != own.name) return;
  const std::string name = "Schedule " + printable(schedule.meta.name);
  if (problems.has_errors()) {
    variant.notes.push_back(fmt::format("{} is left out for its error: {}", name, problems.error_text()));
    return;
  }
  const WallTime end = load.start + load.length();
  const auto first = next_firing(schedule, load.start - schedule.duration - 1s);
  variant.notes.push_back(first && *first <= end
                              ? fmt::format("{} applies, and first fires at {}", name, format_rfc3339(*first))
                              : fmt::format("{} does not fire during the load, which begins at {} (see --begin)", name,
                                            format_rfc3339(load.start)));
  // The load may be older than the Schedule.
  schedule.meta.created.reset();
  variant.schedules.push_back(std::move(schedule));
}

// The parameters that say which queue a trigger reads. Those that are numbers are mostly thresholds.
TextMap queue_parameters(JsonView trigger) {
  TextMap parameters = to_text_map(trigger["metadata"]);
  std::erase_if(parameters, [](const auto& entry) {
    return parse_number(entry.second) && !entry.first.starts_with("database") && !entry.first.starts_with("port");
  });
  return parameters;
}

bool reads_same_queue(const Variant& variant, const Manifest& other) {
  const JsonView own = variant.manifest.json["spec"]["triggers"].at(variant.loaded_trigger);
  return variant.trigger_model.traits.queue &&
         std::ranges::any_of(other.json["spec"]["triggers"].items(), [&](JsonView trigger) {
           return trigger["type"] == own["type"] && queue_parameters(trigger) == queue_parameters(own);
         });
}

bool scales_same_workload(const Variant& variant, const Manifest& other) {
  const auto* const scaled = std::get_if<ScaledObject>(&variant.object);
  if (scaled == nullptr) return false;
  if (other.key.kind == "HorizontalPodAutoscaler") return WorkloadId::of_hpa_target(other.json) == scaled->target;
  Problems not_its_own;
  return other.key.kind == "ScaledObject" &&
         WorkloadId(parse_scaled_object(other.json, not_its_own).target) == scaled->target;
}

void note_other_object(Variant& variant, const Manifest& other) {
  const auto note = [&](std::string_view why) {
    variant.notes.push_back(fmt::format("{} is not simulated, and {}", other.key.text(), why));
  };
  if (scales_same_workload(variant, other)) {
    note("scales the same workload");
  } else if (is_scaled(other) && reads_same_queue(variant, other)) {
    note("seems to read the same queue");
  } else if (other.key.kind == "ResourceQuota" && other.key.ns == variant.manifest.key.ns) {
    note("may allow fewer pods");
  }
}

void note_own_settings(Variant& variant) {
  Notes& notes = variant.notes;
  const auto* const scaled = std::get_if<ScaledObject>(&variant.object);
  const auto* const job = std::get_if<ScaledJob>(&variant.object);
  if (scaled != nullptr ? scaled->annotations.paused : job->paused) notes.emplace_back("The object is paused");
  if (scaled != nullptr && scaled->fallback)
    notes.emplace_back("No simulated trigger fails, so fallback never applies");
  if (variant.trigger_model.traits.partitioned)
    notes.emplace_back("The topic's partitions are not simulated, and replicas beyond them would get no items");
  const bool starts_jobs_unasked =
      job != nullptr && (job->min_jobs > 0 || std::ranges::any_of(variant.schedules, [](const Schedule& schedule) {
                           return schedule.floor || schedule.jobs > 0;
                         }));
  if (starts_jobs_unasked)
    notes.emplace_back(
        "A Job of the minimum or of a Schedule takes the load's items too, and ends at once if none waits");
}

}  // namespace

void add_surroundings(Variant& variant, const std::vector<Manifest>& manifests, const Load& load,
                      std::optional<Duration> grace) {
  if (const auto* const scaled = std::get_if<ScaledObject>(&variant.object)) {
    add_workload(variant, scaled->target, manifests, grace);
  } else {
    add_job_template(variant, std::get<ScaledJob>(variant.object), grace);
  }
  std::set<ObjectKey> seen{variant.manifest.key};
  for (const Manifest& other : manifests) {
    if (!seen.insert(other.key).second) continue;
    if (is_schedule(other.key)) {
      add_schedule(variant, other, load);
    } else {
      note_other_object(variant, other);
    }
  }
  note_own_settings(variant);
}

}  // namespace spate::simulate
