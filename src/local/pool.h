#pragma once

#include "local/container.h"

namespace spate {

// The replicas of one workload. Destroying it kills them.
class Pool {
 public:
  static constexpr int kMostReplicas = 10'000;

  // `changed` is called when `ready` or `empty` may have changed. It only sets an alarm.
  Pool(ProcessHost& host, ObjectMeta workload, PodPlan plan, std::function<void()> changed);

  // If the plan differs, each replica stops and then starts anew under the same name.
  void set_plan(PodPlan plan);
  void resize(int replicas);

  int ready() const;
  // True when not even a stopping process is left.
  bool empty() const { return replicas_.empty(); }

 private:
  struct Replica {
    int number = 0;
    bool leaving = false;
    std::shared_ptr<const PodPlan> plan;
    std::list<Container> containers;

    bool running() const;
  };

  void add(size_t count);
  void dismiss(const std::vector<Replica*>& oldest_first, size_t count);
  void launch(Replica& replica);
  void settle();

  ContainerContext context_;
  std::function<void()> changed_;
  std::shared_ptr<const PodPlan> plan_;
  Alarm settle_;
  std::list<Replica> replicas_;  // Oldest first.
};

}  // namespace spate
