#pragma once

#include "engine/ports/target.h"
#include "kube/cache/hpa_index.h"
#include "kube/cache/workloads.h"
#include "kube/targets/pod_health_watch.h"
#include "kube/targets/ready_pods.h"

namespace spate {

// The workload of one ScaledObject, which may be any Kubernetes object with a /scale subresource. It reports the
// workload's replica counts to the engine, and writes the counts that the engine decides.
class ScaleTarget final : public Target {
 public:
  // `state()` stays empty until `may_act` is true. All the references must outlive this object.
  ScaleTarget(ServiceLocator& services, Api& api, HpaIndex& hpa_index, const ScaledObject& object, const bool& may_act,
              std::function<void()> changed);

  std::optional<Result<TargetState>> state() const override;
  Task<Result<bool>> scale(ScaleRequest request) override;
  void take_over() override { hpa_index_.remove_own(object_); }
  int min_count_keeping_busy(const BusyReplicas& replicas) const override;
  Task<Result<>> spare(const BusyReplicas& replicas, int count) override;
  Task<Result<int>> count_started() override;
  const WorkerHealth* health() const override;

 private:
  // The kind of patch whose precondition failed: `patch_at_version` or `patch_at_count`.
  enum class FailedPrecondition : uint8_t { neither, at_version, at_count };
  // A write that may still reach the API server, sent by this process or by the previous leader.
  struct InFlight {
    std::optional<int> count;  // The count that the write's precondition tests for.
    Time until = kLongAgo;
  };

  int count_ready(const Workload& workload) const;
  bool ignores_status_now(const Workload& workload) const;
  void on_change();
  void follow_workload() const;
  bool needs_reading() const;
  Task<> keep_reading_scale();
  ObjectName name() const { return {object_.target.ns, object_.target.name}; }

  ServiceLocator& services_;
  Api& api_;
  HpaIndex& hpa_index_;
  const ScaledObject& object_;
  const bool& may_act_;
  std::function<void()> changed_;
  std::shared_ptr<WorkloadKind> kind_;
  std::optional<Error> read_error_;
  FailedPrecondition failed_precondition_ = FailedPrecondition::neither;
  InFlight in_flight_;
  int64_t deletion_cost_ = 0;  // The pod-deletion-cost that was last set on idle pods.
  Signal kind_changed_;
  Subscription workload_subscription_;
  Subscription hpa_subscription_;
  mutable std::unique_ptr<ReadyPods> ready_pods_;  // Exists only while the Ready pods of a custom kind are needed.
  mutable std::optional<PodCounts> counts_;        // Empty until this process acts.
  mutable std::unique_ptr<PodHealthWatch> health_watch_;  // Null while the pods are well.
  Running reader_;
};

}  // namespace spate
