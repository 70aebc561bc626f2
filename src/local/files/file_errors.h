#pragma once

#include "engine/telemetry/run_files.h"
#include "local/files/desired_state.h"

namespace spate {

// The errors in the files of `spate run`, sorted by what they mean for each ScaledObject and ScaledJob.
struct FileErrors {
  // An object that is in the files, and does not run.
  struct Invalid {
    const Manifest* manifest;  // Points into the DesiredState.
    std::string cause;         // With file, line and fix.
  };

  RunFiles running;  // Its `paths` are left empty.
  std::vector<Invalid> invalid;
};

// An object answers for its own errors, and for those of its workload and its TriggerAuthentications.
FileErrors sort_errors(const DesiredState& desired);

}  // namespace spate
