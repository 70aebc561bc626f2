#include "spec/objects/scaled_job.h"

#include "base/text.h"
#include "spec/fields/fields.h"

namespace spate {
namespace {

constexpr size_t kLongestLabel = 63;

void parse_metadata(JsonView metadata, ScaledJob& object, Problems& problems) {
  if (object.meta.name.size() > kLongestLabel) {
    problems.error("metadata.name", "is longer than 63 characters, so it cannot be a label of its Jobs", "shorten it");
  }
  object.generation = metadata["generation"].integer().value_or(0);
  object.job_annotations = to_text_map(metadata["annotations"]);
  object.job_labels = to_text_map(metadata["labels"]);
  for (const auto& label : split(metadata["annotations"]["scaledjob.keda.sh/job-excluded-labels"].text(), ','))
    object.job_labels.erase(label);

  Json honoured = metadata["annotations"];
  for (const char* name : {"paused-replicas", "paused-scale-in", "paused-scale-out", "force-activation"}) {
    const std::string key = std::string("autoscaling.keda.sh/") + name;
    if (honoured[key].is_null()) continue;
    honoured.erase(key);
    problems.warning("metadata.annotations." + key, "has no effect on a ScaledJob",
                     "remove it; to stop new Jobs, set autoscaling.keda.sh/paused");
  }
  for (const std::string key : {"spate.sh/target-wait", "spate.sh/item-time"}) {
    if (honoured[key].is_null()) continue;
    honoured.erase(key);
    problems.warning("metadata.annotations." + key, "has no effect on a ScaledJob, which starts Jobs as items arrive",
                     "remove it, or run the workers as a Deployment with a ScaledObject");
  }
  const Annotations annotations = parse_annotations(honoured, problems);
  object.paused = annotations.paused;
  object.pace = annotations.pace;
}

void parse_bounds(const Fields& spec, ScaledJob& object, Problems& problems) {
  object.min_jobs = spec.count("minReplicaCount").value_or(0);
  object.max_jobs = spec.count("maxReplicaCount");
  if (object.max_jobs && object.min_jobs > *object.max_jobs) {
    problems.warning(spec.path("minReplicaCount"),
                     fmt::format("{} is above maxReplicaCount, so {} applies", object.min_jobs, *object.max_jobs),
                     "lower minReplicaCount or raise maxReplicaCount");
    object.min_jobs = *object.max_jobs;
  }
  object.successes_kept = spec.count("successfulJobsHistoryLimit").value_or(object.successes_kept);
  object.failures_kept = spec.count("failedJobsHistoryLimit").value_or(object.failures_kept);
}

JobStrategy parse_strategy(const Fields& fields, Problems& problems) {
  using Formula = JobStrategy::Formula;
  constexpr auto kShare = "customScalingRunningJobPercentage";
  JobStrategy strategy{
      .formula =
          static_cast<Formula>(fields.choice("strategy", {"default", "custom", "accurate", "eager"}).value_or(0)),
      .combination = static_cast<JobStrategy::Combination>(
          fields.choice("multipleScalersCalculation", {"max", "min", "avg", "sum"}).value_or(0)),
      .deduction = fields.count("customScalingQueueLengthDeduction", std::numeric_limits<int>::min()).value_or(0)};
  for (const auto condition : fields["pendingPodConditions"].items())
    strategy.pending_conditions.push_back(condition.string());
  const auto share = parse_number(trim(fields[kShare].text()));
  strategy.running_share = share.value_or(0);
  if (strategy.formula == Formula::custom && !share) {
    problems.warning(fields.path(kShare), quote(fields[kShare].text()) + " is not a number, so `default` applies",
                     "write a share such as \"0.5\"");
    strategy.formula = Formula::standard;
  }
  return strategy;
}

// KEDA defaults to `immediate`, which deletes running Jobs. spate does so only if the manifest asks for it.
ScaledJob::Rollout parse_rollout(JsonView spec) {
  if (spec["rolloutStrategy"].text(spec["rollout"]["strategy"].text()) != "immediate")
    return ScaledJob::Rollout::gradual;
  return spec["rollout"]["propagationPolicy"].text() == "foreground" ? ScaledJob::Rollout::foreground
                                                                     : ScaledJob::Rollout::background;
}

std::vector<TriggerSpec> parse_job_triggers(JsonView written, Problems& problems) {
  std::vector<TriggerSpec> usable;
  for (TriggerSpec& trigger : parse_triggers(written, problems)) {
    const std::string field = trigger.field();
    if (trigger.is_resource()) {
      problems.warning(field, trigger.type + " does not start Jobs, so it is skipped", "remove this trigger");
      continue;
    }
    if (trigger.metric_type) problems.error(field + ".metricType", "does not apply to a ScaledJob", "remove it");
    trigger.use_cached_metrics = false;
    usable.push_back(std::move(trigger));
  }
  return usable;
}

}  // namespace

ScaledJob parse_scaled_job(JsonView manifest, Problems& problems) {
  const Fields spec(manifest["spec"], "spec", problems);
  ScaledJob object{.meta = parse_object_meta(manifest), .job_spec = spec["jobTargetRef"]};
  parse_metadata(manifest["metadata"], object, problems);
  object.env_container = spec["envSourceContainerName"].string();
  object.polling_interval = spec.seconds("pollingInterval", 1);
  parse_bounds(spec, object, problems);
  object.rollout = parse_rollout(manifest["spec"]);
  object.strategy = parse_strategy(spec.child("scalingStrategy"), problems);
  object.triggers = parse_job_triggers(spec["triggers"], problems);
  return object;
}

}  // namespace spate
