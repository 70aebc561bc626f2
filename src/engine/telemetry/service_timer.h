#pragma once

#include <optional>

namespace spate {

// Measures how many seconds of a replica one item takes, from the items that are taken while others wait. Only then is
// every replica sure to be busy. All times are in seconds.
class ServiceTimer {
 public:
  // The time between two readings that both show a backlog.
  struct Interval {
    double taken = 0;
    double seen = 0;  // The part of `taken` that the queue's length alone has shown.
    double ready_seconds = 0;
    int ready = 0;
    bool warm = false;  // No replica is so new that it may still be starting.
  };

  // `replicas` may each take an item at once, because they were idle or are new. That says nothing about their speed.
  void expect_takes(int replicas) { first_takes_ += replicas; }
  void backlog_ended() { first_takes_ = 0; }
  void add(const Interval& interval);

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
