#pragma once

#include <cstddef>
#include <functional>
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
  // The items that a push announces, or that wait at the first read, are logged as having come within this time.
  static constexpr Duration kBurstLength = 100ms;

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
  // Call while the target's count is not known. The replicas that it has when it is found are not new ones.
  void target_lost(Time now);
  void set_item_time(Duration stated) {
    if (flow_) flow_->set_item_time(stated);
  }
  void queue_read(size_t trigger, const QueueRead& read, Time now);
  // While any of the queues cannot be read, the replicas may be at work on items that the meter does not see.
  void set_blind(bool is_blind) { is_blind_ = is_blind; }
  // Forgets the queues of the triggers that an edit has removed.
  void drop_queues(const std::function<bool(size_t trigger)>& is_gone, Time now);

  UsageSummary summary(Time now) const;
  Workers workers() const;
  const UsageLog& log() const { return log_; }
  // Empty if no queue has been read.
  std::optional<ArrivalBasis> basis() const { return flow_ ? std::optional(flow_->basis()) : std::nullopt; }
  // The items that have arrived since the meter began, without those that were waiting already.
  double arrivals() const { return arrivals_; }
  // Whether the queue has gone unread for a long time, at any point after `since`.
  bool has_gap(Time since, Time now) const { return gap_ended_at_ > since || now - read_at_ > QueueFlow::kLongestStep; }

 private:
  void count_until(Time now);
  void time_starts(const Counts& counts, Time now);
  QueueState all_queues() const;
  bool is_watching(Time now) const;
  void first_read(Time now);
  void add_empty_queue(size_t trigger, QueueState state, Time read_at);
  void time_items(const QueueFlow::Step& step, double busy_seconds, Time now);
  Usage unlogged(const QueueFlow::Step& step, bool watched, Time now) const;
  void log_step(const QueueFlow::Step& step, bool pushed, bool watched, Time now);
  void log_gap(QueueFlow::Step step, Time since, Time now);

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
  std::map<size_t, QueueState> queues_;  // By the index of the trigger.
  std::optional<QueueFlow> flow_;
  bool is_blind_ = false;
  Time read_at_;  // When any queue was last read, or else when the meter began.
  double arrivals_ = 0;
  // These two are of the time in which the queues were being read, and fade over about a day.
  double busy_seconds_ = 0;
  double items_left_ = 0;
  Time gap_ended_at_ = kLongAgo;
};

}  // namespace spate
