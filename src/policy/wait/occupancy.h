#pragma once

#include <optional>

#include "policy/readings/queue_state.h"

namespace spate {

// Splits a queue's readings into the items that wait and those that replicas work on, and learns how many items one
// replica works on at once.
class Occupancy {
 public:
  struct Counts {
    double waiting = 0;
    std::optional<double> in_flight;  // Empty if nothing in the reading shows it.
    double total = 0;                 // All the items that the reading shows, in flight or not.
  };

  // `patience` is how long a new replica may take to start on one of the waiting items, and `item_time` how long a
  // removed one may go on working.
  Counts observe(const QueueState& state, int replicas, int ready, Time at = {}, Duration patience = 1min,
                 Duration item_time = {});
  // Call when the items in flight have stopped finishing. They are then left out of `Counts`, because they say nothing
  // about the items to come.
  void set_aside(double items) { set_aside_ += items; }

  // Whether the readings include the items that are being worked on, on their own or as part of the length.
  bool shows_work() const;
  // Whether the count of items in flight has been seen to follow the work. It does not if the workers acknowledge an
  // item before they work on it.
  bool count_is_proven() const;
  // Whether a reading shows items in flight that may be running, including those that were set aside.
  bool may_have_work() const;
  bool has_set_aside() const { return set_aside_ > 0; }
  // The ready replicas that must be busy, because items wait. One that has become ready since an item was last taken is
  // not among them: it may be unable to take the items that wait.
  int kept_busy() const { return last_ && last_->length > untaken_ ? ready_at_last_take_ : 0; }
  // The items that new replicas have not taken, such as a stale row in a table. They are left out of `Counts`.
  double untaken() const { return untaken_; }
  // Below 1 if replicas are idle although items wait, as when the items are in a few ordered groups.
  double items_at_once() const;

 private:
  void watch_takes(const QueueState& state, int ready, Time at, Duration patience);
  void learn(const QueueState& state, int ready, bool removed_may_work);

  std::optional<QueueState> last_;
  int replicas_ = 0;
  int ready_ = 0;
  int ready_at_last_take_ = 0;
  std::optional<Time> new_replicas_idle_since_;
  Time ready_fell_at_ = kLongAgo;
  double untaken_ = 0;
  double taken_since_untaken_ = 0;
  double set_aside_ = 0;
  std::optional<double> items_at_once_;
  double in_flight_under_backlog_ = 1;
  bool saw_lasting_work_ = false;
};

}  // namespace spate
