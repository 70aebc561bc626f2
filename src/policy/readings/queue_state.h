#pragma once

#include <optional>

#include "base/time.h"

namespace spate {

// What one reading tells of a queue. A wait target learns from a series of these, and works with any part of them.
struct QueueState {
  double length = 0;  // The items that wait. Items that are due later, or paused, do not count.
  // `length` also counts the items that workers have taken, because the server cannot tell the two apart.
  bool length_includes_taken = false;
  std::optional<double> in_flight;  // The items that workers have taken and not finished. They are not in `length`.
  // A counter of the items that have ever entered the queue. Only its changes matter, and it may start again from 0.
  std::optional<double> arrivals;
  std::optional<Duration> oldest_wait;  // How long the first of the waiting items has waited.
  std::optional<int> most_consumers;    // Further replicas would get no work, as beyond a topic's partitions.
  Duration staleness{};                 // How far the server's own figures may lag behind the queue.
  // Work may be missing from the figures: this server's clients acknowledge early by default, or report a little late.
  bool may_hide_work = false;
  bool pushed = false;  // Set by the engine: the source is read as soon as the queue changes.
};

}  // namespace spate
