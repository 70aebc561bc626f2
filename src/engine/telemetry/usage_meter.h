#pragma once

#include <map>
#include <optional>

#include "engine/telemetry/queue_flow.h"
#include "engine/telemetry/usage_log.h"
#include "policy/wait/start_timer.h"

namespace spate {

// An object's usage over some time, as users see it. What cannot be told is empty.
struct UsageSummary {
  double replica_seconds = 0;
  std::optional<double> idle_seconds;  // The part of `replica_seconds` in which a replica held no item.
  std::optional<double> items;
  std::optional<double> mean_wait;
  std::optional<double> longest_wait;
};

// Measures what one object costs and what its queues carry, for `spate status -o wide`, the dashboard and
// `spate record`. It uses only the counts and readings that the reconciler has anyway, and sets no timer.
class UsageMeter {
 public:
  struct Counts {
    int replicas = 0;
    int ready = 0;
    int draining = 0;
  };
  // A model of the workers, for a simulation.
  struct Workers {
    std::optional<Duration> item_time;
    std::optional<Duration> start_time;
    int items_at_once = 1;
  };

  // The object must have had no replica and no item since `since`.
  UsageMeter(UsageTotals& totals, bool of_jobs, Time since);

  void counted(const Counts& counts, Time now);
  void set_item_time(Duration stated) {
    if (flow_) flow_->set_item_time(stated);
  }
  void queue_read(int trigger, const QueueRead& read, Time now);

  UsageSummary summary(Time now) const;
  Workers workers() const;
  const UsageLog& log() const { return log_; }
  // Empty if no queue has been read.
  std::optional<ArrivalBasis> basis() const { return flow_ ? std::optional(flow_->basis()) : std::nullopt; }
  // The items that have arrived since the meter began, without those that were waiting already.
  double arrivals() const { return arrivals_; }
  // When the queue was last read again after a long time in which it was not. kLongAgo if there has been no such gap.
  Time gap_ended_at() const { return gap_ended_at_; }

 private:
  void count_until(Time now);
  void time_starts(const Counts& counts, Time now);
  QueueState all_queues() const;
  void begin_flow(int trigger, const QueueRead& read, Time now);
  Usage unlogged(const QueueFlow::Step& step, bool watched, Time now) const;
  void log_step(const QueueFlow::Step& step, bool pushed, bool watched, Time now);

  UsageLog log_;
  bool of_jobs_;
  Counts counts_;
  Time counted_at_;
  // These are what the log and the flow have not been told yet.
  double replica_seconds_ = 0;
  double draining_seconds_ = 0;
  QueueFlow::Replicas replicas_;

  StartTimer start_timer_;
  int jobs_asked_for_ = 0;
  std::map<int, QueueState> queues_;  // By the index of the trigger.
  std::optional<QueueFlow> flow_;
  double arrivals_ = 0;
  Time gap_ended_at_ = kLongAgo;
};

}  // namespace spate
