#pragma once

#include <deque>

#include "base/subscribers.h"
#include "faults/api_server.h"
#include "faults/clocks.h"

namespace spate::faults {

// What an app's trigger measures.
struct Queue {
  enum class Fault { refuses, hangs, gives_nan, loses_pushes };

  int length = 0;
  bool pushes = true;
  int password = 0;
  Fault fault = Fault::refuses;
  Time faulty_until = kLongAgo;
  Subscribers<bool> followers;
};

// A ScaledObject and its Deployment, or a ScaledJob. Its objects and its queue all have its name.
struct App {
  int per_replica() const { return runs_jobs ? 1 : 5; }

  std::string name;
  bool runs_jobs = false;
  bool keda_pace = false;
  int min = 0;
  int max = 0;
  Duration cooldown{};
  std::optional<Duration> window;  // Of behavior.scaleDown.
  int pods_per_period = 0;         // Of behavior.scaleUp; 0 for none.
  int fallback = 0;                // Its replicas; 0 for none.
  bool paused = false;
  std::string strategy;
  Duration pod_start{};
  Queue queue;
};

inline constexpr Duration kScaleUpPeriod = 20s;
inline constexpr int kFailureThreshold = 2;
inline constexpr const char* kBrake = "spate-brake";

// A few apps with settings by chance, and what Kubernetes' controllers and kubelets would do for them.
class Cluster {
 public:
  Cluster(Loop& loop, Dice& dice, ApiServer::Observer observer);

  // Creates the apps' objects.
  void install();
  App& app(std::string_view name);
  int replicas(const App& app);
  int running_pods(const App& app);
  int unfinished_jobs();

  void fill(App& app, int length);
  // Stores what has changed in the app's settings.
  void apply(const App& app);
  void rotate_password(App& app);

  ApiServer server;
  std::deque<App> apps;

 private:
  void changed(const std::string& plural, const Change& change);
  std::vector<std::string> pods_of(const App& app, std::string_view phase);
  Task<> reconcile(App& app);
  Task<> start_pods(App& app, std::vector<std::string> names);
  void show_counts(const App& app);
  Task<> run_job(App& app, Json job);

  Loop& loop_;
  Dice& dice_;
  int pods_made_ = 0;
  TaskGroup controllers_;
};

bool is_finished(JsonView job);

}  // namespace spate::faults
