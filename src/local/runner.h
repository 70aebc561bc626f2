#pragma once

#include "engine/file_store.h"
#include "engine/scaled_object/controller.h"
#include "engine/schedules/scheduler.h"
#include "local/files/file_report.h"
#include "local/jobs/platform.h"
#include "local/platform.h"

namespace spate {

// The core of `spate run`: it runs the workloads in the manifest files as local processes, scales them with the engine,
// and applies edits of the files. Destroying it kills the processes.
class LocalRunner {
 public:
  // `desired` is what `files` held when they were last loaded.
  LocalRunner(ProcessHost& host, ServiceLocator& services, const SourceCatalog& catalog, Pace pace, WatchedFiles files,
              DesiredState desired);

  // Stops scaling and reloading, and gives every process its grace period.
  Task<> shut_down();

 private:
  Task<> reload_on_edit();
  void apply(DesiredState next);

  const Loop& loop_;
  const SourceCatalog& catalog_;
  WatchedFiles files_;
  DesiredState desired_;
  FileStore store_{FileStore::Mode::running};
  LocalPlatform platform_;
  FileReport report_;
  ScaledObjectController controller_;
  LocalJobPlatform jobs_;
  std::optional<Scheduler> scheduler_;
  Running reloader_;
};

}  // namespace spate
