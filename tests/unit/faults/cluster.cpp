#include "faults/cluster.h"

#include <array>

namespace spate::faults {
namespace {

Json phase(std::string_view name) { return Json::object({{"status", Json::object({{"phase", name}})}}); }

}  // namespace

bool is_finished(JsonView job) { return job["status"]["conditions"].is_array(); }
bool is_suspended(JsonView job) { return job["spec"]["suspend"].boolean().value_or(false); }
bool is_scheduled(JsonView job) { return job["metadata"]["annotations"][kScheduleAnnotation].is_string(); }

Cluster::Cluster(Loop& loop, Dice& dice, bool through_hpas, bool with_wait_target, ApiServer::Observer observer)
    : server(loop,
             [this, observer = std::move(observer)](const std::string& plural, const Change& change, const Call* call) {
               observer(plural, change, call);
               changed(plural, change);
             }),
      apps(choose_apps(dice, through_hpas, with_wait_target)),
      loop_(loop),
      dice_(dice),
      controllers_(loop) {}

App* Cluster::find_app(std::string_view name) {
  const auto found = std::ranges::find(apps, name, &App::name);
  return found == apps.end() ? nullptr : &*found;
}

int Cluster::running_pods(const App& app) { return static_cast<int>(pods_of(app, "Running").size()); }

std::vector<JsonView> Cluster::unfinished_jobs() {
  std::vector<JsonView> jobs;
  for (const auto& [name, job] : server.collection("jobs").objects) {
    if (!is_finished(*job) && !is_scheduled(*job)) jobs.push_back(job->view());
  }
  return jobs;
}

void Cluster::fill(App& app, int length) {
  Queue& queue = app.queue;
  if (app.has_wait_target()) {
    // Items that were taken out by hand would look like finished work, so this queue is only ever topped up.
    length = std::max(length, queue.length);
    queue.arrivals += length - queue.length;
  }
  queue.length = length;
  if (app.has_wait_target()) hand_out_items(app);
  if (queue.pushes && loop_.now() >= queue.faulty_until) queue.followers.notify_all();
}

void Cluster::hand_out_items(App& app) {
  for (std::string& pod : pods_of(app, "Running")) {
    if (app.queue.length == 0 || !busy_pods_.insert(pod).second) continue;
    --app.queue.length;
    ++app.queue.in_flight;
    workers_.spawn(work_on_item(app, std::move(pod)));
  }
}

// The item takes its time even if the pod is removed. It is the referee that says whether the pod could be removed.
Task<> Cluster::work_on_item(App& app, std::string pod) {
  co_await sleep_for(dice_.span(app.item_time * 4 / 5, app.item_time * 6 / 5));
  busy_pods_.erase(pod);
  --app.queue.in_flight;
  fill(app, app.queue.length);
}

void Cluster::churn(const App& app, Duration length, Duration interval) {
  churning_ = Running(loop_, change_status(app, loop_.now() + length, interval));
}

Task<> Cluster::change_status(const App& app, Time until, Duration interval) {
  while (loop_.now() < until) {
    server.patch("deployments", app.name, json("{{'status': {{'collisionCount': {}}}}}", ++status_changes_));
    co_await sleep_for(dice_.span(interval / 2, interval));
  }
}

void Cluster::restore(ApiServer::Backup backup) {
  server.restore(std::move(backup));
  controllers_.emplace(loop_);
  for (App& app : apps) {
    if (app.runs_jobs) continue;
    controllers_->spawn(start_pods(app, pods_of(app, "Pending")));
    controllers_->spawn(reconcile(app));
  }
  for (const auto& [name, job] : server.collection("jobs").objects) {
    if (!is_finished(*job) && !is_suspended(*job)) controllers_->spawn(run_job(*job));
  }
}

void Cluster::changed(const std::string& plural, const Change& change) {
  const JsonView after = *change.after;
  App* app = find_app(after["metadata"]["name"].text());
  const bool has_new_spec = !change.before || change.deleted || (*change.before)["spec"] != after["spec"];
  if (plural == "deployments" && app != nullptr && has_new_spec) controllers_->spawn(reconcile(*app));
  if (plural == "scaledobjects" && app != nullptr && change.deleted)
    server.remove("horizontalpodautoscalers", app->hpa_name());
  if (plural != "jobs") return;
  if (change.deleted) return server.remove("pods", after["metadata"]["uid"].string());
  if (!is_suspended(after) && (!change.before || is_suspended(*change.before))) controllers_->spawn(run_job(after));
}

std::vector<std::string> Cluster::pods_of(const App& app, std::string_view phase) {
  std::vector<std::string> names;
  for (const auto& [name, pod] : server.collection("pods").objects) {
    if (name.starts_with(app.name) && (*pod)["status"]["phase"].text() == phase) names.push_back(name);
  }
  return names;
}

// Creates or removes pods to match the Deployment's count. Like a ReplicaSet, it removes Pending pods first.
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
  for (auto& wave : waves) controllers_->spawn(start_pods(app, std::move(wave)));
  const JsonView generation = deployment(app)["metadata"]["generation"];
  server.patch("deployments", app.name, json("{{'status': {{'observedGeneration': {}}}}}", generation.dump()));
  show_counts(app);
}

Task<> Cluster::start_pods(App& app, std::vector<std::string> names) {
  co_await sleep_for(dice_.span(app.pod_start / 2, app.pod_start));
  for (const auto& name : names) server.patch("pods", name, phase("Running"));
  show_counts(app);
  if (app.has_wait_target()) fill(app, app.queue.length);
}

void Cluster::show_counts(const App& app) {
  const int running = running_pods(app);
  server.patch("deployments", app.name,
               json("{{'status': {{'replicas': {0}, 'updatedReplicas': {0}, 'readyReplicas': {1}}}}}",
                    running + std::ssize(pods_of(app, "Pending")), running));
}

// A Job has one pod, which is named after the Job's uid and takes one item.
Task<> Cluster::run_job(Json job) {
  const JsonView metadata = job["metadata"];
  App& app = *find_app(metadata["labels"][kJobLabel].text());
  const std::string name = metadata["name"].string();
  const std::string uid = metadata["uid"].string();
  const auto exists = [&] { return server.find("jobs", name)["metadata"]["uid"].text() == uid; };
  if (exists() && server.find("pods", uid).is_null()) {
    server.create("pods", phase("Pending").set("metadata", json("{{'name': '{0}', 'labels': {{'{1}': '{2}'}}, "
                                                                "'ownerReferences': [{{'kind': 'Job', "
                                                                "'name': '{3}', 'uid': '{0}'}}]}}",
                                                                uid, kJobLabel, app.name, name)));
  }
  co_await sleep_for(dice_.span(app.pod_start / 4, app.pod_start / 2));
  if (!exists()) co_return;
  server.patch("pods", uid, phase("Running"));
  fill(app, std::max(app.queue.length - 1, 0));
  co_await sleep_for(dice_.span(100ms, 25s));
  if (!exists()) co_return;
  server.patch("pods", uid, phase("Succeeded"));
  server.patch(
      "jobs", name,
      json("{{'status': {{'completionTime': '{}', 'conditions': [{{'type': 'Complete', 'status': 'True'}}]}}}}",
           format_rfc3339(loop_.wall())));
}

}  // namespace spate::faults
