#pragma once

#include <functional>
#include <span>

#include "policy/readings/busy.h"

// Works out which of a target's replicas are busy from what a server knows of its workers.
namespace spate {

// A worker process, or one running job, as a server knows it. Any of the fields that identify it may be empty.
struct Worker {
  std::string name;  // Identifies the replica whose name it contains, as "celery@worker-5d8f-x2k4q" does.
  std::string host;  // With `pid`, identifies a local process.
  int64_t pid = 0;
  std::string ip;     // Where its connection comes from, which identifies a pod.
  uint16_t port = 0;  // That connection's source port, which identifies a local process.

  bool busy = false;
  // How long its oldest job has run, if that is known. Zero for a worker that may just have taken a job.
  std::optional<Duration> busy_for;
  // It takes none of the trigger's queues, so it matters only if it turns out to be one of the target's replicas.
  bool on_other_queues = false;
};

// What one trigger has found out about the workers of its queues.
struct WorkerReport {
  std::vector<Worker> workers;
  bool jobs_arriving = false;       // Jobs wait or have only just been taken, so any worker may be starting one.
  bool lists_idle_workers = false;  // A replica with no worker in the list has none, or its worker is cut off.
  std::string gap;                  // What could not be seen, and why. The scale-in goes ahead without it.
  // Set if no worker was found. It becomes the gap if a replica has been running for long enough to have one.
  std::string gap_if_running;
  Duration ask_again_in = 1s;  // While a scale-in is held.

  bool shows_work() const;
};

// Returns the name of the local replica that a worker's process belongs to, or "" if there is none.
using ReplicaOfProcess = std::function<std::string(const Worker& worker)>;

// The index of the pod that the worker runs in, if that can be told.
std::optional<size_t> locate(const Worker& worker, const std::vector<Pod>& pods,
                             const ReplicaOfProcess& replica_of_process);

// Sorts the pods into busy and idle. A pod is busy if one of its own workers is. A running pod in which no worker can
// be recognised is also busy if it might contain a busy worker that could not be placed.
BusyReplicas find_busy(std::span<const WorkerReport> reports, std::vector<Pod> pods, WallTime now,
                       const ReplicaOfProcess& replica_of_process);

}  // namespace spate
