#pragma once

#include <set>

#include "faults/api_server.h"
#include "faults/manifests.h"

namespace spate::faults {

// The simulated cluster: the API server, the apps, and models of Kubernetes' Deployment and Job controllers, garbage
// collector and kubelets, and of the workers of an app with a wait target.
class Cluster {
 public:
  Cluster(Loop& loop, Dice& dice, bool through_hpas, bool with_wait_target, ApiServer::Observer observer);

  // Null if no app has that name.
  App* find_app(std::string_view name);
  // The app's ScaledObject or ScaledJob as it is stored; null if there is none.
  JsonView object(const App& app) { return server.find(app.plural(), app.name); }
  JsonView deployment(const App& app) { return server.find("deployments", app.name); }
  int replicas(const App& app) { return count_of(deployment(app)); }
  int running_pods(const App& app);
  // The unfinished Jobs that were created for the backlog. A Schedule's Jobs are not included.
  std::vector<JsonView> unfinished_jobs();

  void fill(App& app, int length);
  // Keeps changing the status of the app's Deployment, as pods that come and go would.
  void churn(const App& app, Duration length, Duration interval);
  void stop_churn() { churning_ = {}; }
  // Restores the API server's store, after which the controllers start again from what they find there.
  void restore(ApiServer::Backup backup);

  ApiServer server;
  std::deque<App> apps;

 private:
  void changed(const std::string& plural, const Change& change);
  std::vector<std::string> pods_of(const App& app, std::string_view phase);
  Task<> reconcile(App& app);
  Task<> start_pods(App& app, std::vector<std::string> names);
  void show_counts(const App& app);
  Task<> change_status(const App& app, Time until, Duration interval);
  Task<> run_job(Json job);
  void hand_out_items(App& app);
  Task<> work_on_item(App& app, std::string pod);

  Loop& loop_;
  Dice& dice_;
  int pods_made_ = 0;
  int status_changes_ = 0;
  Running churning_;
  std::optional<TaskGroup> controllers_;
  std::set<std::string> busy_pods_;
  TaskGroup workers_{loop_};
};

bool is_finished(JsonView job);
bool is_suspended(JsonView job);
bool is_scheduled(JsonView job);

}  // namespace spate::faults
