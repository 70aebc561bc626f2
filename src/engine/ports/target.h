#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/task.h"

namespace spate {

struct BusyReplicas;
struct WorkerHealth;

// What was last seen of a scale target.
struct TargetState {
  int replicas = 0;  // The desired count, as in `spec.replicas`.
  int ready = 0;
  bool removes_unstarted_first = false;  // A scale-in is sure to remove first the replicas that have not started.
  std::string resource;                  // The API resource of its kind, such as "deployments".
  std::string writer;                    // The field manager that last set the count, if known.
  std::optional<WallTime> created;       // No replica is older than this.
  size_t uid_hash = 0;                   // Changes when the target is deleted and created again.
  bool suits_hpa = true;                 // An HPA refuses a target whose /scale has no selector or no count.
  std::optional<Duration> grace;         // How long a removed replica may take to finish its work, if that is known.
};

// A request to set the replica count, with the conditions under which the write may still be made.
struct ScaleRequest {
  int replicas = 0;
  // The decision depends on which replicas are ready or busy, not only on how many there are.
  bool depends_on_pods = false;
  // Checked just before the write is sent, because the write may have been queued.
  std::function<bool()> still_wanted;
};

// The thing that a ScaledObject scales: a workload with a /scale subresource, or a pool of local processes. The engine
// reads and sets the replica count through this interface.
class Target {
 public:
  virtual ~Target() = default;

  // Empty while the target is still being looked up. An error, such as a missing target, stops scaling and becomes
  // Ready=False. The error's kind is `conflict` while another autoscaler controls the target.
  virtual std::optional<Result<TargetState>> state() const = 0;

  // Sets the count. Returns false, and changes nothing, if `state()` was out of date. In both cases `state()` is
  // current afterwards.
  virtual Task<Result<bool>> scale(ScaleRequest request) = 0;

  // Removes whatever scaled the target for this ScaledObject before, such as KEDA's HPA. Called once the ScaledObject
  // is valid and about to decide.
  virtual void take_over() {}

  // False while `spate run` holds back a new workload for the first decision. Its count is then only the manifest's,
  // and no replica has existed yet.
  virtual bool has_started() const { return true; }

  // True for a dry run, in which `scale` is recorded but changes nothing.
  virtual bool is_dry_run() const { return false; }

  // The lowest count at which a scale-in can leave all the busy replicas running.
  virtual int min_count_keeping_busy(const BusyReplicas& /*replicas*/) const { return 0; }
  // Arranges that the coming scale-in to `count` removes idle replicas, not busy ones. `replicas` outlives the task.
  virtual Task<Result<>> spare(const BusyReplicas& /*replicas*/, int /*count*/) { co_return {}; }

  // Counts the replicas that have begun to run. Called only if `TargetState::removes_unstarted_first` is set.
  virtual Task<Result<int>> count_started() { co_return fail("not known for this kind of target"); }

  // Null while there is nothing to tell. The pointer is valid until the event loop next runs.
  virtual const WorkerHealth* health() const { return nullptr; }
};

}  // namespace spate
