#pragma once

#include <cstdint>
#include <optional>

#include "engine/telemetry/change_counter.h"
#include "engine/telemetry/service_timer.h"
#include "engine/triggers/read_observer.h"
#include "policy/wait/cohorts.h"

namespace spate {

// How far a figure for the items that arrived can be trusted.
enum class ArrivalBasis : uint8_t {
  counter,      // The server counts them.
  estimate,     // From the changes of the queue, of which none is missed for long.
  lower_bound,  // Only waiting items show, so one that a replica takes at once is missed.
};

// Works out what happened between two readings of a queue: how many items came, how long they waited, and how busy the
// replicas were. It keeps the books after the fact, where a wait target's QueueEstimator looks ahead and errs on
// purpose. All times that are numbers are in seconds.
class QueueFlow {
 public:
  // Readings that are further apart than this say too little about the time between them.
  static constexpr Duration kLongestStep = 10min;

  // What the replicas did since the last reading.
  struct Replicas {
    int ready = 0;  // Now.
    int became_ready = 0;
    double ready_seconds = 0;
  };
  struct Step {
    double arrived = 0;
    double left = 0;  // The items that the readings no longer show.
    double busy_seconds = 0;
    double waited_seconds = 0;
    double longest_wait = 0;
  };

  // Starts from a reading that cannot be compared with an earlier one.
  QueueFlow(const QueueState& state, int ready, Time at) { restart(state, ready, at); }
  void restart(const QueueState& state, int ready, Time at);
  Step advance(const QueueState& state, std::optional<Duration> quiet_for, const Replicas& replicas, Time at);
  // Takes the place of `advance` if the queue has gone unread. It gives only what is certain, and learns nothing about
  // the replicas. `same_counter` is false if the counter may belong to another queue now.
  Step skip(const QueueState& state, bool same_counter, int ready, Time at);

  // The time since the last reading, if the queue is still as it was then.
  Step open_step(double ready_seconds, Time now) const;

  // Takes `spate.sh/item-time`, which is zero if it is not set.
  void set_item_time(Duration stated) { stated_service_time_ = to_seconds(stated) / items_at_once(); }

  double waiting() const { return waiting_; }
  ArrivalBasis basis() const;
  // Whether the readings show the items that replicas hold. If not, `busy_seconds` covers only backlogs.
  bool shows_work() const;
  // Whether an item has ever been seen in flight. None is if the workers acknowledge each item as they take it.
  bool has_seen_work() const { return held_seconds_ > 0; }
  // The seconds of a busy replica that one item takes. Empty until there has been a backlog, unless it is stated.
  std::optional<double> service_time() const;
  // The mean number of items that a busy replica holds.
  double items_at_once() const { return holding_seconds_ > 0 ? held_seconds_ / holding_seconds_ : 1; }

 private:
  std::optional<double> rise_of_counter(const QueueState& state) const;
  double hidden_by_work(double growth, double busy_seconds, int ready);
  double hidden_by_notices(double growth, std::optional<Duration> quiet_for, double seconds);
  double follow_line(double arrived, double waiting, Time changed_at);

  QueueState last_;
  Time at_;
  double waiting_ = 0;
  double held_ = 0;
  Cohorts line_;  // The items that wait.
  ServiceTimer timer_;
  Time warm_at_ = kLongAgo;
  double held_seconds_ = 0;     // Summed over the items in flight.
  double holding_seconds_ = 0;  // Summed over the replicas that held them.

  // For a queue with no counter.
  double stated_service_time_ = 0;
  uint32_t rises_ = 0;  // A bit for each of the last reads, which is set if items came while replicas were ready.
  double unseen_ = 0;   // The items that seem to have passed without showing in the length, and are not counted yet.
  ChangeCounter change_counter_;
};

// All the items that a reading shows, waiting or in flight.
inline double items_in(const QueueState& state) { return state.length + state.in_flight.value_or(0); }

}  // namespace spate
