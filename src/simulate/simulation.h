#pragma once

#include <cstdint>

#include "engine/file_store.h"
#include "engine/scaled_job/controller.h"
#include "engine/scaled_object/controller.h"
#include "engine/schedules/scheduler.h"
#include "simulate/deployment.h"
#include "simulate/simulated_sources.h"
#include "simulate/variant.h"

namespace spate::simulate {

// One run of `spate simulate` for one variant: spate's real engine, on a virtual clock, scaling simulated workers.
class Simulation final : private Platform, private JobPlatform {
 public:
  // The engine starts `warm_up` before time 0, whose wall-clock time is `start`. The variant and the items must
  // outlive this object.
  Simulation(const Variant& variant, const SourceCatalog& real_sources, std::span<const Item> items, WorkerModel model,
             WallTime start, Duration warm_up);

  // Runs until `load_ends`, and then until nothing more will change. Returns the time reached.
  Duration settle(Duration load_ends);
  void run_until(Duration time) { loop_.advance(origin_ + time - loop_.now()); }
  Workers& workers() { return workers_; }
  // Roughly the CPU seconds that the run has taken so far. It is worked out from counts, so that a search that is
  // bounded by it gives the same result on any machine.
  double effort() const;

 private:
  std::unique_ptr<Target> open_target(const ScaledObject& object, std::function<void()> changed) override;
  std::unique_ptr<JobHost> open_host(const ScaledJob& object, JobObserver& observer, Duration delay) override;
  std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta& /*object*/) override { return nullptr; }

  void start_schedules(const std::vector<Schedule>& schedules);

  VirtualLoop loop_;
  Time origin_;
  Workers workers_;
  int idle_count_ = 0;      // The replicas or Jobs that run when there is no load.
  Duration longest_pause_;  // The longest delay that the object's settings can put between two changes.
  Duration target_wait_{};  // Zero unless a wait target applies.
  SimulatedPods pods_{loop_, workers_};
  ServiceLocator services_{loop_};
  SourceUse source_use_;
  int64_t jobs_at_starts_ = 0;  // The Jobs that were there when a Job was created, summed over all Jobs.
  SourceCatalog sources_;
  FileStore store_{FileStore::Mode::offline};
  std::optional<ScaledObjectController> controller_;
  std::optional<ScaledJobController> job_controller_;
  std::optional<Scheduler> scheduler_;
};

}  // namespace spate::simulate
