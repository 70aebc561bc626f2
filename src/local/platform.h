#pragma once

#include "engine/ports/platform.h"
#include "engine/ports/pods.h"
#include "engine/telemetry/object_registry.h"
#include "local/files/desired_state.h"
#include "local/pods/replica_pool.h"
#include "local/services/local_services.h"

namespace spate {

// Lets the engine scale local processes as it would scale workloads on a cluster. It keeps a ReplicaPool for each
// workload in the files, and offers that pool as the target of a ScaledObject.
class LocalPlatform final : public Platform, public Pods {
 public:
  using Filter = std::function<bool(const ObjectKey&, const ReplicaPool&)>;

  LocalPlatform(ProcessHost& host, ObjectStore& store, const ObjectRegistry& registry);
  ~LocalPlatform() override;

  // Starts, updates and stops workloads and Services to match `desired`. A workload that a ScaledObject scales keeps
  // the replica count that the engine gave it.
  void apply(const DesiredState& desired);
  // Waits until every workload has been removed, its processes have stopped, and their replies have been passed on.
  Task<> wait_until_stopped();

  ServiceGateway& gateway() { return services_; }

  bool has_replicas(const ObjectKey& key) const;
  // The replicas of the workloads that `filter` selects, including removed workloads that are still stopping.
  std::vector<ReplicaPool::ReplicaState> replicas(const Filter& filter) const;

  std::unique_ptr<Target> open_target(const ScaledObject& object, std::function<void()> changed) override;
  std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta& object) override;
  // These two are defined in local_pods.cpp.
  std::unique_ptr<WatchedPods> of_target(const ObjectKey& target) override;
  std::unique_ptr<WatchedPods> selected(const std::string& ns, const LabelSelector& selector,
                                        std::function<void()> changed) override;

 private:
  struct Workload;
  class PoolTarget;
  class FirstDecisionSink;

  Workload* find(const ObjectKey& key) const;
  void forget_stopped();

  ProcessHost& host_;
  ObjectStore& store_;
  const ObjectRegistry& registry_;
  LoopbackPorts ports_;
  Subscribers<ObjectKey> targets_;
  Subscribers<bool> pool_followers_;
  std::map<std::string, ObjectKey> target_by_scaler_;
  Signal all_stopped_;
  Alarm cleanup_;
  LocalServices services_;
  std::map<ObjectKey, std::unique_ptr<Workload>> workloads_;
};

}  // namespace spate
