#pragma once

#include <fmt/format.h>

#include <string>

#include "base/time.h"
#include "policy/readings/queue_state.h"

namespace spate {

// The figures that a QueueState has, in words, for tables of cases.
inline std::string queue_text(const QueueState* queue) {
  if (queue == nullptr) return "no queue";
  std::string text = fmt::format("{} {}", queue->length, queue->length_includes_taken ? "unfinished" : "waiting");
  if (queue->in_flight) text += fmt::format(", {} in flight", *queue->in_flight);
  if (queue->arrivals) text += fmt::format(", {} arrived", *queue->arrivals);
  if (queue->most_consumers) text += fmt::format(", {} consumers", *queue->most_consumers);
  if (queue->staleness > Duration()) text += fmt::format(", {} s old", to_seconds(queue->staleness));
  return text;
}

}  // namespace spate
