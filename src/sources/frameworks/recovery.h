#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.h"

namespace spate::frameworks {

// Decides when stranded jobs get a worker. Some can never be recovered, as when no worker runs RQ's scheduler, so the
// attempts are bounded and come ever more seldom.
class RecoveryAttempts {
 public:
  // RQ's workers are the slowest to tidy up, at about every 14 minutes.
  static constexpr Duration kAttempt = 20min;
  static constexpr Duration kFirstRest = 1h;
  static constexpr Duration kLongestRest = 24h;

  // Returns whether a worker should run now for the `stranded` jobs.
  bool wants_worker(int64_t stranded, Time now) {
    // Fewer stranded jobs than before show that workers do recover them.
    if (stranded < stranded_ || stranded_ == 0) {
      began_at_ = now;
      rest_ = kFirstRest;
    }
    stranded_ = stranded;
    if (now >= began_at_ + kAttempt + rest_) {
      began_at_ = now;
      rest_ = std::min(2 * rest_, kLongestRest);
    }
    return stranded > 0 && now < began_at_ + kAttempt;
  }

 private:
  int64_t stranded_ = 0;
  Time began_at_;
  Duration rest_ = kFirstRest;
};

}  // namespace spate::frameworks
