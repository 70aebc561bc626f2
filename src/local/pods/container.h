#pragma once

#include "base/concurrency.h"
#include "engine/scaled_object/replica_health.h"
#include "local/pods/pod_plan.h"
#include "local/process/process.h"

namespace spate {

// The state that all containers of one workload share. It outlives them.
struct ContainerContext {
  ProcessHost& host;
  ObjectStore& store;  // Holds the Secrets and ConfigMaps that a process reads when it starts.
  ObjectMeta workload;
  // Called when a process starts, ends or fails to start, and when `health` changes. It must only schedule work, not do
  // it.
  std::function<void()> changed;
  Duration min_ready{};  // A process that ends sooner than this has crashed.
  // Lets one of these containers at a time queue for a spawn, so that other workloads get their turn.
  Semaphore starting{1};
  // The start error last logged for each container name, so that 100 failing replicas log one line.
  std::map<std::string, std::string> logged_start_errors;
  // The containers report their crashes and their stops here, each under a number of its own.
  ReplicaHealth health{host.loop(), /*local=*/true, changed};
  uint64_t containers_made = 0;

  // Logs a line about the workload.
  void log(log::Level level, std::string_view message, log::Fields details = {}, std::string_view replica = {}) const;
};

// Runs one container of one replica as a local process, and restarts the process with backoff until `stop` is called.
class Container : NonCopyable {
 public:
  // What the container runs, and as part of which replica.
  struct Assignment {
    std::shared_ptr<const ContainerPlan> plan;
    std::string replica;
    std::string label;  // Names the container in output and logs.
    uint16_t port = 0;
  };

  Container(ContainerContext& context, Assignment assignment);
  ~Container();

  // True if `plan` needs no restart: it changes nothing that the process sees, or only the values in its Secrets and
  // ConfigMaps.
  bool satisfies(const ContainerPlan& plan) const;
  // The new assignment applies from the next start on. The running process is left alone.
  void reassign(Assignment assignment) { assignment_ = std::move(assignment); }
  void stop(Duration grace);

  const std::string& name() const { return assignment_.plan->name; }
  // Also the id of the process group. It is 0 while there is no process.
  pid_t pid() const { return process_ ? process_->pid() : 0; }
  bool running() const { return process_ != nullptr && !stopping_; }
  bool stopping() const { return stopping_; }
  bool stopped() const { return process_ == nullptr && stopping_; }
  // When the process will have run for `min_ready`. It is kNever while none is running.
  Time available_at() const { return running() ? started_at_ + context_.min_ready : kNever; }
  bool available() const { return available_at() <= context_.host.loop().now(); }
  // The crashes and failed starts since a process last ran for `min_ready`.
  int crashes() const { return available() ? 0 : crashes_; }

 private:
  Task<> keep_running();
  Task<bool> start();
  WorkerFailure failure(WorkerFailure::Kind kind) const;
  void report_exit(const Exit& exit);
  void report(WallTime failing_until);
  void log(log::Level level, std::string_view message, log::Fields details) const;

  ContainerContext& context_;
  Assignment assignment_;
  // The plan with the Secret and ConfigMap values that the process got.
  std::shared_ptr<const ContainerPlan> started_with_;
  std::unique_ptr<Process> process_;
  Time started_at_;
  int crashes_ = 0;
  std::string id_;  // In `ContainerContext::health`.
  int starts_ = 0;
  Duration last_run_ = Duration::max();
  std::optional<WorkerFailure> failure_;
  bool has_grace_ = false;  // It has been stopped, with some time to finish.
  bool stopping_ = false;
  Running supervisor_;
};

}  // namespace spate
