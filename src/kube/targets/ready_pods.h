#pragma once

#include "engine/ports/pods.h"
#include "kube/cache/workloads.h"

namespace spate {

// Counts the Ready pods of a custom-resource target by watching the pods, as the HPA does. The target's status cannot
// be relied on: a kind may have no such field, omit it at zero, or count pods that its selector does not match.
class ReadyPods {
 public:
  // `pods` and `kind` must outlive this object. `changed` must only schedule work, not do it.
  ReadyPods(Loop& loop, Pods& pods, WorkloadKind& kind, ObjectName name, std::function<void()> changed);

  // Zero until the pods can be listed, which keeps the replica count as it is. Empty if the target has no selector.
  std::optional<int> count() const { return count_; }
  // Whether `count` comes from a list of the pods.
  bool listed() const { return listed_; }

 private:
  void mark_stale();
  Task<> keep_counting();
  Task<std::optional<int>> count_now();

  Pods& pods_;
  WorkloadKind& kind_;
  ObjectName name_;
  std::function<void()> changed_;
  std::optional<int> count_ = 0;
  bool listed_ = false;
  bool stale_ = true;
  Signal became_stale_;
  std::string selector_;
  std::unique_ptr<WatchedPods> selected_;
  Subscription following_target_;
  Running counting_;
};

}  // namespace spate
