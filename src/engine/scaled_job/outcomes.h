#pragma once

#include <map>

#include "engine/ports/worker_health.h"

namespace spate {

// Counts how one ScaledJob's Jobs have ended lately, and keeps the details of the last few failures. The Jobs
// themselves may be deleted as soon as they end. Its size does not depend on their number.
class JobOutcomes {
 public:
  void succeeded(WallTime at);
  // If `lasts`, the failure is remembered until a Job succeeds, even if that takes longer than `kRemembered`.
  void failed(WorkerFailure failure, bool lasts);
  void killed(WorkerFailure failure);
  // From now on, the failures so far are remembered only for `kRemembered`.
  void end_lasting();

  // The listed failure of that Job, so that its pod can add an exit code later. Null if it is not listed.
  WorkerFailure* failure_of(const std::string& job);
  // Whether a failure at that time is still to be shown.
  bool remembers(WallTime at, bool lasts, WallTime now) const;

  // Forgets what is too old. Call it only once all existing Jobs have been added, because they come in any order.
  void expire(WallTime now);
  bool has_trouble() const { return !failed_.empty() || overdue_ > 0 || !killed_.empty(); }
  void add_to(WorkerHealth& health) const;
  // When the next count will expire. `WallTime::max()` if none will.
  WallTime next_expiry() const;

 private:
  struct Count {
    int jobs = 0;
    int lasting = 0;  // How many of `jobs` are failures that last.
  };
  struct Listed {
    WorkerFailure failure;
    bool lasts = false;
  };
  using CountsBySecond = std::map<WallTime, Count>;

  static void list(std::vector<Listed>& newest_first, Listed added);

  CountsBySecond succeeded_;
  CountsBySecond failed_;
  CountsBySecond killed_;
  int overdue_ = 0;      // The failures older than `kRemembered` that no success has followed.
  WallTime overdue_at_;  // The latest of those.
  WallTime succeeded_at_;
  std::vector<Listed> failures_;
  std::vector<Listed> kills_;
};

}  // namespace spate
