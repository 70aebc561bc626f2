#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/ports/pods.h"
#include "engine/ports/target.h"
#include "simulate/workers.h"

// Shows the simulated workers to the engine as a cluster would: as a Deployment and its pods.
namespace spate::simulate {

// The most pods that Kubernetes supports in one cluster.
inline constexpr int kMaxPods = 150'000;

std::string pod_name(Workers::PodId id);

// The scale target. Like a ReplicaSet, it removes first the pods that are starting, then those with the lowest deletion
// cost, and then the newest.
class SimulatedDeployment final : public Target {
 public:
  SimulatedDeployment(Workers& workers, std::function<void()> changed);

  std::optional<Result<TargetState>> state() const override;
  Task<Result<bool>> scale(ScaleRequest request) override;
  int min_count_keeping_busy(const BusyReplicas& replicas) const override;
  Task<Result<>> spare(const BusyReplicas& replicas, int count) override;
  Task<Result<int>> count_started() override { co_return workers_.ready(); }

 private:
  void remove_one();

  Workers& workers_;
  std::vector<Workers::PodId> marked_;  // The pods that have a deletion cost, with the lowest last. Some may be gone.
};

// Lists the simulated pods, among which the engine looks for the workers that a trigger calls busy.
class SimulatedPods final : public Pods {
 public:
  SimulatedPods(const Loop& loop, const Workers& workers) : loop_(loop), workers_(workers) {}

  std::unique_ptr<WatchedPods> of_target(const ObjectKey& target) override;
  std::unique_ptr<WatchedPods> selected(const std::string& /*ns*/, const LabelSelector& /*selector*/,
                                        std::function<void()> /*changed*/) override {
    return of_target({});
  }

 private:
  const Loop& loop_;
  const Workers& workers_;
};

}  // namespace spate::simulate
