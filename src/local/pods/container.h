#pragma once

#include "base/concurrency.h"
#include "engine/scaled_object/replica_health.h"
#include "local/pods/listen_probe.h"
#include "local/pods/pod_plan.h"
#include "local/process/process.h"

namespace spate {

// The state that all containers of one workload share. It outlives them.
struct ContainerContext {
  ProcessHost& host;
  ObjectStore& store;  // Holds the Secrets and ConfigMaps that a process reads when it starts.
  ObjectMeta workload;
  // Called when a process starts, begins to listen, ends or fails to start, and when `health` changes. It must only
  // schedule work, not do it.
  std::function<void()> changed;
  std::function<int64_t(const Address&)> connections_to;  // How many connections of Services are open to a process.
  Duration min_ready{};                                   // A process that ends sooner than this has crashed.
  // Lets one of these containers at a time queue for a spawn, so that other workloads get their turn.
  Semaphore starting{1};
  // The start error last logged for each container name, so that 100 failing replicas log one line.
  std::map<std::string, std::string> logged_start_errors;
  // The containers report their crashes and their stops here, each under a number of its own.
  ReplicaHealth health{host.loop(), /*local=*/true, changed};
  uint64_t containers_made = 0;
  ListenProbe probe{host.loop()};
  std::set<uint16_t> logged_silent_ports;  // The ports, as in the manifest, that a process was logged not to listen on.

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
    PortMap ports;
  };
  // A port of the process that takes connections.
  struct Listening {
    Address address;
    Time since;
  };

  Container(ContainerContext& context, Assignment assignment);
  ~Container();

  // True if `plan` needs no restart: it changes nothing that the process sees, or only the values in its Secrets and
  // ConfigMaps.
  bool satisfies(const ContainerPlan& plan) const;
  // The new assignment applies from the next start on. The running process is left alone.
  void reassign(Assignment assignment);
  void stop(Duration grace);

  const std::string& name() const { return assignment_.plan->name; }
  // Also the id of the process group. It is 0 while there is no process.
  pid_t pid() const { return process_ ? process_->pid() : 0; }
  bool running() const { return process_ != nullptr && !stopping_; }
  bool stopping() const { return stopping_; }
  bool stopped() const { return process_ == nullptr && stopping_; }
  // True if it is running and, where a trigger's Service leads to it, listening.
  bool ready() const;
  // When the process will have run for `min_ready`. It is kNever while it is not ready.
  Time available_at() const { return ready() ? started_at_ + context_.min_ready : kNever; }
  bool available() const { return available_at() <= context_.host.loop().now(); }
  // The crashes and failed starts since a process last ran for `min_ready`.
  int crashes() const { return available() ? 0 : crashes_; }

  // Where the process takes the connections for a served port, by its number in the manifest. Empty until it does.
  std::optional<Listening> listening_on(uint16_t number) const;
  int64_t connections() const;
  // The port of the metrics page, or 0 if no trigger reads one.
  uint16_t scraped_port() const;

 private:
  struct ServedPort {
    std::optional<Listening> listening;
    Running probe;
  };

  void watch_served_ports();
  Task<> watch_port(uint16_t number, uint16_t port, ServedPort& served);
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
  PortMap started_ports_;
  std::unique_ptr<Process> process_;
  Time started_at_;
  int crashes_ = 0;
  std::string id_;  // In `ContainerContext::health`.
  int starts_ = 0;
  Duration last_run_ = Duration::max();
  std::optional<WorkerFailure> failure_;
  bool has_grace_ = false;  // It has been stopped, with some time to finish.
  bool stopping_ = false;
  std::map<uint16_t, ServedPort> served_;  // Empty while there is no process.
  Running supervisor_;
};

}  // namespace spate
