#pragma once

#include <algorithm>
#include <optional>

#include "base/concurrency.h"
#include "engine/ports/pods.h"
#include "engine/triggers/trigger_set.h"
#include "policy/readings/workers.h"

namespace spate {

// Finds out which of a target's replicas are busy, by asking its triggers' servers about their workers. It exists only
// while a scale-in is due, and asks again for as long as the scale-in is held.
class WorkerCheck {
 public:
  // `triggers` is the object's current set, and may be null. It and `target` must outlive this object. `changed` is
  // called after each answer, and must only schedule work.
  WorkerCheck(ServiceLocator& services, const ObjectKey& target, const std::unique_ptr<TriggerSet>& triggers,
              std::function<void()> changed);

  // Asks now, unless the last answer has only just come.
  Task<> refresh();
  // Asks in the background when the last answer says that it is time to.
  void keep_asking() { next_question_.at(ask_again_at_); }

  // Notes that one of `count` idle replicas took a job before they could be removed. The next attempt takes fewer,
  // which are more likely to stay idle.
  void lost_race(int count) { most_to_remove_ = std::max(count / 2, 1); }
  // The most replicas that one scale-in should remove. Empty if there is no such limit.
  std::optional<int> most_to_remove() const { return most_to_remove_; }

  // The last answer. It names no replica if there has been none, or if `error` is set.
  const BusyReplicas& replicas() const { return replicas_; }
  // Why it is not known which replicas are busy, or "". Any replica may be busy then.
  const std::string& error() const { return error_; }
  // What the servers would not show, or "".
  const std::string& gap() const { return gap_; }

 private:
  Task<bool> ask();
  Task<Result<BusyReplicas>> place(std::vector<WorkerReport> reports, std::vector<std::string>& gaps);

  ServiceLocator& services_;
  const ObjectKey& target_;
  const std::unique_ptr<TriggerSet>& triggers_;
  std::function<void()> changed_;
  Time created_at_;
  Time answered_at_ = kLongAgo;
  Time ask_again_at_ = kLongAgo;
  BusyReplicas replicas_;
  std::optional<int> most_to_remove_;
  std::string error_;
  std::string gap_;
  std::unique_ptr<WatchedPods> pods_;  // Null until a report shows work.
  SingleFlight<bool> asking_;
  Running background_;
  Alarm next_question_;
};

}  // namespace spate
