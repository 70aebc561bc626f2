#pragma once

#include <optional>
#include <span>

#include "policy/wait/cohorts.h"

namespace spate {

// A model of a queue and its replicas from now on, which tells how many replicas a wait target needs. Items start in
// the order of their arrival. Times given as numbers are in seconds.
struct Staffing {
  // What the replicas are to achieve.
  struct Goal {
    double wait = 0;  // Every item in the queue starts within this of its arrival.
    // No item is due sooner than this from now. Otherwise an item that is nearly late would get a replica of its own.
    double soonest = 0;
    double arrival_rate = 0;
    double horizon = 0;       // The items that arrive within this time count too.
    double horizon_wait = 0;  // The wait that the last of those may have. Steady traffic settles at this wait.
  };

  // The fewest replicas in all, up to `most`, that reach the goal. Those beyond the present ones are asked for now.
  int fewest_replicas(const Goal& goal, int most) const;
  // The longest wait among the items in the queue, with that many replicas. Empty if they would take over a month.
  std::optional<double> longest_wait(int replicas) const;
  // The items that `replicas` are fairly sure to start within `time`. Ready replicas count first, then starting ones.
  double starts_within(double time, int replicas) const;
  bool reaches(const Goal& goal, int replicas) const;

  Time now;
  std::span<const Cohorts::Cohort> waiting;
  double in_flight = 0;
  double item_time = 1;      // Above zero.
  double items_at_once = 1;  // In one replica. Each item takes one of the replica's slots.
  int ready = 0;
  std::span<const Cohorts::Cohort> starting;
  double start_time = 0;
};

}  // namespace spate
