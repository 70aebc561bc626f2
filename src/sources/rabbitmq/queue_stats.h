#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace spate::rabbitmq {

// What `QueueState` is made of, for some queues. These are sums, whatever the trigger's parameters say.
struct QueueTotals {
  double ready = 0;
  double unacknowledged = 0;
  double published = 0;
  size_t counters = 0;  // The queues in `published`. RabbitMQ omits that counter until something is published.

  bool operator==(const QueueTotals&) const = default;
};

// The statistics of a RabbitMQ queue, or of several merged. `measure` turns them into the value of the trigger's
// `mode`.
struct QueueStats {
  double messages = 0;
  double publish_rate = 0;
  double deliver_rate = 0;
  double unacknowledged = 0;  // Included in `messages`.
  bool partial = false;       // Some of the queues gave no count.
  QueueTotals totals;

  bool operator==(const QueueStats&) const = default;
};

// Merges each field separately. `operation` is sum, max or avg.
QueueStats merge(const std::vector<QueueStats>& queues, std::string_view operation);

struct Measure {
  double value = 0;
  bool active = false;
  // True if work is waiting but nothing is being delivered, as when every consumer is busy with a long task. `value` is
  // then a placeholder, because the real value would be a division by zero.
  bool stalled = false;

  bool operator==(const Measure&) const = default;
};

inline constexpr std::string_view kQueueLength = "QueueLength";
std::vector<std::string> mode_names();
Measure measure(std::string_view mode, const QueueStats& stats, double activation);

}  // namespace spate::rabbitmq
