#pragma once

#include "base/result.h"
#include "base/task.h"
#include "policy/readings/workers.h"

namespace spate {

// How long a worker may take to come back after it has lost its server. Celery waits up to 32 s between attempts.
inline constexpr Duration kTimeToReconnect = 1min;

// A connection on which a worker waits for its next job.
struct WaitingConnection {
  std::string id;
  Worker worker;
};

// Asks a trigger's server which workers are busy. The engine asks only while a scale-in is due, so a probe costs
// nothing at rest. A probe may outlive its Source, and may be asked while the Source is being read.
class WorkerProbe {
 public:
  virtual ~WorkerProbe() = default;

  // `held_for` is how long the scale-in has been waiting. An error holds the scale-in, because any worker may be busy.
  virtual Task<Result<WorkerReport>> ask(Duration held_for) = 0;

  // Whether the queue is known to have workers that a scale-in could interrupt. If not, the probe is skipped while its
  // trigger cannot be read, so that `fallback` works as it does in KEDA.
  virtual bool expects_workers() const { return false; }

  // Whether an idle worker that is told to stop may still take a job, and lose it.
  virtual bool may_lose_jobs_at_exit() const { return false; }
  // If so, this is called before a scale-in. It finds nothing if the server does not tell.
  virtual Task<std::vector<WaitingConnection>> waiting_connections() { co_return {}; }
  // Keeps the connections with these ids from getting a job, until their workers have stopped asking for one.
  virtual Task<> interrupt_waiting(std::vector<std::string> /*ids*/) { co_return; }
};

// For a trigger type of KEDA's, whose credentials need not allow more than KEDA does: turns a refusal into a report
// that says so, and holds nothing.
inline Result<WorkerReport> unless_denied(Result<WorkerReport> report) {
  if (!failed_with(report, ErrorKind::denied)) return report;
  return WorkerReport{.gap = report.error().message, .ask_again_in = 1min};
}

}  // namespace spate
