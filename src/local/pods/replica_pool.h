#pragma once

#include <set>

#include "local/pods/replica.h"
#include "local/pods/rollout.h"
#include "spec/objects/pod.h"

namespace spate {

// Runs the replicas of one workload as local processes, doing the work of Kubernetes' Deployment and StatefulSet
// controllers: it adds and removes replicas, and rolls out template edits. Destroying it kills the processes.
class ReplicaPool {
 public:
  static constexpr int kMaxReplicas = 10'000;

  struct ReplicaState {
    Pod pod;
    std::map<std::string, pid_t> groups;  // The process group of each container that runs.
  };

  struct Callbacks {
    // Called when `ready`, `listening_on`, `health` or `empty` may have changed. It must only schedule work, not do it.
    std::function<void()> changed;
    std::function<std::set<std::string>()> busy;  // Returns the names of the replicas that are known to be busy.
    // Returns how many connections of Services are open to a process. What `changed` has told must apply first.
    std::function<int64_t(const Address&)> connections_to;
  };

  // Call `set_plan` before the first `resize`.
  ReplicaPool(ProcessHost& host, ObjectStore& store, LoopbackPorts& ports, ObjectMeta workload, Callbacks callbacks);

  // Starts a rollout if the plan differs in anything that a running process sees. A new grace period applies at once.
  void set_plan(const PodPlan& plan, const RolloutStrategy& strategy);
  void resize(int replicas);

  // The next scale-in stops the named replicas last.
  void spare(std::set<std::string> names) { spared_ = std::move(names); }

  // Whether a Service is holding connections because no replica listens.
  void set_clients_wait(bool wait) { context_.probe.set_clients_wait(wait); }
  // The replicas that take new connections for a served port, by its number in the manifest.
  std::vector<Container::Listening> listening_on(uint16_t number) const;

  const PodPlan& plan() const { return *written_; }
  std::vector<ReplicaState> states() const;
  int ready() const;
  const WorkerHealth* health() const { return context_.health.health(); }
  // A StatefulSet's replicas may each own a shard by their number, so the numbers always run from 0 with no gap.
  bool keeps_ordinals() const { return context_.workload.kind == "StatefulSet"; }
  // True when not even a stopping process is left.
  bool empty() const { return replicas_.empty(); }

 private:
  struct Rollout {
    // The template to roll back to if the new template keeps crashing. Null once the new template has worked in a
    // replica.
    std::shared_ptr<const PodPlan> fallback;
    // The replica count when the rollout began. Replicas added since then are untested, so they do not raise the number
    // that may be unavailable.
    int replicas = 0;
  };

  std::vector<Replica*> active_replicas();
  void add(size_t count);
  void remove(const std::vector<Replica*>& oldest_first, size_t count);
  void use_template(std::shared_ptr<const PodPlan> plan);
  void roll_back_if_crashing();
  void advance_rollout();
  bool drain(Replica& replica) const;
  void check_draining();
  void reconcile();

  ContainerContext context_;
  LoopbackPorts& ports_;
  Callbacks callbacks_;
  std::shared_ptr<const PodPlan> written_;   // The template in the files.
  std::shared_ptr<const PodPlan> template_;  // What replicas are to run: `written_`, unless that was rolled back.
  RolloutStrategy strategy_;
  std::optional<Rollout> rollout_;
  std::set<std::string> spared_;
  Alarm reconcile_;
  Alarm drain_check_;
  std::list<Replica> replicas_;  // Oldest first.
};

}  // namespace spate
