#include "engine/telemetry/usage_meter.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/seconds.h"
#include "policy/wait/input.h"

namespace spate {
namespace {

// The items that a push announces are logged as having come within this time.
constexpr Duration kPushedWithin = 100ms;
// Reads that are further apart than this say too little about the time between them.
constexpr Duration kLongestStep = 10min;
// The idle share is given only if the queue was being read for this share of the replicas' time.
constexpr double kMostlyWatched = 0.8;
constexpr double kMostOverrun = 1.1;
constexpr double kFewestItems = 10;
constexpr double kMostItemsAtOnce = 1000;

}  // namespace

UsageMeter::UsageMeter(UsageTotals& totals, bool of_jobs, Time since)
    : log_(totals, since), of_jobs_(of_jobs), counted_at_(since) {}

void UsageMeter::count_until(Time now) {
  const double seconds = to_seconds(now - std::exchange(counted_at_, now));
  replica_seconds_ += (counts_.replicas + counts_.draining) * seconds;
  draining_seconds_ += counts_.draining * seconds;
  replicas_.ready_seconds += counts_.ready * seconds;
}

void UsageMeter::counted(const Counts& counts, Time now) {
  count_until(now);
  // While a queue is being read, the next read logs this time together with its items.
  if (!flow_ || now - flow_->read_at() > kLongestStep) log_step({}, /*pushed=*/false, /*watched=*/false, now);
  time_starts(counts, now);
  replicas_.became_ready += std::max(counts.ready - counts_.ready, 0);
  replicas_.ready = counts.ready;
  counts_ = counts;
}

// The StartTimer would take a Job that finishes for one that is withdrawn, so it is given counts that never fall.
void UsageMeter::time_starts(const Counts& counts, Time now) {
  constexpr int kMostJobs = 1'000'000'000;
  if (!of_jobs_) return start_timer_.observe(counts.replicas, counts.ready, now);
  const int starting = counts.replicas - counts.ready;
  jobs_asked_for_ = (jobs_asked_for_ + std::max(starting - (counts_.replicas - counts_.ready), 0)) % kMostJobs;
  start_timer_.observe(jobs_asked_for_, jobs_asked_for_ - starting, now);
}

// The same replicas work on all of an object's queues, so they count as one.
QueueState UsageMeter::all_queues() const {
  QueueState sum = queues_.begin()->second;
  for (auto queue = std::next(queues_.begin()); queue != queues_.end(); ++queue) sum = add_queues(sum, queue->second);
  return sum;
}

void UsageMeter::queue_read(int trigger, const QueueRead& read, Time now) {
  count_until(now);
  if (read.previous == kLongAgo || !queues_.contains(trigger)) begin_flow(trigger, read, now);
  queues_[trigger] = within_limits(read.state);
  if (!flow_) return;
  const bool watched = now - flow_->read_at() <= kLongestStep;
  if (!watched) gap_ended_at_ = now;
  const QueueFlow::Step step = flow_->advance(all_queues(), read.quiet_for, replicas_, now);
  arrivals_ += step.arrived;
  log_step(step, read.quiet_for.has_value(), watched, now);
}

// Gives the flow something to compare with, for a trigger that the meter has not heard from before.
void UsageMeter::begin_flow(int trigger, const QueueRead& read, Time now) {
  const bool is_first_read = read.previous == kLongAgo;
  // The triggers have been edited, so the others may be gone.
  const bool is_edited = is_first_read && queues_.contains(trigger);
  if (is_edited) queues_.clear();
  QueueState before = within_limits(read.state);
  const double items = items_in(before);
  // If the trigger has been read before, its queue was empty, or the meter would have been told.
  if (!is_first_read) {
    before.length = 0;
    if (before.in_flight) before.in_flight = 0;
    if (before.arrivals) *before.arrivals -= items;
  }
  queues_[trigger] = before;
  const Time since = is_first_read ? now : std::max(read.previous, log_.end());
  const bool had_flow = flow_.has_value();
  if (had_flow && now - flow_->read_at() > kLongestStep) gap_ended_at_ = now;
  had_flow ? flow_->restart(all_queues(), counts_.ready, since)
           : void(flow_.emplace(all_queues(), counts_.ready, since));
  // What waits when spate starts is work that the replicas will do, so it belongs in a trace.
  if (is_first_read && !had_flow) log_step({.arrived = items}, /*pushed=*/true, /*watched=*/false, now);
  if (!is_first_read && !had_flow && since > log_.end()) log_.append(since, {});
}

// The time that is not logged yet, without its items.
Usage UsageMeter::unlogged(const QueueFlow::Step& step, bool watched, Time now) const {
  const double uncounted = to_seconds(now - counted_at_);
  const double replica_seconds = replica_seconds_ + (counts_.replicas + counts_.draining) * uncounted;
  // A Job that runs is at work, and so is a worker that drains.
  const double busy =
      (of_jobs_ ? replicas_.ready_seconds : step.busy_seconds) + draining_seconds_ + counts_.draining * uncounted;
  return {.replica_seconds = static_cast<float>(replica_seconds),
          .watched_seconds = static_cast<float>(watched ? replica_seconds : 0),
          .busy_seconds = static_cast<float>(watched ? busy : 0),
          .waited_seconds = static_cast<float>(step.waited_seconds),
          .longest_wait = static_cast<float>(step.longest_wait)};
}

void UsageMeter::log_step(const QueueFlow::Step& step, bool pushed, bool watched, Time now) {
  Usage usage = unlogged(step, watched, now);
  if (pushed && step.arrived > 0 && now - kPushedWithin > log_.end())
    log_.append(now - kPushedWithin, std::exchange(usage, {}));
  usage.items = static_cast<float>(step.arrived);
  log_.append(now, usage);
  replica_seconds_ = draining_seconds_ = 0;
  replicas_ = {.ready = counts_.ready};
}

UsageSummary UsageMeter::summary(Time now) const {
  const Time since = now - UsageLog::kKept;
  // A queue that announces its changes is seldom read while nothing changes, but its items go on waiting.
  const bool watched = flow_ && now - flow_->read_at() <= kLongestStep;
  const double ready_seconds = replicas_.ready_seconds + counts_.ready * to_seconds(now - counted_at_);
  const Usage open = unlogged(watched ? flow_->open_step(ready_seconds, now) : QueueFlow::Step(), watched, now);
  Usage usage = log_.sum(since);
  usage += log_.end() >= since ? open : open.part(to_seconds(now - since) / to_seconds(now - log_.end()));
  UsageSummary summary{.replica_seconds = usage.replica_seconds};
  if (!flow_) return summary;
  summary.items = usage.items;
  if (usage.items >= 1) summary.mean_wait = std::min(usage.waited_seconds / usage.items, usage.longest_wait);
  if (usage.items >= 1 || usage.longest_wait > 0) summary.longest_wait = usage.longest_wait;

  const bool is_watched = usage.watched_seconds > 0 && usage.watched_seconds >= kMostlyWatched * usage.replica_seconds;
  if (of_jobs_ || !is_watched || flow_->basis() == ArrivalBasis::lower_bound) return summary;
  double busy = usage.busy_seconds;
  if (!flow_->has_seen_work() && usage.items >= 1) {
    if (!flow_->service_time()) return summary;
    busy = std::max(busy, (usage.items - flow_->waiting()) * *flow_->service_time());
    // More work than the replicas had time for shows that the item time or the items are wrong.
    if (busy > kMostOverrun * usage.watched_seconds) return summary;
  }
  summary.idle_seconds = summary.replica_seconds * std::clamp(1 - busy / usage.watched_seconds, 0.0, 1.0);
  return summary;
}

UsageMeter::Workers UsageMeter::workers() const {
  Workers workers{.start_time = start_timer_.start_time()};
  if (!flow_) return workers;
  auto seconds = of_jobs_ ? std::nullopt : flow_->service_time();
  // With no counter, some items are missed. Spreading all the work over the others keeps the total right.
  const bool misses_items = flow_->basis() != ArrivalBasis::counter;
  if ((of_jobs_ || flow_->has_seen_work()) && (!seconds || misses_items)) {
    const Usage usage = log_.sum(kLongAgo);
    const double begun = usage.items - flow_->waiting();
    if (begun >= kFewestItems && usage.busy_seconds > 0) seconds = usage.busy_seconds / begun;
  }
  if (!of_jobs_)
    workers.items_at_once = static_cast<int>(std::round(std::min(flow_->items_at_once(), kMostItemsAtOnce)));
  if (seconds) workers.item_time = from_seconds(*seconds * workers.items_at_once);
  return workers;
}

}  // namespace spate
