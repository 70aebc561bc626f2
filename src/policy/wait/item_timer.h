#pragma once

#include <optional>

namespace spate {

// Averages the time that the recent items took, for a queue whose counters tell how many have finished.
class ItemTimer {
 public:
  // Notes that `items` finished, after `seconds` of work in all. `in_flight` are being worked on.
  void add(double items, double seconds, double in_flight);

  // In seconds. Empty until a few items have finished, or as many as are in flight.
  std::optional<double> mean() const { return known_ ? std::optional(seconds_ / items_) : std::nullopt; }
  // Like `mean`, but empty until it rests on enough items to risk work on it.
  std::optional<double> reliable_mean() const;

 private:
  double items_ = 0;  // This and `seconds_` fade as more items finish.
  double seconds_ = 0;
  double items_seen_ = 0;
  bool known_ = false;
};

// Estimates the item time from how fast a backlog shrinks, for a queue with no counters. Arrivals hide some of the
// items that finish, so the result errs on the long side, and the fastest recent drain counts most.
class DrainTimer {
 public:
  // Notes that the queue fell by `fall`, which may be negative, during `seconds` of work in all.
  void add(double fall, double seconds, double in_flight);

  // In seconds. Empty until a backlog has been seen to shrink.
  std::optional<double> estimate() const { return estimate_; }

 private:
  double fall_ = 0;  // This and `seconds_` belong to the measurement that is under way.
  double seconds_ = 0;
  std::optional<double> estimate_;
};

}  // namespace spate
