#pragma once

#include "policy/wait/cohorts.h"
#include "policy/wait/fading_rate.h"
#include "policy/wait/item_timer.h"
#include "policy/wait/occupancy.h"
#include "policy/wait/report.h"

namespace spate {

// Works out from a queue's readings how fast items arrive, how long they take, and how long those in the queue have
// waited. It uses whatever the readings hold, down to a bare length. Times given as numbers are in seconds.
class QueueEstimator {
 public:
  struct Settings {
    Duration target{};
    double hint = 0;         // The user's item time, or zero.
    double rate_memory = 1;  // About how far back the arrival rate looks.
  };
  // What happened between two readings. The counts are estimates if the queue has no counters.
  struct Interval {
    double seconds = 0;
    double arrived = 0;
    double started = 0;
    double started_late = 0;
    double finished = 0;
    bool backlogged = false;  // Items waited at both readings, so the replicas did all that they could.
  };

  void configure(const Settings& settings) { settings_ = settings; }
  Interval observe(const QueueState& state, int replicas, int ready, Time at);
  // Call when the readings have a gap, so that the next is not compared with the last.
  void interrupt() { last_.reset(); }

  const Occupancy& occupancy() const { return occupancy_; }
  const Cohorts& waiting() const { return waiting_; }
  // Counted if possible, and otherwise estimated.
  double in_flight() const { return in_flight_; }
  double arrival_rate(Time now) const { return arrivals_.per_second(now); }
  std::optional<double> item_time() const;
  WaitReport::Evidence evidence() const;

  // The part of the item time that an item may spend waiting inside a replica that has fetched it ahead.
  struct Prefetch {
    double wait = 0;
    bool certain = false;  // Otherwise the replica may just as well work on all its items at once.
  };
  Prefetch prefetch() const;

  // Some item has been worked on for about this long or longer, or had been when it finished at the last reading.
  double longest_running() const;
  // How long ago an item was last seen to arrive, and to start.
  double since_last_arrival(Time now) const { return to_seconds(now - arrived_at_); }
  double since_last_start(Time now) const { return to_seconds(now - started_at_); }
  // Whether the readings are too old to show what a change of count has done, as a cloud's monitoring figures are.
  bool lags_far_behind() const;
  // The mean item time is no longer than this. Empty if the readings cannot show that.
  std::optional<double> item_time_at_most() const;

 private:
  struct Last {
    QueueState state;
    double total = 0;
    Time at;
  };
  // The difference between two readings.
  struct Change {
    Time at;
    double growth = 0;     // Of the items that have not finished.
    double in_flight = 0;  // At the second reading.
    double work = 0;       // The seconds of work that were done on all items together.
    bool light = false;    // There were no more items than replicas, so none had to wait or to share a replica.
  };

  bool continues(const QueueState& state) const;
  double guess_in_flight(const QueueState& state, int ready, Time at) const;
  double count_finished(const Change& change, const Interval& interval);
  void follow_counter(const Change& change, Interval& interval);
  void follow_length(const Change& change, Interval& interval);
  void follow_waiting(double waiting, Time changed_at, Time at, Interval& interval);
  void set_aside_stuck_items(Time at);

  Settings settings_;
  std::optional<Last> last_;
  Occupancy occupancy_;
  double in_flight_ = 0;
  FadingRate arrivals_;
  Time progress_at_;  // When an item was last seen to finish, or there was nothing to finish.
  Time arrived_at_;
  Time started_at_;
  double longest_finished_ = 0;
  double uncounted_ = 0;  // Items that the length has shown before the counter.

  Cohorts waiting_;
  Cohorts working_;
  Cohorts unfinished_;
  ItemTimer item_timer_;
  ItemTimer light_timer_;  // Counts only while the load is light.
  ItemTimer stay_timer_;   // From an item's arrival to its end.
  DrainTimer drain_timer_;
};

}  // namespace spate
