#include "policy/wait/input.h"

#include <algorithm>
#include <cmath>

#include "base/quantity.h"

namespace spate {
namespace {

template <class Number>
std::optional<Number> sum_if_both(std::optional<Number> a, std::optional<Number> b) {
  return a && b ? std::optional<Number>(*a + *b) : std::nullopt;
}

}  // namespace

QueueState within_limits(QueueState queue) {
  constexpr double kMostItems = 1e12;
  constexpr int kMostConsumers = 1'000'000;
  queue.length = std::clamp(queue.length, 0.0, kMostItems);
  if (queue.in_flight) queue.in_flight = std::clamp(*queue.in_flight, 0.0, kMostItems);
  if (queue.most_consumers) queue.most_consumers = std::clamp(*queue.most_consumers, 1, kMostConsumers);
  return queue;
}

QueueState add_queues(const QueueState& a, const QueueState& b) {
  QueueState sum{.length = a.length + b.length,
                 .in_flight = sum_if_both(a.in_flight, b.in_flight),
                 .arrivals = sum_if_both(a.arrivals, b.arrivals),
                 .oldest_wait = std::max(a.oldest_wait, b.oldest_wait),
                 .most_consumers = sum_if_both(a.most_consumers, b.most_consumers),
                 .staleness = std::max(a.staleness, b.staleness),
                 .may_hide_work = a.may_hide_work || b.may_hide_work,
                 .pushed = a.pushed && b.pushed};
  const auto shows_work = [](const QueueState& queue) { return queue.length_includes_taken || queue.in_flight; };
  if (!sum.in_flight && shows_work(a) && shows_work(b)) {
    sum.length += a.in_flight.value_or(0) + b.in_flight.value_or(0);
    sum.length_includes_taken = true;
  }
  return sum;
}

std::optional<QueueSum> sum_queues(std::span<const Sample> samples, int ready) {
  QueueSum sum;
  for (const Sample& sample : samples) {
    if (!sample.reading || !sample.reading->queue) continue;
    const QueueState queue = within_limits(*sample.reading->queue);
    const Metric& metric = sample.reading->metrics.front();
    const double target = metric.target;
    // The metric may leave out the items in flight, and then it asks for nothing for them.
    const double taken = queue.length_includes_taken ? std::min<double>(queue.length, ready)
                                                     : std::min(metric.value, queue.in_flight.value_or(0));
    if (queue.length_includes_taken || metric.value != queue.length)
      sum.replicas_for_taken = std::max(sum.replicas_for_taken, to_count(std::ceil(taken / target)));
    const bool is_first = sum.queues++ == 0;
    sum.state = is_first ? queue : add_queues(sum.state, queue);
    sum.items_per_replica = is_first ? target : std::min(sum.items_per_replica, target);
    sum.read_at = std::max(sum.read_at, sample.taken_at);
  }
  if (sum.queues == 0) return std::nullopt;
  return sum;
}

}  // namespace spate
