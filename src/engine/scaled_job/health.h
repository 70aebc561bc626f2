#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/loop.h"
#include "engine/ports/job_host.h"
#include "engine/scaled_job/outcomes.h"

namespace spate {

// Works out the WorkerHealth of one ScaledJob from the changes to its Jobs and pods. A Job counts once, however many of
// its pods fail.
class JobHealth {
 public:
  // `object` must outlive this, and is updated in place on edits.
  JobHealth(const Loop& loop, const ScaledJob& object) : loop_(loop), object_(object) {}

  void job_seen(const JobView& view);
  void job_gone(const std::string& name);
  void pod_seen(const JobPod& pod);
  void pod_gone(const JobPod& pod);
  void pod_refused(const std::string& job, const Incident& incident);
  // Call after an edit of the spec, which may have mended whatever made the Jobs fail.
  void edited();

  // Brings `current` up to date, and returns when to call again. All existing Jobs must have been seen.
  Time review(bool local);
  // Null while there is nothing to tell.
  const WorkerHealth* current() const { return current_.get(); }

 private:
  struct DrainingPod {
    WallTime grace_ends_at;
    bool overdue = false;  // When last seen, it was running with no grace left.
  };
  // A Job that exists, or that has pods. Its pods may be seen before it, and after it has gone.
  struct Job {
    std::string uid;
    std::optional<int64_t> generation;
    bool present = false;
    bool deleting = false;
    bool ended = false;  // It is counted in `outcomes_` as succeeded or failed.
    bool killed = false;
    // `exit` is of a pod that was deleted or lost its node. That counts only if it makes the whole Job fail.
    bool exit_is_disruption = false;
    std::unique_ptr<WorkerFailure> exit;      // The latest failure of a container or a pod.
    std::unique_ptr<WorkerFailure> obstacle;  // Why a pod could not start, unless one has started since.
    std::set<std::string> blocked_pods;       // An empty name stands for a pod that was refused.
    std::set<std::string> live_pods;
    std::map<std::string, DrainingPod> draining_pods;
  };

  void end(const JobView& view, Job& job);
  void note_obstacle(const JobPod& pod, Job& job);
  void note_exit(const JobPod& pod, const Incident& incident, Job& job);
  void note_kill(WorkerFailure failure, Job& job);
  const WorkerFailure* trouble_of(const Job& job, WallTime& changes_at) const;
  bool lasts(const Job& job, WallTime failed_at) const;
  WallTime past(WallTime stamp) const;

  const Loop& loop_;
  const ScaledJob& object_;
  WallTime listed_at_ = WallTime::max();
  WallTime edited_at_;
  std::map<std::string, Job> jobs_;
  JobOutcomes outcomes_;
  std::unique_ptr<WorkerHealth> current_;
};

}  // namespace spate
