#include "faults/manifests.h"

#include "base/encoding.h"
#include "faults/api_server.h"
#include "spec/objects/schedule.h"

namespace spate::faults {
namespace {

Json keda_object(const char* kind, Json metadata, Json spec) {
  return Json::object(
      {{"apiVersion", kKedaApiVersion}, {"kind", kind}, {"metadata", std::move(metadata)}, {"spec", std::move(spec)}});
}

Json direction(std::optional<Duration> window, int pods, Duration period) {
  Json rules;
  if (window) rules.set("stabilizationWindowSeconds", *window / 1s);
  if (pods > 0)
    rules.set("policies", json("[{{'type': 'Pods', 'value': {}, 'periodSeconds': {}}}]", pods, period / 1s));
  return rules;
}

Json annotations(const App& app) {
  Json all = Json::object({{"spate.sh/pace", app.keda_pace ? "keda" : "fast"}});
  if (app.has_wait_target()) all.set("spate.sh/target-wait", fmt::format("{}s", app.target_wait / 1s));
  if (app.states_item_time) all.set("spate.sh/item-time", fmt::format("{}s", app.item_time / 1s));
  return all;
}

Json triggers(const App& app) {
  Json queue = json("{{'type': 'queue', 'authenticationRef': {{'name': '{}'}}}}", app.name);
  if (app.by_value) queue.set("metricType", "Value");
  Json all = Json::array({queue});
  if (app.uses_cpu)
    all.push(json("{{'type': 'cpu', 'metricType': 'Utilization', 'metadata': {{'value': '{}'}}}}", kCpuTarget));
  return all;
}

}  // namespace

Json scaling_manifest(const App& app, int maximum) {
  const Json metadata = Json::object({{"name", app.name}, {"annotations", annotations(app)}});
  Json spec = Json::object({{"maxReplicaCount", maximum}, {"triggers", triggers(app)}});
  if (app.runs_jobs) {
    spec.set("jobTargetRef", job_template("first")).set("successfulJobsHistoryLimit", 2);
    spec.set("scalingStrategy", Json::object({{"strategy", app.strategy}}));
    if (!app.rollout.empty()) spec.set("rollout", Json::object({{"strategy", app.rollout}}));
    return keda_object("ScaledJob", metadata, spec);
  }
  spec.set("scaleTargetRef", Json::object({{"name", app.name}}));
  spec.set("minReplicaCount", app.min);
  if (!app.has_wait_target() || app.cooldown > 0s) spec.set("cooldownPeriod", app.cooldown / 1s);
  if (app.fallback > 0)
    spec.set("fallback", Json::object({{"failureThreshold", kFailureThreshold}, {"replicas", app.fallback}}));
  Json behavior;
  if (app.has_up_rules()) behavior.set("scaleUp", direction(app.up_window, app.up_pods, kScaleUpPeriod));
  if (app.has_down_rules()) behavior.set("scaleDown", direction(app.down_window, app.down_pods, kScaleDownPeriod));
  if (!behavior.is_null())
    spec.set("advanced", json("{{'horizontalPodAutoscalerConfig': {{'behavior': {}}}}}", behavior.dump()));
  return keda_object("ScaledObject", metadata, spec);
}

Json authentication_manifest(const App& app) {
  return keda_object(
      "TriggerAuthentication", Json::object({{"name", app.name}}),
      json("{{'secretTargetRef': [{{'parameter': 'password', 'name': '{}', 'key': 'password'}}]}}", app.name));
}

Json secret_manifest(const App& app) {
  return json("{{'metadata': {{'name': '{}'}}, 'data': {{'password': '{}'}}}}", app.name,
              to_base64(std::to_string(app.queue.password)));
}

Json deployment_manifest(const std::string& name, int replicas, const char* ns) {
  return json(
      "{{'metadata': {{'name': '{0}', 'namespace': '{1}'}}, "
      "'spec': {{'replicas': {2}, 'selector': {{'matchLabels': {{'app': '{0}'}}}}}}}}",
      name, ns, replicas);
}

Json target_manifest(const App& app, int replicas) {
  Json manifest = deployment_manifest(app.name, replicas, kNamespace);
  if (!app.has_wait_target()) return manifest;
  Json spec = manifest["spec"];
  spec.set("template", json("{{'spec': {{'containers': [{{'name': 'worker'}}], 'terminationGracePeriodSeconds': {}}}}}",
                            kGrace / 1s));
  return manifest.set("spec", spec);
}

Json hung_manifest(const std::string& name) {
  return keda_object("ScaledObject", Json::object({{"name", name}, {"namespace", kHungNamespace}}),
                     json("{{'scaleTargetRef': {{'name': '{}'}}, 'triggers': [{{'type': 'constant'}}]}}", name));
}

Json schedule_manifest(const std::string& name, const App& app, std::optional<WallTime> at, Json spec) {
  spec.set("targetRef", Json::object({{"name", app.name}, {"kind", app.runs_jobs ? "ScaledJob" : "ScaledObject"}}));
  if (at) {
    spec.set("at", format_rfc3339(*at));
  } else {
    spec.set("cron", fmt::format("*/{} * * * *", kCronPeriod / 1min)).set("timeZone", "UTC");
  }
  return keda_object("Schedule", Json::object({{"name", name}}), spec).set("apiVersion", kSpateApiVersion);
}

Json job_template(const std::string& image) {
  return json("{{'template': {{'spec': {{'containers': [{{'name': 'worker', 'image': '{}'}}]}}}}}}", image);
}

std::string image_of(JsonView job_spec) { return job_spec["template"]["spec"]["containers"].at(0)["image"].string(); }

}  // namespace spate::faults
