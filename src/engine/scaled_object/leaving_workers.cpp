#include "engine/scaled_object/leaving_workers.h"

#include <algorithm>

#include "base/concurrency.h"

namespace spate {
namespace {

constexpr Duration kListTimeout = 5s;
// How long the target's controller may take to begin removing pods.
constexpr Duration kLongestWait = 10s;
constexpr Duration kLongestPause = 500ms;

}  // namespace

Task<std::unique_ptr<LeavingWorkers>> LeavingWorkers::prepare(std::shared_ptr<WorkerProbe> probe,
                                                              std::unique_ptr<WatchedPods> pods) {
  const auto connections = co_await probe->waiting_connections();
  if (connections.empty()) co_return nullptr;
  const auto listed = co_await with_timeout(kListTimeout, pods->list());
  if (!listed) co_return nullptr;
  auto workers = std::make_unique<LeavingWorkers>();
  const ReplicaOfProcess replica_of_process = pods->replica_of_process();
  for (const auto& [id, worker] : connections) {
    if (const auto index = locate(worker, *listed, replica_of_process))
      workers->connections_by_pod_[(*listed)[*index].uid].push_back(id);
  }
  workers->probe_ = std::move(probe);
  workers->pods_ = std::move(pods);
  co_return workers;
}

Task<> LeavingWorkers::shield(std::unique_ptr<LeavingWorkers> workers) {
  Loop& loop = co_await ThisLoop();
  const Time deadline = loop.now() + kLongestWait;
  auto& staying = workers->connections_by_pod_;
  Signal ended;
  TaskGroup interruptions(loop);
  for (Duration pause = 5ms; !staying.empty() && loop.now() < deadline;
       pause = std::min(pause * 5 / 4, kLongestPause)) {
    const auto listed = co_await with_timeout(kListTimeout, workers->pods_->list());
    if (!listed) break;
    std::vector<std::string> leaving;
    for (const Pod& pod : *listed) {
      if (!pod.terminating) continue;
      if (const auto found = staying.extract(pod.uid))
        leaving.insert(leaving.end(), found.mapped().begin(), found.mapped().end());
    }
    if (!leaving.empty())
      interruptions.spawn(workers->probe_->interrupt_waiting(std::move(leaving)), [&ended] { ended.notify_all(); });
    co_await sleep_for(pause);
  }
  while (interruptions.size() > 0) co_await ended.wait();
}

}  // namespace spate
