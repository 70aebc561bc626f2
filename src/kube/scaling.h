#pragma once

#include "engine/fleet.h"
#include "kube/autoscalers.h"
#include "kube/cluster_store.h"
#include "kube/finalizers.h"
#include "kube/jobs/scaling.h"
#include "kube/reports.h"

namespace spate {

struct ScalingOptions {
  std::vector<std::string> namespaces;  // Empty for all.
  Pace pace = Pace::fast;
  Duration hpa_period = kHpaPeriod;
  bool through_hpas = false;                 // The hpa driver.
  std::vector<std::string> keda_namespaces;  // Where KEDA's lease counts. Empty for anywhere.
  bool shadow = false;                       // Only tell what would be done.
  bool scheduler = false;
};

class ClusterSchedules;
class HpaDriver;

// Scales the cluster's objects for as long as it exists.
class Scaling final : private Platform {
 public:
  Scaling(Services& services, Api& api, const SourceCatalog& sources, const ScalingOptions& options);
  ~Scaling() override;

  // Whether the first lists are in. Nothing is decided before.
  bool ready() const { return synced_; }
  // Null with the direct driver.
  HpaDriver* hpa_driver() const { return hpa_driver_.get(); }

  std::vector<Reports::Version> active_objects() const { return object_reports_.active(); }

 private:
  std::unique_ptr<Target> open_target(const ScaledObject& object, std::function<void()> changed) override;
  std::unique_ptr<Report> open_report(const ObjectMeta& object) override;
  std::unique_ptr<Autoscaler> open_autoscaler(const ScaledObject& object, const FeedSource& feed,
                                              const std::function<void()>& changed) override;

  void put(JsonView manifest);
  void check_synced();
  void remove_departing();

  Services& services_;
  Api& api_;
  bool shadow_;
  bool synced_ = false;
  Workloads& workloads_;
  Autoscalers autoscalers_;
  std::unique_ptr<HpaDriver> hpa_driver_;
  ClusterStore store_;
  EventWriter events_;
  Reports object_reports_;
  Finalizers finalizers_;
  std::unique_ptr<ClusterSchedules> schedules_;  // Null while the scheduler is off.
  JobScaling jobs_;
  Fleet fleet_;
  std::set<ObjectName> departing_;  // Deleted, and waiting on KEDA's finalizer for whoever acts next.
  Alarm removal_{api_.loop(), [this] { remove_departing(); }};
  Subscription following_ = services_.get<Authority>().follow([this] { removal_.soon(); });
  Informer objects_;
};

}  // namespace spate
