#pragma once

#include <set>

#include "base/result.h"
#include "base/task.h"
#include "engine/ports/status_sink.h"
#include "policy/jobs/history.h"

namespace spate {

// The reasons, as Kubernetes writes them, that spate treats specially.
inline constexpr std::string_view kDeadlineExceeded = "DeadlineExceeded";
inline constexpr std::string_view kUnschedulable = "Unschedulable";

// Something that happened to a Job or one of its pods.
struct Incident {
  enum class Kind { succeeded, failed, cannot_start };

  Kind kind = Kind::failed;
  std::string key;  // Identifies the incident. Every process derives the same key, each time it sees the incident.
  std::string container;
  std::optional<int> exit_code;
  std::string reason;
  std::string message;
  WallTime at;
  int restarts = 0;     // How often the container had been restarted by then.
  bool killed = false;  // The container was still running when the grace period of its deleted pod ended.
};

// The fields of a Job's pod that spate uses.
struct JobPod {
  std::string name;
  std::string job;
  std::string job_uid;
  std::string container;  // The name of the first container.
  bool started = false;   // Running, or succeeded.
  bool deleting = false;
  bool live = false;                    // Pending or running, so its containers' exits are still to come.
  std::vector<std::string> conditions;  // The types of the conditions that are true.
  std::vector<Incident> incidents;
  std::optional<WallTime> grace_ends_at;   // Set while the pod is being deleted, and a container still runs.
  std::optional<WallTime> creating_since;  // Set while the pod's node has it, and has not yet started any container.
};

// Receives the changes to one ScaledJob's Jobs and pods. A call may be repeated, and the calls about Jobs are not
// ordered with those about pods.
class JobObserver {
 public:
  virtual ~JobObserver() = default;

  virtual void job_seen(JobView job) = 0;
  virtual void job_gone(const std::string& name) = 0;
  virtual void pod_seen(const JobPod& pod) = 0;
  virtual void pod_gone(const JobPod& pod) = 0;
  virtual void pod_refused(const std::string& job, Incident incident) = 0;
  // `JobHost::state` may have changed.
  virtual void host_changed() = 0;
};

// Creates, deletes and watches one ScaledJob's Jobs. It does not call its observer before the loop's next turn.
class JobHost {
 public:
  virtual ~JobHost() = default;

  // Empty until the observer has been shown every Job and pod. An error stops scaling and becomes Ready=False.
  virtual std::optional<Result<>> state() const = 0;

  // Creates a Job from the ScaledJob's current template. It also succeeds if a Job of that name exists.
  virtual Task<Result<>> create(std::string name) = 0;
  // Deletes a Job. It also succeeds if the Job is gone. `pods_first` asks for foreground deletion.
  virtual Task<Result<>> remove(JobView job, bool pods_first) = 0;
  // Asks the server, not a cache, whether this ScaledJob has a Job of that name.
  virtual Task<Result<bool>> exists(std::string name) = 0;

  // True in shadow mode, where the host only records what it is asked to do.
  virtual bool is_dry_run() const { return false; }
  // Lists the Jobs after `delay`. It is for a host that was opened with `JobPlatform::kDoNotList`.
  virtual void list_after(Duration /*delay*/) {}
  // For a Schedule: creates a suspended Job that the observer is not shown, unless that Job exists. Returns its uid.
  virtual Task<Result<std::string>> prepare(std::string name, ObjectMeta /*schedule*/) { co_return name; }
  // Lets a prepared Job run. It also succeeds if that Job is gone, or another Job now has its name.
  virtual Task<Result<>> launch(std::string name, std::string /*uid*/) { co_return co_await create(std::move(name)); }
  // Checks whether `create` would be accepted, without creating anything.
  virtual Task<Result<>> dry_run(std::string /*name*/) { co_return {}; }
  // While this is on, the host calls `pod_refused` with the reason why a Job gets no pod.
  virtual void explain_missing_pods(bool /*on*/) {}
  // The keys of the warning events that exist for this ScaledJob.
  virtual Task<Result<std::set<std::string>>> posted() { co_return std::set<std::string>(); }
};

// The place where Jobs run: a cluster, or this machine.
class JobPlatform {
 public:
  // The delay that a standby passes to `open_host`.
  static constexpr Duration kDoNotList = std::chrono::years(100);

  virtual ~JobPlatform() = default;

  // `object` and `observer` must outlive the host, and `object` is updated in place on edits. The host lists the
  // existing Jobs after `delay`.
  virtual std::unique_ptr<JobHost> open_host(const ScaledJob& object, JobObserver& observer, Duration delay) = 0;
  // Null where there is nowhere to keep a status.
  virtual std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta& object) = 0;
};

}  // namespace spate
