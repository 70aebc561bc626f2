#pragma once

#include <algorithm>

#include "base/backoff.h"
#include "engine/scaled_object/replica_health.h"
#include "kube/cache/workloads.h"
#include "kube/targets/watch_budget.h"

namespace spate {

// The counts of a workload from which spate can tell, at no cost, that its pods are worth a look.
struct PodCounts {
  int replicas = 0;
  int pods = 0;
  int ready = 0;
  int terminating = 0;

  // `workload` may be null.
  static PodCounts of(const Workload* workload);

  bool lacks_ready_pods() const { return ready < std::max(replicas, pods); }
  // Whether a pod has been removed, or has ceased to be ready.
  bool fell_since(const PodCounts& before) const;
  bool operator==(const PodCounts&) const = default;
};

// Finds out why a workload's pods are not ready, and how removed pods end. It watches the pods only while some have
// been unready for a few seconds, or fail, or are being removed. A workload that is well has no PodHealthWatch.
class PodHealthWatch {
 public:
  // All the references must outlive this object. `changed` must only schedule work, not do it.
  PodHealthWatch(ServiceLocator& services, Api& api, WorkloadKind& kind, ObjectKey target,
                 std::function<void()> changed);

  // Call after each change of the workload, with the counts from the call before. It only schedules work.
  void update(const PodCounts& before);

  const WorkerHealth* health() const { return health_.health(); }
  // True once there is nothing to look at or to tell, so that this object can be destroyed.
  bool finished() const { return !looking_ && look_wanted_at() == kNever && health_.empty(); }

 private:
  enum class Outcome : uint8_t { settled, gave_way, refused };

  Task<> run();
  Time look_wanted_at() const;
  Time next_look() const { return std::max(look_wanted_at(), rests_until_); }
  Time end_of_rest();
  Task<Outcome> look();
  Task<Outcome> watch(WatchBudget::Claim& claim, std::string selector);
  void put(JsonView pod);
  bool awaits_removals() const;
  void rest(Outcome outcome);
  ObjectName name() const { return {target_.ns, target_.name}; }

  Api& api_;
  WatchBudget& budget_;
  WorkloadKind& kind_;
  ObjectKey target_;
  std::function<void()> changed_;
  ReplicaHealth health_;

  Time unready_since_ = kNever;
  Time fell_at_ = kNever;  // When the counts first fell, if the pods have not been listed since.
  Time last_fell_at_ = kLongAgo;
  Time looked_at_ = kLongAgo;
  Time rests_until_ = kLongAgo;
  Backoff rests_;
  int most_pods_ = 0;
  bool refused_ = false;
  bool looking_ = false;
  std::map<std::string, bool> pods_;  // While they are watched: whether each has yet to be removed or to end.
  Signal woken_;
  Subscription room_;  // Set while the pods go unwatched for want of room in the budget.
  Running running_;
};

}  // namespace spate
