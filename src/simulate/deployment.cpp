#include "simulate/deployment.h"

#include <algorithm>
#include <utility>

#include "base/concurrency.h"
#include "base/text.h"
#include "policy/readings/busy.h"

namespace spate::simulate {
namespace {

constexpr std::string_view kPodPrefix = "pod-";
// On a cluster, spate waits this long for the ReplicaSet controller to see new deletion costs.
constexpr Duration kCacheLag = 250ms;

class PodList final : public WatchedPods {
 public:
  PodList(const Loop& loop, const Workers& workers) : loop_(loop), workers_(workers) {}

  Task<Result<std::vector<Pod>>> list() override {
    std::vector<Pod> pods;
    pods.reserve(workers_.pods().size());
    for (const auto& [id, state] : workers_.pods()) {
      Pod& pod = pods.emplace_back(Pod{.name = pod_name(id), .ready = state.ready, .grace = workers_.model().grace});
      if (!state.ready) continue;
      pod.phase = Pod::Phase::running;
      pod.started_at = pod.ready_changed_at = loop_.wall() - (loop_.now() - state.ready_at);
    }
    co_return pods;
  }
  Task<Result<UsageSamples>> usage() override { co_return fail("cpu and memory are not simulated"); }
  Duration usage_interval() const override { return 1min; }

 private:
  const Loop& loop_;
  const Workers& workers_;
};

}  // namespace

std::string pod_name(Workers::PodId id) { return fmt::format("{}{}", kPodPrefix, id); }

SimulatedDeployment::SimulatedDeployment(Workers& workers, std::function<void()> changed) : workers_(workers) {
  workers_.on_started = [changed = std::move(changed)](Workers::PodId) { changed(); };
}

std::optional<Result<TargetState>> SimulatedDeployment::state() const {
  return TargetState{.replicas = workers_.replicas(),
                     .ready = workers_.ready(),
                     .removes_unstarted_first = true,
                     .grace = workers_.model().grace};
}

Task<Result<bool>> SimulatedDeployment::scale(ScaleRequest request) {
  const int replicas = request.replicas;
  if (workers_.replicas() == kMaxPods && replicas > kMaxPods) co_return fail("the cluster is full");
  while (workers_.replicas() < std::min(replicas, kMaxPods)) workers_.add_pod();
  while (workers_.replicas() > replicas) remove_one();
  co_return true;
}

void SimulatedDeployment::remove_one() {
  while (!marked_.empty() && !workers_.pods().contains(marked_.back())) marked_.pop_back();
  if (marked_.empty() || workers_.ready() < workers_.replicas()) return workers_.remove_pod();
  workers_.remove_pod(marked_.back());
}

int SimulatedDeployment::min_count_keeping_busy(const BusyReplicas& replicas) const {
  return static_cast<int>(replicas.busy.size());
}

Task<Result<>> SimulatedDeployment::spare(const BusyReplicas& replicas, int count) {
  if (replicas.busy.empty()) co_return {};
  std::vector<Workers::PodId> chosen;
  for (const std::string& name : replicas.to_remove(count))
    chosen.push_back(parse_integer(name.substr(kPodPrefix.size())).value());
  std::ranges::sort(chosen);
  std::erase_if(marked_, [&](Workers::PodId id) { return std::ranges::binary_search(chosen, id); });
  marked_.insert(marked_.end(), chosen.begin(), chosen.end());
  co_await sleep_for(kCacheLag);
  co_return {};
}

std::unique_ptr<WatchedPods> SimulatedPods::of_target(const ObjectKey& /*target*/) {
  return std::make_unique<PodList>(loop_, workers_);
}

}  // namespace spate::simulate
