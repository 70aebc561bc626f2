#pragma once

#include <deque>

#include "base/subscribers.h"
#include "faults/clocks.h"

namespace spate::faults {

inline constexpr int kItemsPerReplica = 5;
inline constexpr int kCpuTarget = 50;  // In percent of a pod's request.
inline constexpr int kFailureThreshold = 2;
inline constexpr Duration kPollInterval = 5s;
inline constexpr Duration kScaleUpPeriod = 20s;
inline constexpr Duration kScaleDownPeriod = 40s;
inline constexpr Duration kDefaultDownWindow = 300s;
inline constexpr Duration kHpaCycle = 15s;
inline constexpr Duration kGrace = 10s;  // Of the pods of an app with a wait target.

// The simulated queue that an app's trigger measures.
struct Queue {
  enum class Fault { refuses, hangs, gives_nan, loses_pushes };

  int length = 0;
  int in_flight = 0;  // This and `arrivals` are counted only for an app with a wait target.
  int arrivals = 0;
  bool pushes = true;
  int password = 0;
  Fault fault = Fault::refuses;
  Time faulty_until = kLongAgo;
  Subscribers<bool> followers;
};

// One simulated application: a ScaledObject with its Deployment, or a ScaledJob. Its objects and its queue all share
// its name. Settings that users edit during a run, such as the maximum, are kept in the API server instead, where a
// restore can undo them.
struct App {
  // The value that the trigger reads while `running` pods are running.
  double metric(int running) const;
  double target() const { return runs_jobs ? 1 : kItemsPerReplica; }
  int cpu_utilization(int running) const { return cpu_load / running; }
  bool has_wait_target() const { return target_wait > 0s; }
  // Its pods take the items out of its queue. Any other queue keeps the length that it is given.
  bool drains() const { return runs_jobs || has_wait_target(); }
  bool has_up_rules() const { return up_window > 0s || up_pods > 0; }
  bool has_down_rules() const { return down_window || down_pods > 0; }
  std::string plural() const { return runs_jobs ? "scaledjobs" : "scaledobjects"; }
  std::string hpa_name() const { return "keda-hpa-" + name; }

  std::string name;
  bool runs_jobs = false;
  bool through_hpa = false;
  bool keda_pace = false;
  bool by_value = false;  // The trigger has `metricType: Value`, and reads the items for each running pod.
  bool uses_cpu = false;  // It also has a cpu trigger, which only the HPA reads.
  int min = 0;
  Duration cooldown{};
  Duration up_window{};
  std::optional<Duration> down_window;
  int up_pods = 0;    // The most that its policy adds in kScaleUpPeriod, or 0 for no policy.
  int down_pods = 0;  // The most that its policy removes in kScaleDownPeriod, or 0 for no policy.
  int fallback = 0;   // The replicas of its fallback, or 0 for none.
  std::string strategy;
  std::string rollout;  // Empty if it is unset.
  Duration pod_start{};

  Duration target_wait{};  // Zero if it has none.
  Duration item_time{};    // The mean.
  bool states_item_time = false;
  bool counts_arrivals = false;

  Queue queue;
  int cpu_load = 0;  // The total of all pods, in percent of one pod's request.
};

// Creates two ScaledObjects, then one with a wait target if that is asked for, and a ScaledJob, with random settings.
std::deque<App> choose_apps(Dice& dice, bool through_hpas, bool with_wait_target);
int choose_maximum(const App& app, Dice& dice);

}  // namespace spate::faults
