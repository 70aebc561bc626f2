#include "faults/people.h"

namespace spate::faults {

void People::install() {
  cluster_.server.create("configmaps", json("{{'metadata': {{'name': '{}'}}}}", kBrake));
  for (const App& app : cluster_.apps) {
    cluster_.server.create("secrets", secret_manifest(app));
    cluster_.server.create("triggerauthentications", authentication_manifest(app));
    if (!app.runs_jobs) create_target(app, dice_.count(0, 3));
    add_object(app);
  }
}

void People::do_something() {
  App& app = dice_.pick(cluster_.apps);
  // Anything that stops scaling is soon undone, or little else would be tested.
  if (dice_.one_in(3) && release_brake()) return;
  if (!dice_.one_in(3) && unblock(app)) return;
  dice_.one_in(3) ? edit(app) : fill_randomly(app);
}

void People::edit(App& app) {
  switch (dice_.count(1, app.runs_jobs ? 9 : 12)) {
    case 1: return set_frozen(true);
    case 2: return set_capped(true);
    case 3: return set_paused(app, true);
    case 4: return edit_maximum(app, choose_maximum(app, dice_));
    case 5:
      world_.tell("{} gets a new password", app.name);
      ++app.queue.password;
      return cluster_.server.patch("secrets", app.name, secret_manifest(app));
    case 6:
    case 7: return add_random_schedule(app);
    case 8: return app.runs_jobs ? edit_template(app) : scale_by_hand(app);
    case 9: return app.runs_jobs ? edit_template(app) : delete_schedules();
    case 10: return set_invalid(app, true);
    case 11: return delete_object(app);
    default:
      delete_target(app);
      if (dice_.one_in(2)) create_target(app, dice_.count(0, 3));
  }
}

void People::unblock_scaling() {
  while (release_brake()) continue;
  delete_schedules();
  for (const App& app : cluster_.apps) {
    while (unblock(app)) continue;
  }
}

// Undoes one thing that stops the app from scaling. Returns false if there was none.
bool People::unblock(const App& app) {
  const JsonView object = cluster_.object(app);
  if (!app.runs_jobs && cluster_.deployment(app).is_null()) {
    create_target(app, dice_.count(0, 3));
  } else if (object.is_null()) {
    add_object(app);
  } else if (object["metadata"]["annotations"][kPaused].text() == "true") {
    set_paused(app, false);
  } else if (!object["spec"]["idleReplicaCount"].is_null()) {
    set_invalid(app, false);
  } else {
    return false;
  }
  return true;
}

// Lifts the freeze or, if there is none, the cap. Returns false if neither was on.
bool People::release_brake() {
  const JsonView brake = cluster_.server.find("configmaps", kBrake)["data"];
  if (brake["frozen"].text() == "true") {
    set_frozen(false);
  } else if (brake["maxAddedPerMinute"].text("none") != "none") {
    set_capped(false);
  } else {
    return false;
  }
  return true;
}

void People::fill_randomly(App& app) {
  fill(app, dice_.one_in(3) ? 0 : dice_.count(1, app.runs_jobs ? 10 : dice_.one_in(2) ? 25 : 130));
  if (!app.uses_cpu || dice_.one_in(2)) return;
  app.cpu_load = dice_.count(0, 20) * kCpuTarget;
  world_.tell("{} uses the cpu of {} pods", app.name, app.cpu_load / kCpuTarget);
}

void People::fill(App& app, int length) {
  world_.tell("{} has {} items", app.name, length);
  cluster_.fill(app, length);
}

void People::add_object(const App& app) {
  const Json manifest = scaling_manifest(app, choose_maximum(app, dice_));
  world_.tell("{} is applied: {}, {}", app.name, app.queue.pushes ? "pushed" : "polled", manifest.dump());
  cluster_.server.create(app.plural(), manifest);
}

void People::delete_object(const App& app) {
  world_.tell("the ScaledObject of {} is deleted", app.name);
  cluster_.server.remove(app.plural(), app.name);
}

void People::set_paused(const App& app, bool paused) {
  world_.tell("{} is {}", app.name, paused ? "paused" : "resumed");
  patch_object(app, json("{{'metadata': {{'annotations': {{'{}': '{}'}}}}}}", kPaused, paused));
}

// An idleReplicaCount that is not below the minimum is an error.
void People::set_invalid(const App& app, bool invalid) {
  world_.tell("{} is made {}", app.name, invalid ? "invalid" : "valid again");
  patch_object(app, json("{{'spec': {{'idleReplicaCount': {}}}}}", invalid ? "5" : "null"));
}

void People::edit_maximum(const App& app, int maximum) {
  world_.tell("{} gets a maximum of {}", app.name, maximum);
  patch_object(app, json("{{'spec': {{'maxReplicaCount': {}}}}}", maximum));
}

void People::edit_template(const App& app) {
  world_.tell("{} gets a new template, with the rollout '{}'", app.name, app.rollout);
  const Json edited = job_template(fmt::format("image-{}", ++names_used_));
  patch_object(app, json("{{'spec': {{'jobTargetRef': {}}}}}", edited.dump()));
}

void People::scale_by_hand(const App& app) {
  const int count = dice_.count(0, 30);
  world_.tell("a person scales {} to {}", app.name, count);
  cluster_.server.patch("deployments", app.name, json("{{'spec': {{'replicas': {}}}}}", count));
}

void People::delete_target(const App& app) {
  world_.tell("the Deployment of {} is deleted", app.name);
  cluster_.server.remove("deployments", app.name);
}

void People::create_target(const App& app, int replicas) {
  world_.tell("the Deployment of {} is created with {} replicas", app.name, replicas);
  cluster_.server.create("deployments", target_manifest(app, replicas));
}

void People::add_random_schedule(const App& app) {
  std::optional<WallTime> at;
  if (!dice_.one_in(3)) at = std::chrono::floor<std::chrono::seconds>(world_.loop.wall()) + dice_.count(-5, 20) * 1s;
  if (app.runs_jobs && !dice_.one_in(3)) return add_schedule(app, at, json("{{'jobs': {}}}", dice_.count(1, 5)));
  const bool is_floor = dice_.one_in(2);
  add_schedule(app, at,
               json("{{'{}': {}, 'duration': '{}s'}}", is_floor ? "floor" : "ceiling",
                    dice_.count(is_floor ? 1 : 0, app.runs_jobs ? 4 : 12), dice_.count(5, 60)));
}

void People::add_schedule(const App& app, std::optional<WallTime> at, const Json& spec) {
  const Json manifest = schedule_manifest(fmt::format("schedule-{}", ++names_used_), app, at, spec);
  world_.tell("a Schedule is added: {}", manifest["spec"].dump());
  cluster_.server.create("schedules", manifest);
}

// Keeps the one-time Schedules that start Jobs, so that the referee can check that they fire in the end.
void People::delete_schedules() {
  for (const auto& [name, schedule] : ApiServer::Objects(cluster_.server.collection("schedules").objects)) {
    if (const JsonView spec = (*schedule)["spec"]; !spec["jobs"].is_null() && !spec["at"].is_null()) continue;
    world_.tell("{} is deleted", name);
    cluster_.server.remove("schedules", name);
  }
}

void People::set_frozen(bool frozen) {
  world_.tell("the freeze is {}", frozen ? "on" : "off");
  cluster_.server.patch("configmaps", kBrake, json("{{'data': {{'frozen': '{}'}}}}", frozen));
}

void People::set_capped(bool capped) {
  world_.tell("the cap is {}", capped ? "on" : "off");
  cluster_.server.patch("configmaps", kBrake,
                        json("{{'data': {{'maxAddedPerMinute': '{}'}}}}", capped ? std::to_string(kCap) : "none"));
}

void People::fill_hung_namespace(int objects) {
  world_.tell("{} objects want to scale in a namespace where writes hang", objects);
  for (const char* plural : {"scaledobjects", "deployments"}) {
    for (const auto& [name, object] : ApiServer::Objects(cluster_.server.collection(plural).objects)) {
      if ((*object)["metadata"]["namespace"].text() == kHungNamespace) cluster_.server.remove(plural, name);
    }
  }
  for (int i = 0; i < objects; ++i) {
    const std::string name = fmt::format("hung-{}", i);
    cluster_.server.create("deployments", deployment_manifest(name, 0, kHungNamespace));
    cluster_.server.create("scaledobjects", hung_manifest(name));
  }
}

}  // namespace spate::faults
