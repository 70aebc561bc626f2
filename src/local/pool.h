#pragma once

#include <set>

#include "local/container.h"
#include "spec/pod.h"

namespace spate {

// The replicas of one workload. Destroying it kills them.
class Pool {
 public:
  static constexpr int kMostReplicas = 10'000;

  struct ReplicaState {
    Pod pod;
    std::map<std::string, pid_t> groups;  // The process group of each container that runs.
  };

  // `changed` is called when `ready` or `empty` may have changed. It only sets an alarm.
  Pool(ProcessHost& host, ObjectMeta workload, PodPlan plan, std::function<void()> changed);

  // If the plan differs, each replica stops and then starts anew under the same name.
  void set_plan(PodPlan plan);
  void resize(int replicas);

  // The next scale-in stops these last.
  void spare(std::set<std::string> names) { spared_ = std::move(names); }

  const PodPlan& plan() const { return *plan_; }
  std::vector<ReplicaState> states() const;
  int ready() const;
  // True when not even a stopping process is left.
  bool empty() const { return replicas_.empty(); }

 private:
  struct Replica {
    int number = 0;
    bool leaving = false;
    uint16_t port = 0;
    WallTime launched_at;
    std::shared_ptr<const PodPlan> plan;
    std::list<Container> containers;

    bool running() const;
  };

  void add(size_t count);
  void dismiss(const std::vector<Replica*>& oldest_first, size_t count);
  void launch(Replica& replica);
  void settle();
  std::string name_of(const Replica& replica) const;
  uint16_t free_port() const;

  ContainerContext context_;
  std::function<void()> changed_;
  std::shared_ptr<const PodPlan> plan_;
  std::set<std::string> spared_;
  Alarm settle_;
  std::list<Replica> replicas_;  // Oldest first.
};

}  // namespace spate
