#pragma once

#include "base/shared_by_key.h"
#include "engine/ports/pods.h"
#include "kube/cache/workloads.h"

namespace spate {

// Gives triggers the pods of a workload or a label selector, and their CPU and memory usage from metrics.k8s.io. It
// keeps one watch for each namespace and selector in use, so that unrelated pods cost nothing.
class ClusterPods final : public Pods {
 public:
  ClusterPods(Api& api, Workloads& workloads) : api_(api), workloads_(workloads) {}

  std::unique_ptr<WatchedPods> of_target(const ObjectKey& target) override;
  std::unique_ptr<WatchedPods> selected(const std::string& ns, const LabelSelector& selector,
                                        std::function<void()> changed) override;
  // Like the two above, for a caller that has a selector's text, or that must hear of changes to a target's pods.
  std::unique_ptr<WatchedPods> of_target(const ObjectKey& target, std::function<void()> changed);
  std::unique_ptr<WatchedPods> selected(const std::string& ns, const std::string& selector,
                                        std::function<void()> changed);

 private:
  class Selection;
  class View;

  std::shared_ptr<Selection> select(const std::string& ns, const std::string& selector);

  Api& api_;
  Workloads& workloads_;
  SharedByKey<Selection> selections_;
};

}  // namespace spate
