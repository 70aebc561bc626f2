#pragma once

#include "sources/frameworks/job_queues.h"
#include "sources/redis/watched_keys.h"

namespace spate::frameworks {

using redis::Reply;
using redis::Words;

// Where in Redis a framework's queues are.
struct RedisLocation {
  ServiceLocator& services;
  std::shared_ptr<redis::Client> client;
  std::string prefix;  // What the framework puts in front of every key.
  QueueSelector queues;
};

// The base class of the frameworks that keep their queues in Redis.
//
// A job that has just left its queue is for a moment in no key at all, and a worker between two jobs looks idle. So
// what the workers report counts only if the queues were empty and unchanged from shortly before it until after it.
class RedisQueues : public JobQueues {
 public:
  explicit RedisQueues(const RedisLocation& location);

  bool pushes() const final { return keys_.pushes(); }
  Task<Result<WorkerReport>> ask(Duration held_for) override;
  Task<std::vector<WaitingConnection>> waiting_connections() final;
  Task<> interrupt_waiting(std::vector<std::string> ids) final;

 protected:
  // How long a worker may take to record a job that it has taken.
  static constexpr Duration kSettleTime = 250ms;
  // A queue under heavy traffic is never unchanged for that long. After this long a hold, idle workers are believed.
  static constexpr Duration kPatienceForQuiet = 1min;
  // A scheduled job that is later than this is not going to start by itself.
  static constexpr Duration kOverdue = 2min;
  static constexpr const char* kStillScanning = "the database is still being scanned for queues that match";
  // The most workers, or running jobs, that are looked at.
  static constexpr size_t kMostWorkers = 2000;

  // For each selected queue that is not paused, the keys in which jobs wait.
  virtual Task<Result<std::vector<Words>>> waiting_keys() = 0;
  virtual Task<Result<WorkerReport>> find_workers(Duration held_for) = 0;

  // Reads and watches the groups of keys, and returns whether any of them exists.
  Task<Result<bool>> any_exists(std::vector<Words> groups);
  // The time since which none of the keys is known to have changed, or kNever.
  Time unchanged_since(const std::vector<Words>& groups) const;
  // Counts the jobs in a sorted set whose scores are due times, in `units_per_second`.
  Task<Result<>> count_scheduled(std::string key, double units_per_second, WallTime due_by, JobCounts& counts);
  // Writes a time as such a score.
  static std::string score_of(WallTime time, double units_per_second = 1);

  Loop& loop_;
  std::string prefix_;
  QueueSelector queues_;
  redis::WatchedKeys keys_;
  std::shared_ptr<redis::Client> bulk_;  // For keys that need no watch, and for replies that may be large.

 private:
  void log_if_refused(const Error& error);

  bool has_logged_refusal_ = false;
};

// Runs the tasks at once, so that their commands share one round trip. Returns the first failure.
Task<Result<>> run_together(std::vector<Task<Result<>>> tasks);

}  // namespace spate::frameworks
