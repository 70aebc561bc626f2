#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

namespace spate {

// Turns a server's total of the items that have entered a queue into `QueueState::arrivals`. Such a total can fall, as
// when an item is put back with a delay, and can jump, as when a pattern matches another queue. Neither is an arrival.
class ArrivalCounter {
 public:
  // `total` is a sum over `parts` queues or partitions. Returns nullopt if there are none, or if their number has just
  // changed, because the queue's length then cannot be compared with the one before.
  std::optional<double> advance(double total, size_t parts = 1) {
    if (parts == 0) return std::nullopt;
    const size_t parts_before = std::exchange(parts_, parts);
    const double rise = std::max(total - std::exchange(total_, total), 0.0);
    if (parts_before != 0 && parts_before != parts) return std::nullopt;
    return arrivals_ += rise;
  }

 private:
  double arrivals_ = 0;
  double total_ = 0;
  size_t parts_ = 0;
};

}  // namespace spate
