#pragma once

#include <optional>

namespace spate {

// Measures how many seconds of a replica one item takes, from the items that are taken while others wait. Only then is
// every replica sure to be busy. All times are in seconds.
class ServiceTimer {
 public:
  // `replicas` may each take an item at once, because they were idle or are new. That says nothing about their speed.
  void expect_takes(int replicas) { first_takes_ += replicas; }
  void backlog_ended() { first_takes_ = 0; }
  // `taken` items were taken in `ready_seconds`, and the queue's length alone showed `seen` of them.
  void add(double taken, double seen, double ready_seconds, int ready);

  // Both are empty until a backlog has lasted for enough items.
  std::optional<double> mean() const;
  // From the fastest that the length has lately fallen, which is when the fewest arrivals hid items that were taken.
  std::optional<double> fastest() const { return fastest_ > 0 ? std::optional(fastest_) : std::nullopt; }

 private:
  double first_takes_ = 0;
  double taken_ = 0;  // This and `seconds_` fade as more time is measured.
  double seconds_ = 0;
  double window_seen_ = 0;
  double window_seconds_ = 0;
  double fastest_ = 0;
};

}  // namespace spate
