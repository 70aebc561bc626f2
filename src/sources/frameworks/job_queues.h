#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/ports/worker_probe.h"

// What the readers of Celery, Sidekiq, BullMQ and RQ have in common.
namespace spate::frameworks {

// The `queues` parameter: names, and patterns with `*` or `?`.
struct QueueSelector {
  // More matches than this are an error, because each queue costs a few commands in every read.
  static constexpr size_t kMostQueues = 200;

  bool is_pattern(const std::string& entry) const {
    return !is_literal && (entry.contains('*') || entry.contains('?'));
  }
  bool has_patterns() const;
  bool matches(const std::string& queue) const;
  // Returns the plain names, and those of `existing` that a pattern matches, once each.
  Result<std::vector<std::string>> select(const std::vector<std::string>& existing = {}) const;

  std::vector<std::string> entries;
  bool is_literal = false;  // `*` and `?` are ordinary characters.
};

struct JobCounts {
  int64_t waiting = 0;
  int64_t running = 0;  // Includes the jobs that workers have prefetched.
  int64_t due = 0;      // Scheduled jobs that are due now or soon.
  // Jobs that stay where they are until a worker tidies up, such as those of a killed worker. They ask for one worker.
  int64_t stranded = 0;
  std::optional<WallTime> next_due;  // When the first job that is not counted yet is due.
  Time recount_at = kNever;          // When the counts may change with no push to announce it.
  std::string missing;               // Why the counts may be too low.

  void note_due(WallTime when) { next_due = std::min(next_due.value_or(when), when); }
  void recount_by(Time when) { recount_at = std::min(recount_at, when); }
};

// Reads some queues of one job framework, and tells which of its workers are busy. It never takes or changes a job.
class JobQueues : public WorkerProbe {
 public:
  // A scheduled job counts if it is due by `due_by`.
  virtual Task<Result<JobCounts>> count(WallTime due_by) = 0;
  // True while every new job is announced through `on_change`.
  virtual bool pushes() const = 0;
  bool expects_workers() const final { return true; }
  // Has `count` also read how many jobs have arrived, if the framework keeps a counter. That takes further commands.
  virtual void follow_arrivals() {}
  // `QueueState::arrivals`, as of the last `count`.
  virtual std::optional<double> arrivals() const { return std::nullopt; }

  // `changed` is called when the counts may have changed. It may be empty.
  void on_change(std::function<void()> changed) { changed_ = std::move(changed); }

 protected:
  void announce_change() const {
    if (changed_) changed_();
  }

 private:
  std::function<void()> changed_;
};

}  // namespace spate::frameworks
