#pragma once

#include <span>

#include "engine/triggers/trigger_runner.h"

namespace spate {

// Runs all the triggers of one ScaledObject or ScaledJob, and holds their latest samples. Destroying it stops them.
class TriggerSet {
 public:
  // `specs` and `observer` must stay at the same address for as long as the set lives.
  TriggerSet(const EngineContext& engine, TriggerOwner owner, std::span<const TriggerSpec> specs, Pace pace,
             const std::function<void()>& changed, ReadObserver& observer);

  // Whether the set was created with this owner and pace. If not, the caller must replace the set.
  bool runs(const TriggerOwner& owner, Pace pace) const { return owner == owner_ && pace == pace_; }

  std::span<const Sample> samples() const { return samples_; }
  // These three call the function of the same name on every TriggerRunner.
  void set_running(bool running) {
    for (const auto& runner : runners_) runner->set_running(running);
  }

  void refresh(Time since) {
    for (const auto& runner : runners_) runner->refresh(since);
  }

  void wake() {
    for (const auto& runner : runners_) runner->wake();
  }

  // Whether any trigger can tell which workers are busy.
  bool tells_workers() const;
  // Returns a question for each trigger that can. The tasks may outlive the set.
  std::vector<Task<Result<WorkerReport>>> ask_workers(Duration held_for) const;

  TriggerRunner& runner(size_t index) { return *runners_[index]; }
  const TriggerRunner& runner(size_t index) const { return *runners_[index]; }

  // When the read behind the oldest reading began. kNever if there is no reading.
  Time asked_at() const;
  // Whether every trigger has finished a read, successfully or not.
  bool all_reported() const;
  bool any_active() const;
  bool misconfigured() const;
  // The errors of all failing triggers, in one line.
  std::string errors() const;
  // Whether some trigger fails, and every failure is only an outage of the cluster's metrics API.
  bool only_metrics_api_is_down() const;
  // What is missing from incomplete readings, in one line.
  std::string gaps() const;
  std::vector<Problem> take_warnings();

  // The value of `status.health`: each trigger's failures, by the name of its metric.
  Json health() const;
  // Each metric's name as KEDA has it ("s0-redis-jobs"), and whether its trigger is active. cpu and memory are left
  // out. Empty unless all the other triggers have a reading.
  std::vector<std::pair<std::string, bool>> activity() const;

 private:
  TriggerOwner owner_;
  std::span<const TriggerSpec> specs_;
  Pace pace_;
  std::vector<Sample> samples_;
  std::vector<std::unique_ptr<TriggerRunner>> runners_;
};

// A metric's name as KEDA shows it, with the trigger's index in front: "s0-redis-jobs".
std::string indexed_metric_name(const TriggerSpec& trigger, std::string_view metric);

}  // namespace spate
