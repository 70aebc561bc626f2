#include "sources/rabbitmq/queue_stats.h"

#include <algorithm>
#include <cmath>

namespace spate::rabbitmq {
namespace {

constexpr std::string_view kMessageRate = "MessageRate";
constexpr std::string_view kDeliverGetRate = "DeliverGetRate";
constexpr std::string_view kRatio = "PublishedToDeliveredRatio";
constexpr std::string_view kConsumptionTime = "ExpectedQueueConsumptionTime";

}  // namespace

QueueStats merge(const std::vector<QueueStats>& queues, std::string_view operation) {
  QueueStats merged;
  for (const auto field :
       {&QueueStats::messages, &QueueStats::publish_rate, &QueueStats::deliver_rate, &QueueStats::unacknowledged}) {
    for (const auto& queue : queues) {
      merged.*field = operation == "max" ? std::max(merged.*field, queue.*field) : merged.*field + queue.*field;
    }
    if (operation == "avg" && !queues.empty()) merged.*field /= static_cast<double>(queues.size());
  }
  merged.messages = std::floor(merged.messages);
  for (const auto& queue : queues) {
    merged.totals.ready += queue.totals.ready;
    merged.totals.unacknowledged += queue.totals.unacknowledged;
    merged.totals.published += queue.totals.published;
    merged.totals.counters += queue.totals.counters;
  }
  return merged;
}

std::vector<std::string> mode_names() {
  const auto names = {kQueueLength, kMessageRate, kDeliverGetRate, kRatio, kConsumptionTime};
  return {names.begin(), names.end()};
}

Measure measure(std::string_view mode, const QueueStats& stats, double activation) {
  const auto [messages, published, delivered, unacknowledged, partial, totals] = stats;
  const auto plain = [activation](double value) { return Measure{value, value > activation}; };
  if (mode == kQueueLength) return plain(messages);
  if (mode == kMessageRate) return {published, published > activation || messages > activation};
  if (mode == kDeliverGetRate) return plain(delivered);
  if (delivered > 0) return plain((mode == kRatio ? published : published - delivered + messages) / delivered);
  // Without deliveries there is nothing to divide by, but work that waits needs a first consumer.
  const bool has_work = published > 0 || (mode == kConsumptionTime && messages > 0);
  return has_work ? Measure{.value = activation, .active = true, .stalled = true} : plain(0);
}

}  // namespace spate::rabbitmq
