#pragma once

#include "engine/reconciler/reconciler.h"
#include "engine/scaled_job/cleaner.h"
#include "engine/scaled_job/events.h"
#include "engine/scaled_job/health.h"
#include "engine/scaled_job/starter.h"
#include "engine/schedules/index.h"

namespace spate {

// Runs one ScaledJob. Whenever a reading, a Job or a timer calls for it, it asks JobPacer how many Jobs to create, has
// them created and old ones deleted, and updates the ScaledJob's status.
class ScaledJobReconciler final : public Reconciler<ScaledJob>, private JobObserver {
 public:
  // `stored` is the object's `.status`, as an earlier process left it.
  ScaledJobReconciler(const EngineContext& engine, JobPlatform& platform, ScaledJob object, const Problems& problems,
                      JsonView stored);

  void update(ScaledJob object, const Problems& problems);
  void review() { evaluation_.soon(); }
  // Call after leadership or the brake has changed.
  void follow_write_gate();

 private:
  void evaluate() override;
  void configure(const Problems& problems) override;
  void resume_from(JsonView stored) override { host_->list_after(delay_before_listing(stored)); }
  Json status_fields() const override;
  Snapshot snapshot() const override;  // In snapshot.cpp.

  void job_seen(JobView job) override;
  void job_gone(const std::string& name) override;
  void pod_seen(const JobPod& pod) override;
  void pod_gone(const JobPod& pod) override;
  void pod_refused(const std::string& job, Incident incident) override;
  void host_changed() override;

  Duration delay_before_listing(JsonView stored) const;
  void review_soon();
  std::optional<Condition> obstacle() const;
  void look_for_missing_pods();
  void review_health();
  bool act(const ScaledJob& held, const JobDemand& demand);
  void start_jobs(const JobPlan& plan, std::string reason);
  std::optional<std::string> create_error() const;
  ObservedStatus observed_status(const JobDemand& demand) const;
  void report(ObservedStatus observed);

  bool listed_ = false;                 // The host has shown all the Jobs and pods that exist.
  Time late_creates_until_ = kLongAgo;  // Until then, creates that an earlier process sent may still arrive.
  Time next_refresh_ = kLongAgo;
  JobPacer pacer_;
  JobTracker tracker_{engine_.loop(), object_};
  JobHealth health_{engine_.loop(), object_};
  std::unique_ptr<JobHost> host_;
  ScheduleIndex::Entry schedule_entry_{engine_.services, object_.meta, evaluation_, host_.get()};
  JobEvents events_{engine_.loop(), *host_, status_};
  JobStarter starter_{engine_.loop(), *host_, tracker_, status_, recorder_, [this] { evaluation_.soon(); }};
  JobCleaner cleaner_{engine_.loop(), object_, *host_, tracker_, status_, [this] { review_soon(); }};
};

}  // namespace spate
