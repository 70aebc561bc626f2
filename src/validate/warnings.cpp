// Finds the settings in manifests that are valid, but probably do not do what their author meant.

#include "validate/warnings.h"

#include <algorithm>
#include <chrono>

#include "base/text.h"

namespace spate {
namespace {

constexpr std::string_view kHpaPrefix = "keda-hpa-";
constexpr const char* kNoHpa = "names KEDA's HPA, which the direct driver removes, so it would match nothing";
constexpr const char* kUseWorkloadMetrics =
    "use the workload's own series, such as kube_deployment_spec_replicas, or run spate with --driver=hpa";

bool has_request_or_limit(JsonView resources, const std::string& resource) {
  return !resources["requests"][resource].is_null() || !resources["limits"][resource].is_null();
}

// Whether the value looks like an unfilled template: it is "<my-queue>", or it contains "${QUEUE}".
bool is_placeholder(std::string_view value) {
  const size_t variable = value.find("${");
  return (value.starts_with('<') && value.find('>') == value.size() - 1) ||
         (variable != std::string_view::npos && value.substr(variable).contains('}'));
}

// Warns if `pollingInterval` makes spate read the trigger less often than it would by default.
void warn_of_slow_polls(const TriggerUse& use, const TriggerSpec& trigger, const ConfiguredSource& configured,
                        Problems& problems) {
  const TriggerTraits traits = configured.traits();
  const auto asked = use.owner.polling_interval;
  if (!asked || use.at_kedas_pace || traits.pushes || traits.reads_pod_resources() || trigger.use_cached_metrics)
    return;
  const Duration by_default = configured.source->interval().value_or(configured.type->interval);
  const Duration effective =
      use.rests_at_zero || use.owner.meta.kind == "ScaledJob" ? *asked : std::min(*asked, kHpaPeriod);
  constexpr const char* kField = "spec.pollingInterval";
  if (effective <= by_default || std::ranges::count(problems.all(), kField, &Problem::field) > 0) return;
  problems.warning(kField,
                   fmt::format("is {}, and without it spate would read {} {}every {}", describe(*asked), trigger.type,
                               use.owner.has_wait_target() ? "at least " : "", describe(by_default)),
                   "remove it to react sooner, unless it is there to spare the server");
}

bool has_parameter(const SourceType& type, std::string_view name) {
  const auto blank = type.make();
  Params params;
  blank->declare(params);
  return std::ranges::any_of(params.declared(), [name](const Param& param) { return param.names.front() == name; });
}

// Warns if the manifest asks for missing data to be read as idle, which would hide an outage of the metric.
void warn_of_hidden_outage(const TriggerSpec& trigger, const ConfiguredSource& configured, Problems& problems) {
  // A PromQL query with `vector(` has chosen its own value for missing data.
  if (metadata_value(trigger, "query").contains("vector(")) return;
  for (const auto& [key, ignores] : {std::pair("ignoreNullValues", true), std::pair("noDataError", false)}) {
    if (parse_boolean(metadata_value(trigger, key)) != ignores || !has_parameter(*configured.type, key)) continue;
    problems.warning(
        metadata_field(trigger, key),
        fmt::format("is {}, so a metric that goes missing under load reads as idle, and the target is scaled in",
                    ignores),
        "remove it to hold the count instead, unless the metric goes missing whenever the work is done");
  }
}

// Counts the partitions in a list such as "1,2,10-20". Empty if the text is not such a list.
std::optional<int64_t> count_partitions(std::string_view list) {
  std::optional<int64_t> count;
  for (const auto& item : split(list, ',')) {
    const auto ends = split(item, '-');
    const auto first = ends.empty() ? std::nullopt : parse_integer(ends.front());
    const auto last = ends.empty() ? std::nullopt : parse_integer(ends.back());
    if (!first || !(last >= first) || last > INT32_MAX) return std::nullopt;
    count = count.value_or(0) + *last - *first + 1;
  }
  return count;
}

}  // namespace

std::string_view metadata_value(const TriggerSpec& trigger, std::string_view key) {
  const auto found = trigger.metadata.find(key);
  return found == trigger.metadata.end() ? "" : trim(found->second);
}

std::string metadata_field(const TriggerSpec& trigger, std::string_view key) {
  return fmt::format("{}.metadata.{}", trigger.field(), key);
}

TriggerUse use_of(const ScaledObject& object, JsonView manifest) {
  const Duration target_wait = object.annotations.has_wait_target() ? object.annotations.target_wait : 0s;
  return {
      .owner = {.meta = object.meta,
                .target = object.target,
                .env_container = object.env_container,
                .polling_interval = object.polling_interval,
                .target_wait = std::chrono::ceil<std::chrono::seconds>(target_wait)},
      .triggers = object.triggers,
      .max_replicas = manifest["spec"]["maxReplicaCount"].is_null() ? std::nullopt : std::optional(object.max_replicas),
      .rests_at_zero = object.idle_replicas.value_or(object.min_replicas) == 0,
      .at_kedas_pace = object.annotations.pace == Pace::keda,
      .hpa_name = object.hpa_name};
}

TriggerUse use_of(const ScaledJob& object, JsonView manifest) {
  Problems already_reported;
  return {.owner = {.meta = object.meta,
                    .pod_template = object.job_spec["template"],
                    .env_container = object.env_container,
                    .polling_interval = object.polling_interval},
          .triggers = parse_triggers(manifest["spec"]["triggers"], already_reported),
          .max_replicas = object.max_jobs,
          .rests_at_zero = object.min_jobs == 0,
          .at_kedas_pace = object.pace == Pace::keda};
}

void warn_of_trigger(const TriggerUse& use, const TriggerSpec& trigger, const ConfiguredSource& configured,
                     Problems& problems) {
  for (const auto& [key, value] : trigger.metadata) {
    const std::string field = metadata_field(trigger, key);
    const bool names_own_hpa =
        !use.hpa_name.empty() && value.contains("horizontalpodautoscaler") && value.contains(use.hpa_name);
    if (key == "query" && (value.contains(kHpaPrefix) || names_own_hpa))
      problems.warning(field, kNoHpa, kUseWorkloadMetrics);
    if (is_placeholder(trim(value)))
      problems.warning(field, "looks like a placeholder, but spate uses it literally",
                       "fill it in, or check the rendered file");
    if (key.starts_with("activation") && trim(value) == "1" && use.rests_at_zero && !trigger.in_formula)
      problems.warning(field, "wakes the target only above 1, so a single item waits until another arrives",
                       "set it to \"0\" to wake for the first item");
  }
  warn_of_slow_polls(use, trigger, configured, problems);
  warn_of_hidden_outage(trigger, configured, problems);
}

void warn_of_spare_replicas(const TriggerUse& use, size_t index, int64_t partitions, Problems& problems) {
  const TriggerSpec& trigger = use.triggers[index];
  const bool uncapped = parse_boolean(metadata_value(trigger, "allowIdleConsumers")).value_or(false);
  // With several triggers, another trigger may need the additional replicas.
  if (use.triggers.size() > 1 || (!use.max_replicas && !uncapped)) return;
  if (const int most = use.max_replicas.value_or(ScaledObject().max_replicas); most > partitions) {
    problems.warning(
        "spec.maxReplicaCount",
        fmt::format(
            "is {}, but {} has {} partition{}, so {}", most, trigger.field(), partitions, partitions == 1 ? "" : "s",
            uncapped ? "the other replicas would get no messages" : "it never asks for more replicas than that"),
        fmt::format("add partitions, or set it to {}", partitions), ProblemCode::more_replicas_than_partitions);
  }
}

RelatedManifests::RelatedManifests(const std::vector<Manifest>& manifests, const SourceCatalog& catalog)
    : catalog_(catalog) {
  for (const Manifest& manifest : manifests) {
    const ObjectKey& key = manifest.key;
    const JsonView spec = manifest.json["spec"];
    objects_.emplace(key, &manifest);
    if (key.kind == "LimitRange") limit_ranges_[key.ns].push(manifest.json);
    if (const auto count = spec["partitions"].integer(); key.kind == "KafkaTopic" && count > 0)
      partitions_[spec["topicName"].string(key.name)] = *count;
    if (Problems already_reported; key.kind == "ScaledObject")
      scaled_objects_.emplace(parse_scaled_object(manifest.json, already_reported).target, &manifest);
  }
}

void RelatedManifests::check_triggers(const TriggerUse& use, Problems& problems) const {
  const auto target = objects_.find(use.owner.target);
  const auto ranges = limit_ranges_.find(use.owner.meta.ns);
  for (const TriggerSpec& trigger : use.triggers) {
    const TriggerTraits traits = traits_of(catalog_, trigger.type);
    if (traits.partitioned) {
      auto partitions = count_partitions(metadata_value(trigger, "partitionLimitation"));
      if (const auto topic = partitions_.find(std::string(metadata_value(trigger, "topic")));
          topic != partitions_.end())
        partitions = std::min(partitions.value_or(topic->second), topic->second);
      if (partitions) warn_of_spare_replicas(use, trigger.index, *partitions, problems);
    }
    if (trigger.metric_type != MetricType::utilization || !traits.reads_pod_resources() || target == objects_.end())
      continue;
    const auto container = container_without_request(target->second->json["spec"]["template"]["spec"], trigger);
    if (!container || (ranges != limit_ranges_.end() &&
                       limit_range_sets_default(Json::object({{"items", ranges->second}}), trigger.type)))
      continue;
    problems.warning(
        trigger.field(),
        fmt::format("Utilization is a share of the requests, and container {} of {} has no {} request",
                    quote(*container), use.owner.target.text(), trigger.type),
        fmt::format("set resources.requests.{}, unless a LimitRange does, or use AverageValue", trigger.type));
  }
}

void RelatedManifests::check_related_manifest(const Manifest& manifest, Problems& problems) const {
  const JsonView spec = manifest.json["spec"];
  if (const auto owner = scaled_objects_.find(manifest.key);
      owner != scaled_objects_.end() && !spec["replicas"].is_null()) {
    problems.warning(
        "spec.replicas",
        fmt::format("resets the count that {} sets, whenever this file is applied or a GitOps tool syncs it",
                    owner->second->key.text()),
        "remove it");
  }
  if (manifest.key.kind == "PrometheusRule" && spec.dump().contains(kHpaPrefix))
    problems.warning("spec", kNoHpa, kUseWorkloadMetrics);
}

void RelatedManifests::check_misplaced_wait_target(const Manifest& manifest, Problems& problems) const {
  const JsonView metadata = manifest.json["metadata"];
  const JsonView pod_template = manifest.json["spec"]["template"];
  const auto found = scaled_objects_.find(manifest.key);
  const Manifest* owner = manifest.key.kind == "ScaledObject" ? &manifest
                          : found != scaled_objects_.end()    ? found->second
                                                              : nullptr;
  if (owner == nullptr && pod_template.is_null()) return;
  for (const std::string_view key : {"spate.sh/target-wait", "spate.sh/item-time"}) {
    // Tools such as Kustomize put one annotation on every object, and then the copies do no harm.
    if (owner != nullptr && !owner->json["metadata"]["annotations"][key].is_null()) continue;
    for (const auto& [field, map] :
         {std::pair("metadata.annotations", metadata["annotations"]), std::pair("metadata.labels", metadata["labels"]),
          std::pair("spec.template.metadata.annotations", pod_template["metadata"]["annotations"])}) {
      if (map[key].is_null()) continue;
      problems.warning(
          fmt::format("{}.{}", field, key), "has no effect here",
          "move it to metadata.annotations of " + (owner != nullptr ? owner->key.text() : "the ScaledObject"));
    }
  }
}

bool limit_range_sets_default(JsonView ranges, const std::string& resource) {
  return std::ranges::any_of(ranges["items"].items(), [&](JsonView range) {
    return std::ranges::any_of(range["spec"]["limits"].items(), [&](JsonView limit) {
      return limit["type"].text() == "Container" &&
             (!limit["default"][resource].is_null() || !limit["defaultRequest"][resource].is_null());
    });
  });
}

std::optional<std::string> container_without_request(JsonView pod, const TriggerSpec& trigger) {
  const std::string_view only = metadata_value(trigger, "containerName");
  if (only.empty() && has_request_or_limit(pod["resources"], trigger.type)) return std::nullopt;
  for (const auto container : pod["containers"].items()) {
    if ((only.empty() || only == container["name"].text()) &&
        !has_request_or_limit(container["resources"], trigger.type))
      return container["name"].string();
  }
  return std::nullopt;
}

}  // namespace spate
