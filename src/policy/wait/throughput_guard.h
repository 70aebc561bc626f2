#pragma once

#include <optional>

#include "policy/wait/queue_estimator.h"

namespace spate {

// Notices when more replicas do not finish more items, as when a database is the limit or one partition holds the
// backlog. It then caps the count, and tries a higher one now and then.
class ThroughputGuard {
 public:
  void observe(const QueueEstimator::Interval& interval, int ready, double in_flight, Time now);
  // The most replicas that are worth having. Empty if more have not been seen to fail.
  std::optional<int> ceiling(Time now) const;

 private:
  // A stretch of time with a backlog, which is long enough for its throughput to be more than noise.
  struct Period {
    double seconds = 0;
    double replica_seconds = 0;
    double finished = 0;
    double in_flight_before = 0;

    double replicas() const { return replica_seconds / seconds; }
    double throughput() const { return finished / seconds; }
  };

  void compare(const Period& period, int ready, Time now);

  Period current_;
  std::optional<Period> reference_;  // The last period before the count rose.
  int suspicion_ = 0;                // Rises with each step that fails.
  std::optional<int> next_step_;     // After a failed step, the count may rise only to this until that too is judged.
  int ceiling_ = 0;
  int trial_ = 0;  // The ceiling from `next_trial_` on.
  Duration between_trials_{};
  Time next_trial_;
};

}  // namespace spate
