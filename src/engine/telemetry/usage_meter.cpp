#include "engine/telemetry/usage_meter.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/seconds.h"
#include "policy/wait/input.h"

namespace spate {
namespace {

// The idle share is given only if the queue was being read for this share of the replicas' time.
constexpr double kMostlyWatched = 0.8;
// An estimate of the work may exceed the replicas' time by this factor before it is thrown out.
constexpr double kMostOverrun = 1.1;
// No item time is given until this many items have finished.
constexpr double kFewestItems = 10;
constexpr double kLongestItemSeconds = 7 * 24 * 3600;
constexpr double kMostItemsAtOnce = 1000;

}  // namespace

UsageMeter::UsageMeter(UsageTotals& totals, bool of_jobs, Time since)
    : log_(totals, since), of_jobs_(of_jobs), counted_at_(since), read_at_(since) {}

void UsageMeter::count_until(Time now) {
  const double seconds = to_seconds(now - std::exchange(counted_at_, now));
  replica_seconds_ += (counts_.replicas + counts_.draining) * seconds;
  draining_seconds_ += counts_.draining * seconds;
  replicas_.ready_seconds += counts_.ready * seconds;
}

void UsageMeter::counted(const Counts& counts, Time now) {
  count_until(now);
  // While a queue is being read, the next read logs this time together with its items.
  if (!flow_ || now - read_at_ > QueueFlow::kLongestStep) log_step({}, /*pushed=*/false, /*watched=*/false, now);
  time_starts(counts, now);
  replicas_.became_ready += std::max(counts.ready - counts_.ready, 0);
  replicas_.ready = counts.ready;
  counts_ = counts;
}

void UsageMeter::target_lost(Time now) {
  counted({}, now);
  start_timer_ = {};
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

bool UsageMeter::is_watching(Time now) const { return !is_blind_ && now - read_at_ <= QueueFlow::kLongestStep; }

void UsageMeter::queue_read(size_t trigger, const QueueRead& read, Time now) {
  const QueueState state = within_limits(read.state);
  if (std::isnan(items_in(state))) return;
  count_until(now);
  if (read.previous != kLongAgo && !queues_.contains(trigger)) add_empty_queue(trigger, state, read.previous);
  queues_[trigger] = state;
  if (read.previous == kLongAgo) {
    first_read(now);
  } else if (now - read.previous > QueueFlow::kLongestStep) {
    const QueueFlow::Step step = flow_.value().skip(all_queues(), /*same_counter=*/true, counts_.ready, now);
    arrivals_ += step.arrived;
    log_gap(step, read.previous, now);
  } else {
    const QueueFlow::Step step = flow_.value().advance(all_queues(), read.quiet_for, replicas_, now);
    arrivals_ += step.arrived;
    if (!is_blind_) time_items(step, unlogged(step, /*watched=*/true, now).busy_seconds, now);
    log_step(step, read.quiet_for.has_value(), /*watched=*/!is_blind_, now);
  }
  read_at_ = now;
}

// For a trigger that has just started, as after a restart, a pause or an edit. The items that it finds are work that
// the replicas will do, so they belong in a trace. They stay out of `arrivals_`, as another leader may have counted
// them.
void UsageMeter::first_read(Time now) {
  const bool is_gap = now - read_at_ > QueueFlow::kLongestStep;
  if (!flow_) {
    flow_.emplace(all_queues(), counts_.ready, now);
    if (is_gap) gap_ended_at_ = now;
    return log_step({.arrived = items_in(all_queues())}, /*pushed=*/true, /*watched=*/false, now);
  }
  const QueueFlow::Step step = flow_->skip(all_queues(), /*same_counter=*/false, counts_.ready, now);
  if (is_gap) return log_gap(step, read_at_, now);
  log_step(step, /*pushed=*/false, /*watched=*/false, now);
}

// For a trigger that was read before the meter began. Its queue was empty then, or the meter would have begun sooner.
void UsageMeter::add_empty_queue(size_t trigger, QueueState state, Time read_at) {
  if (state.arrivals) *state.arrivals -= items_in(state);
  if (state.in_flight) state.in_flight = 0;
  state.length = 0;
  queues_[trigger] = state;
  const Time since = std::max(read_at, log_.end());
  if (flow_) return flow_->restart(all_queues(), counts_.ready, since);
  flow_.emplace(all_queues(), counts_.ready, since);
  if (since > log_.end()) log_.append(since, {});
}

void UsageMeter::drop_queues(const std::function<bool(size_t)>& is_gone, Time now) {
  if (std::erase_if(queues_, [&](const auto& queue) { return is_gone(queue.first); }) == 0) return;
  count_until(now);
  log_step({}, /*pushed=*/false, /*watched=*/false, now);
  if (queues_.empty()) flow_.reset();
  if (flow_) flow_->restart(all_queues(), counts_.ready, now);
}

void UsageMeter::time_items(const QueueFlow::Step& step, double busy_seconds, Time now) {
  // Only work makes the sums fade, so that a quiet night forgets nothing.
  const double kept = std::exp(-std::min(to_seconds(now - read_at_), busy_seconds) / to_seconds(UsageLog::kKept));
  busy_seconds_ = busy_seconds_ * kept + busy_seconds;
  items_left_ = items_left_ * kept + step.left;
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
  if (pushed && step.arrived > 0 && now - kBurstLength > log_.end())
    log_.append(now - kBurstLength, std::exchange(usage, {}));
  usage.items = static_cast<float>(step.arrived);
  log_.append(now, usage);
  replica_seconds_ = draining_seconds_ = 0;
  replicas_ = {.ready = counts_.ready};
}

// The items of a gap would otherwise look like a burst at its end.
void UsageMeter::log_gap(QueueFlow::Step step, Time since, Time now) {
  const double arrived = std::exchange(step.arrived, 0);
  log_step(step, /*pushed=*/false, /*watched=*/false, now);
  log_.spread_items(since, arrived);
  gap_ended_at_ = now;
}

UsageSummary UsageMeter::summary(Time now) const {
  const Time since = now - UsageLog::kKept;
  // A queue that announces its changes is seldom read while nothing changes, but its items go on waiting.
  const bool watched = flow_ && is_watching(now);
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
    // A queue that shows only what waits has lost the items of the Jobs that still run.
    const double finished = items_left_ - (of_jobs_ && !flow_->shows_work() ? counts_.ready : 0);
    if (std::round(finished) >= kFewestItems && busy_seconds_ > 0) seconds = busy_seconds_ / finished;
  }
  if (!of_jobs_)
    workers.items_at_once = static_cast<int>(std::round(std::min(flow_->items_at_once(), kMostItemsAtOnce)));
  if (seconds) workers.item_time = from_seconds(std::min(*seconds * workers.items_at_once, kLongestItemSeconds));
  return workers;
}

}  // namespace spate
