#pragma once

#include <memory>

#include "policy/replicas/decision.h"

namespace spate {

// Limits the scale-out of a running workload that has no scale-up `behavior`, so that a brief spike in a queue does not
// start a hundred replicas. It allows one HPA step at once, and the rest after a short observation has shown that the
// backlog does not drain by itself.
class Surge {
 public:
  struct Allowance {
    int replicas = 0;
    Why why = Why::load;
    Time review_at = kNever;
    Time needs_readings_since = kLongAgo;
  };

  // Call only with `wanted` above `current`. `backlog` is the queue's length divided by the target for one replica, and
  // was read at `read_at`.
  Allowance allow(int current, int wanted, double backlog, Time now, Time read_at);
  void scaled_to(int replicas);
  // Ends the observation. Call when no more replicas are wanted.
  void reset() { observation_.reset(); }

 private:
  struct Observation {
    double peak;
    Time peak_at;
    Time ends_at;
    Why why;
  };

  // The step is measured from this count for one HPA period, so that frequent readings do not keep doubling the count.
  int base_ = 0;
  Time base_until_ = kLongAgo;
  std::unique_ptr<Observation> observation_;  // Null except during a surge.
};

}  // namespace spate
