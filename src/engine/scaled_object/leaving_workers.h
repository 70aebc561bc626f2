#pragma once

#include <map>

#include "engine/ports/pods.h"
#include "engine/ports/worker_probe.h"

namespace spate {

// Keeps new jobs from the workers that a scale-in removes, where those might take a job after SIGTERM and lose it.
class LeavingWorkers {
 public:
  // Finds the connections on which each replica waits for jobs. That takes a while, so it is done before the scale-in.
  // Returns null if there are none.
  static Task<std::unique_ptr<LeavingWorkers>> prepare(std::shared_ptr<WorkerProbe> probe,
                                                       std::unique_ptr<WatchedPods> pods);
  // Run along with the scale-in. Waits to see which replicas go, interrupts their connections, and ends by itself.
  static Task<> shield(std::unique_ptr<LeavingWorkers> workers);

 private:
  std::shared_ptr<WorkerProbe> probe_;
  std::unique_ptr<WatchedPods> pods_;
  std::map<std::string, std::vector<std::string>> connections_by_pod_;
};

}  // namespace spate
