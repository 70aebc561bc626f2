#pragma once

#include "local/pod_plan.h"
#include "local/process.h"

namespace spate {

// What the containers of one workload share. It outlives them.
struct ContainerContext {
  ProcessHost& host;
  ObjectMeta workload;
  std::function<void()> changed;                     // A container has started or ended. It only sets an alarm.
  Semaphore starting{1};                             // One at a time asks the host, so that workloads take turns there.
  std::map<std::string, std::string> told_failures;  // By container: 100 replicas that cannot start are one fact.
};

// Keeps one container of one replica running as a process, until it is stopped.
class Container {
 public:
  // `plan` must outlive it. `label` names it in output and logs.
  Container(ContainerContext& context, const ContainerPlan& plan, std::string replica, std::string label,
            uint16_t port = 0);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  void stop(Duration grace);
  bool running() const { return process_ != nullptr && !stopping_; }
  // Also its process group. 0 while there is no process.
  pid_t pid() const { return process_ ? process_->pid() : 0; }
  const std::string& name() const { return plan_.name; }
  bool stopped() const { return process_ == nullptr && stopping_; }

 private:
  Task<> keep_running();
  Task<bool> start();
  void log(log::Level level, std::string_view message, log::Fields details) const;

  ContainerContext& context_;
  const ContainerPlan& plan_;
  std::string replica_;
  std::string label_;
  uint16_t port_;
  std::unique_ptr<Process> process_;
  bool stopping_ = false;
  Running life_;
};

}  // namespace spate
