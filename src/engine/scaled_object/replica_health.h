#pragma once

#include <functional>
#include <map>

#include "base/loop.h"
#include "engine/ports/worker_health.h"

namespace spate {

// What is wrong with one pod or local process at present, and whether it is draining.
struct ReplicaStatus {
  static constexpr WallTime kAlways = WallTime::max();

  std::string name;  // Of the replica. Several local processes may belong to one.
  std::optional<WorkerFailure> failure;
  // The replica counts as failing between these times. Outside them, its failure is only listed.
  WallTime failing_from;
  WallTime failing_until;
  std::optional<WallTime> grace_ends_at;  // Set while it has been removed and still runs.

  bool operator==(const ReplicaStatus&) const = default;
};

// How long a worker must run after a crash to count as recovered. It is longer than the run that crashed, so that a
// crash loop does not look well between two crashes.
Duration recovery_time(Duration crashed_after);

// Sums up the statuses of a workload's replicas as a WorkerHealth, and remembers the failures of those that are gone.
class ReplicaHealth {
 public:
  // Calls `changed` when `health()` has changed, also if only time has passed. `changed` must only schedule work.
  ReplicaHealth(Loop& loop, bool local, std::function<void()> changed);

  // `id` is any key for the pod or process.
  void put(const std::string& id, ReplicaStatus status);
  void remove(const std::string& id);
  void keep_only(const std::function<bool(const std::string& id)>& exists);
  // The count that the workload is set to.
  void set_replicas(int replicas);
  // Says why `missing` pods cannot be created. `refusal` is null if they can.
  void set_refusal(const WorkerFailure* refusal, int missing);
  void set_unseen(std::string why);
  void set_rolled_back(bool rolled_back);

  // Null while there is nothing to tell. It follows the calls above after a moment.
  const WorkerHealth* health() const { return health_ ? &*health_ : nullptr; }
  // True if `health()` is null, and stays so without further calls.
  bool empty() const { return !health_ && !refresh_.pending(); }
  // Whether a replica fails or drains, so that `health()` goes stale unless the replicas are watched.
  bool has_unsettled() const;
  // The next time at which a draining replica's grace period ends.
  std::optional<WallTime> next_grace_end() const;

 private:
  // The failure of a replica that is gone, or that shows it no longer.
  struct Past {
    WorkerFailure failure;
    bool counts = false;  // It was failing when the workload went to zero, and no replica has been added since.
  };

  void retire(const ReplicaStatus& status);
  void note_kill(const WorkerFailure& kill);
  void refresh_soon();
  void refresh();
  WorkerHealth sum_up(WallTime now) const;
  WallTime next_change(WallTime now) const;

  Loop& loop_;
  bool local_;
  std::function<void()> changed_;
  bool rolled_back_ = false;
  int replicas_ = 0;
  int refused_ = 0;
  std::map<std::string, ReplicaStatus> statuses_;  // Only those with a failure or a grace period.
  std::map<std::string, Past> past_;               // By the replica's name.
  std::map<std::pair<std::string, WallTime>, WorkerFailure> kills_;
  std::optional<WorkerFailure> refusal_;
  std::string unseen_;
  std::optional<WorkerHealth> health_;
  Alarm refresh_;
};

}  // namespace spate
