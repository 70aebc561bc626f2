#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/time.h"

namespace spate {

// How long one job may hold up a scale-in if `spate.sh/max-hold` is not set. It is long, because the end of a hold
// interrupts work.
inline constexpr Duration kDefaultMaxHold = 24h;

// What is known of the target's busy replicas, as an input of a decision.
struct BusyState {
  // How a scale-in would find out which replicas are busy, from the weakest way to the strongest.
  enum class Check : uint8_t {
    none,
    unacknowledged_items,  // This misses the work of replicas that acknowledge an item before they work on it.
    workers,               // The workers, or their framework, report what they run.
  };

  int min_count = 0;                   // Any lower count would remove a replica that is at work.
  bool only_brief_jobs = false;        // No job is known that could outlast the grace period.
  std::optional<Duration> oldest_job;  // How long the oldest job has run, if that is known.
  bool declared = false;      // The pods report it themselves, through `busyMetric`, so there is no default bound.
  Check check = Check::none;  // Set only for an object with a wait target.
};

// Bounds the time for which busy replicas may hold up a scale-in.
class BusyHold {
 public:
  // Under steady traffic some replica is always busy. If no long job has shown up for this long, the grace period is
  // trusted to cover the jobs that are running.
  static constexpr Duration kBriefJobsHold = 5min;

  struct End {
    Time at;
    bool for_brief_jobs = false;
  };

  // Notes that busy replicas stand in the way of a scale-in, and returns when the hold ends. `max_hold` is the
  // object's own bound.
  End end(const BusyState& busy, std::optional<Duration> max_hold, Time now) {
    began_at_ = std::min(began_at_, now);
    // A long job may have run while no scale-in was due, and the workers were not being watched.
    const bool was_watching = std::exchange(seen_at_, now) >= now - kLongestUnwatched;
    if (!busy.only_brief_jobs || !was_watching) only_brief_since_ = now;
    const Time bound = max_hold ? began_at_ + *max_hold : default_bound(busy, now);
    const Time trusted_at = only_brief_since_ + kBriefJobsHold;
    return busy.only_brief_jobs && trusted_at < bound ? End{trusted_at, true} : End{bound};
  }

  // Call when no scale-in is due.
  void reset() { *this = {}; }

 private:
  static constexpr Duration kLongestUnwatched = 2min;

  // Jobs that keep finishing have not hung, so the default bound counts from the start of the oldest.
  Time default_bound(const BusyState& busy, Time now) const {
    if (busy.declared) return kNever;
    return std::max(began_at_, busy.oldest_job ? now - *busy.oldest_job : kLongAgo) + kDefaultMaxHold;
  }

  Time began_at_ = kNever;
  Time seen_at_ = kLongAgo;
  Time only_brief_since_;
};

}  // namespace spate
