#pragma once

#include <functional>
#include <memory>

#include "base/task.h"
#include "policy/readings/pod_usage.h"
#include "policy/readings/workers.h"
#include "spec/objects/label_selector.h"
#include "spec/objects/object_meta.h"

namespace spate {

// A watched set of pods, with their cpu and memory usage.
class WatchedPods {
 public:
  virtual ~WatchedPods() = default;

  // Answers from a cache, and waits only until the cache is first filled.
  virtual Task<Result<std::vector<Pod>>> list() = 0;
  // Asks for the pods' cpu and memory usage. An outage of the metrics API fails with `ErrorKind::unavailable`; a
  // mistake in the set-up fails with another kind.
  virtual Task<Result<UsageSamples>> usage() = 0;
  // How often `usage` is worth calling.
  virtual Duration usage_interval() const = 0;
  // Tells which replica a process belongs to. Only local replicas need this: a pod is known by its host name.
  virtual ReplicaOfProcess replica_of_process() const {
    return [](const Worker& /*worker*/) { return std::string(); };
  }
};

// Lets a source watch a cluster's pods, or under `spate run` the processes that take their place. Get it with
// `services.get<Pods>()`.
class Pods {
 public:
  virtual ~Pods() = default;

  virtual std::unique_ptr<WatchedPods> of_target(const ObjectKey& target) = 0;
  // Calls `changed` when the selected pods may have changed. `changed` must only schedule work, not do it.
  virtual std::unique_ptr<WatchedPods> selected(const std::string& ns, const LabelSelector& selector,
                                                std::function<void()> changed) = 0;
};

}  // namespace spate
