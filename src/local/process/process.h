#pragma once

#include "local/process/process_host.h"

namespace spate {

// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;                   // If not 0, this signal killed the process and `code` means nothing.
  bool killed_after_grace = false;  // The process or a descendant was still running when the grace period ended.

  // "exit code 3" or "signal SIGSEGV".
  std::string text() const;
  // "SIGSEGV", or the number of a signal that has no name.
  std::string signal_name() const;
};

// A running worker process and its descendants. It forwards their output, and stops them as the kubelet stops a
// container. Destroying it kills them all.
class Process {
 public:
  // Each line of its output begins with `name`.
  static Result<std::unique_ptr<Process>> start(ProcessHost& host, const Launch& launch, const std::string& name);
  ~Process();

  pid_t pid() const { return child_.pid; }

  // Sends SIGTERM to the main process alone, as Kubernetes does, so that the commands it is running can finish. If the
  // main process ends first, its process group gets SIGTERM too. All are killed once `grace` has passed.
  void stop(Duration grace);
  // Waits for the process to end. By then its output has been forwarded, and its remaining descendants are being
  // killed.
  Task<Exit> wait();

 private:
  Process(ProcessHost& host, int output, const std::string& name);

  Task<> forward_output();
  ssize_t read_output();
  void clean_up();

  ProcessHost& host_;
  ProcessHost::Child child_;
  Descriptor output_;
  LineCutter lines_;
  Time line_began_;
  std::optional<int> status_;
  bool stopping_ = false;
  bool killed_ = false;
  bool cleaned_up_ = false;
  Signal ended_;
  Alarm grace_over_;
  Running forwarding_;
};

}  // namespace spate
