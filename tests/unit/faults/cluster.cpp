#include "faults/cluster.h"

#include "base/encoding.h"
#include "spec/object_meta.h"

namespace spate::faults {
namespace {

constexpr const char* kJobLabel = "scaledjob.keda.sh/name";

// JSON, with ' for ".
template <class... Args>
Json json(fmt::format_string<Args...> format, Args&&... args) {
  std::string text = fmt::format(format, std::forward<Args>(args)...);
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text).value();
}

Json keda_object(const char* kind, const App& app, const Json& spec) {
  const Json annotations = Json::object({{"autoscaling.keda.sh/paused", app.paused ? "true" : "false"},
                                         {"spate.sh/pace", app.keda_pace ? "keda" : "fast"}});
  return Json::object({{"apiVersion", kKedaApiVersion},
                       {"kind", kind},
                       {"metadata", Json::object({{"name", app.name}, {"annotations", annotations}})},
                       {"spec", spec}});
}

Json manifest(const App& app) {
  Json spec =
      json("{{'maxReplicaCount': {}, 'triggers': [{{'type': 'queue', 'authenticationRef': {{'name': '{}'}}}}]}}",
           app.max, app.name);
  if (app.runs_jobs) {
    spec.set("jobTargetRef", json("{{'template': {{'spec': {{'containers': [{{'name': 'w', 'image': 'w'}}]}}}}}}"));
    spec.set("scalingStrategy", Json::object({{"strategy", app.strategy}})).set("successfulJobsHistoryLimit", 2);
    return keda_object("ScaledJob", app, spec);
  }
  spec.set("scaleTargetRef", Json::object({{"name", app.name}}));
  spec.set("minReplicaCount", app.min).set("cooldownPeriod", app.cooldown / 1s);
  if (app.fallback > 0)
    spec.set("fallback", Json::object({{"failureThreshold", kFailureThreshold}, {"replicas", app.fallback}}));
  Json behavior;
  if (app.window) behavior.set("scaleDown", Json::object({{"stabilizationWindowSeconds", *app.window / 1s}}));
  if (app.pods_per_period > 0) {
    behavior.set("scaleUp", json("{{'policies': [{{'type': 'Pods', 'value': {}, 'periodSeconds': {}}}]}}",
                                 app.pods_per_period, kScaleUpPeriod / 1s));
  }
  if (!behavior.is_null())
    spec.set("advanced", json("{{'horizontalPodAutoscalerConfig': {{'behavior': {}}}}}", behavior.dump()));
  return keda_object("ScaledObject", app, spec);
}

Json secret(const App& app) {
  return json("{{'metadata': {{'name': '{}'}}, 'data': {{'password': '{}'}}}}", app.name,
              to_base64(std::to_string(app.queue.password)));
}

Json phase(std::string_view name) { return Json::object({{"status", Json::object({{"phase", name}})}}); }

void choose_settings(App& app, Dice& dice) {
  app.queue.pushes = !dice.one_in(4);
  app.pod_start = dice.span(200ms, dice.one_in(2) ? 2s : 40s);
  app.max = app.runs_jobs ? dice.count(2, 8) : dice.count(6, 24);
  app.strategy = dice.one_in(2) ? "default" : "accurate";
  if (app.runs_jobs) return;
  app.keda_pace = dice.one_in(5);
  app.min = dice.one_in(3) ? dice.count(1, 2) : 0;
  app.cooldown = dice.count(0, 60) * 1s;
  if (!dice.one_in(3)) app.window = dice.count(0, 45) * 1s;
  if (dice.one_in(3)) app.pods_per_period = dice.count(2, 6);
  if (dice.one_in(4)) app.fallback = dice.count(2, 6);
}

}  // namespace

bool is_finished(JsonView job) { return job["status"]["conditions"].is_array(); }

Cluster::Cluster(Loop& loop, Dice& dice, ApiServer::Observer observer)
    : server(loop,
             [this, observer = std::move(observer)](const std::string& plural, const Change& change, const Call* call) {
               observer(plural, change, call);
               changed(plural, change);
             }),
      loop_(loop),
      dice_(dice),
      controllers_(loop) {
  for (const char* name : {"web", "mail", "batch"}) {
    App& app = apps.emplace_back();
    app.name = name;
    app.runs_jobs = app.name == "batch";
    choose_settings(app, dice);
  }
}

void Cluster::install() {
  server.create("configmaps", json("{{'metadata': {{'name': '{}'}}}}", kBrake));
  for (const App& app : apps) {
    server.create("secrets", secret(app));
    server.create(
        "triggerauthentications",
        keda_object(
            "TriggerAuthentication", app,
            json("{{'secretTargetRef': [{{'parameter': 'password', 'name': '{}', 'key': 'password'}}]}}", app.name)));
    server.create(app.runs_jobs ? "scaledjobs" : "scaledobjects", manifest(app));
    if (app.runs_jobs) continue;
    server.create("deployments", json("{{'metadata': {{'name': '{0}'}}, 'spec': {{'replicas': {1}, 'selector': "
                                      "{{'matchLabels': {{'app': '{0}'}}}}}}}}",
                                      app.name, dice_.count(0, 3)));
  }
}

App& Cluster::app(std::string_view name) { return *std::ranges::find(apps, name, &App::name); }

int Cluster::replicas(const App& app) {
  return static_cast<int>(server.find("deployments", app.name)["spec"]["replicas"].integer().value());
}

int Cluster::running_pods(const App& app) { return static_cast<int>(pods_of(app, "Running").size()); }

int Cluster::unfinished_jobs() {
  return static_cast<int>(std::ranges::count_if(server.collection("jobs").objects,
                                                [](const auto& job) { return !is_finished(*job.second); }));
}

void Cluster::fill(App& app, int length) {
  Queue& queue = app.queue;
  queue.length = length;
  if (queue.pushes && loop_.now() >= queue.faulty_until) queue.followers.notify_all();
}

void Cluster::apply(const App& app) {
  server.patch(app.runs_jobs ? "scaledjobs" : "scaledobjects", app.name, manifest(app));
}

void Cluster::rotate_password(App& app) {
  ++app.queue.password;
  server.patch("secrets", app.name, secret(app));
}

void Cluster::changed(const std::string& plural, const Change& change) {
  const JsonView metadata = (*change.after)["metadata"];
  if (plural == "deployments" && (!change.before || (*change.before)["spec"] != (*change.after)["spec"]))
    controllers_.spawn(reconcile(app(metadata["name"].text())));
  if (plural == "jobs" && !change.before)
    controllers_.spawn(run_job(app(metadata["labels"][kJobLabel].text()), *change.after));
  if (plural == "jobs" && change.deleted) server.remove("pods", metadata["uid"].string());
}

std::vector<std::string> Cluster::pods_of(const App& app, std::string_view phase) {
  std::vector<std::string> names;
  for (const auto& [name, pod] : server.collection("pods").objects) {
    if (name.starts_with(app.name) && (*pod)["status"]["phase"].text() == phase) names.push_back(name);
  }
  return names;
}

// As a ReplicaSet does, it removes Pending pods first.
Task<> Cluster::reconcile(App& app) {
  co_await sleep_for(dice_.span(1ms, 50ms));
  auto pods = pods_of(app, "Running");
  std::ranges::move(pods_of(app, "Pending"), std::back_inserter(pods));
  for (; std::ssize(pods) > replicas(app); pods.pop_back()) server.remove("pods", pods.back());
  std::array<std::vector<std::string>, 2> waves;
  for (auto count = std::ssize(pods); count < replicas(app); ++count) {
    const std::string& name = dice_.pick(waves).emplace_back(fmt::format("{}-{}", app.name, ++pods_made_));
    server.create(
        "pods", phase("Pending").set("metadata", json("{{'name': '{}', 'labels': {{'app': '{}'}}}}", name, app.name)));
  }
  for (auto& wave : waves) controllers_.spawn(start_pods(app, std::move(wave)));
  const JsonView generation = server.find("deployments", app.name)["metadata"]["generation"];
  server.patch("deployments", app.name, json("{{'status': {{'observedGeneration': {}}}}}", generation.dump()));
  show_counts(app);
}

Task<> Cluster::start_pods(App& app, std::vector<std::string> names) {
  co_await sleep_for(dice_.span(app.pod_start / 2, app.pod_start));
  for (const auto& name : names) server.patch("pods", name, phase("Running"));
  show_counts(app);
}

void Cluster::show_counts(const App& app) {
  const int running = running_pods(app);
  server.patch("deployments", app.name,
               json("{{'status': {{'replicas': {0}, 'updatedReplicas': {0}, 'readyReplicas': {1}}}}}",
                    running + std::ssize(pods_of(app, "Pending")), running));
}

// Its one pod, which is named after its uid, takes one item.
Task<> Cluster::run_job(App& app, Json job) {
  const std::string name = job["metadata"]["name"].string();
  const std::string uid = job["metadata"]["uid"].string();
  const Json metadata = json(
      "{{'name': '{0}', 'labels': {{'{1}': '{2}'}}, 'ownerReferences': [{{'kind': 'Job', "
      "'name': '{3}', 'uid': '{0}'}}]}}",
      uid, kJobLabel, app.name, name);
  server.create("pods", phase("Pending").set("metadata", metadata));
  co_await sleep_for(dice_.span(app.pod_start / 4, app.pod_start / 2));
  server.patch("pods", uid, phase("Running"));
  fill(app, std::max(app.queue.length - 1, 0));
  co_await sleep_for(dice_.span(100ms, 25s));
  server.patch("pods", uid, phase("Succeeded"));
  server.patch(
      "jobs", name,
      json("{{'status': {{'completionTime': '{}', 'conditions': [{{'type': 'Complete', 'status': 'True'}}]}}}}",
           format_rfc3339(loop_.wall())));
}

}  // namespace spate::faults
