#pragma once

#include "engine/target.h"
#include "kube/autoscalers.h"
#include "kube/workloads.h"

namespace spate {

// Any object with a /scale subresource.
class ScaleTarget final : public Target {
 public:
  // Nothing is decided until `may_act`, which outlives this, as do the others.
  ScaleTarget(Api& api, Workloads& workloads, Autoscalers& autoscalers, const ScaledObject& object, const bool& may_act,
              std::function<void()> changed);

  std::optional<Result<TargetState>> state() const override;
  Task<Result<bool>> scale(int replicas) override;
  void take_over() override { autoscalers_.remove_own(object_); }
  int fewest_sparing(const BusyReplicas& replicas) const override;
  Task<Result<>> spare(const BusyReplicas& replicas, int count) override;
  Task<Result<int>> count_started() override;

 private:
  void on_change();
  bool needs_reading() const;
  Task<> keep_reading_scale();
  ObjectName name() const { return {object_.target.ns, object_.target.name}; }

  Api& api_;
  Autoscalers& autoscalers_;
  const ScaledObject& object_;
  const bool& may_act_;
  std::function<void()> changed_;
  std::shared_ptr<WorkloadKind> kind_;
  std::optional<Error> read_error_;
  int64_t deletion_cost_ = 0;
  Signal kind_changed_;
  Subscription workload_subscription_;
  Subscription hpa_subscription_;
  Running reader_;
};

}  // namespace spate
