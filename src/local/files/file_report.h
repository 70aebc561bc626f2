#pragma once

#include "engine/ports/platform.h"
#include "engine/telemetry/run_files.h"
#include "local/files/desired_state.h"

namespace spate {

// Shows the errors in the files of `spate run` in the live API. It lists the invalid ScaledObjects and ScaledJobs
// itself, without a reconciler, so that they can neither claim a workload nor adopt Jobs.
class FileReport : NonCopyable {
 public:
  FileReport(EngineContext engine, std::vector<std::string> paths);
  ~FileReport();

  // Returns whether that changes the state of any running object.
  bool update(const DesiredState& desired);

 private:
  class InvalidObject;

  EngineContext engine_;
  RunFiles files_;
  std::map<ObjectKey, std::unique_ptr<InvalidObject>> invalid_;
};

}  // namespace spate
