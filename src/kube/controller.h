#pragma once

#include "kube/cluster_pods.h"
#include "kube/endpoint_slices.h"
#include "kube/keda_presence.h"
#include "kube/scaling.h"

namespace spate {

// Decides whether this process is the one to scale, and runs the scaling while it is.
class Controller {
 public:
  Controller(Services& services, ClusterConfig cluster, const SourceCatalog& sources, ScalingOptions options);

  bool ready() const { return scaling_ ? scaling_->ready() : standing_by_; }
  Api& api() { return api_; }
  // Null unless this process is scaling, through HPAs.
  HpaDriver* hpa_driver() const { return scaling_ && scaling_->ready() ? scaling_->hpa_driver() : nullptr; }

 private:
  void review();

  Services& services_;
  const SourceCatalog& sources_;
  ScalingOptions options_;
  Api api_;
  EndpointSlices endpoints_{api_};
  Workloads workloads_{api_, options_.namespaces};
  ClusterPods pods_{api_, workloads_};
  Alarm review_;
  bool standing_by_ = false;
  std::optional<KedaPresence> keda_;  // Not watched when namespaces were given: they are spate's in any case.
  std::optional<Scaling> scaling_;
};

}  // namespace spate
