#include "local/pool.h"

#include <algorithm>
#include <set>

namespace spate {

bool Pool::Replica::running() const { return std::ranges::all_of(containers, &Container::running); }

Pool::Pool(ProcessHost& host, ObjectMeta workload, PodPlan plan, std::function<void()> changed)
    : context_{.host = host, .workload = std::move(workload), .changed = [this] { settle_.soon(); }},
      changed_(std::move(changed)),
      plan_(std::make_shared<const PodPlan>(std::move(plan))),
      settle_(host.loop(), [this] { settle(); }) {}

void Pool::set_plan(PodPlan plan) {
  if (plan == *plan_) return;
  plan_ = std::make_shared<const PodPlan>(std::move(plan));
  context_.told_failures.clear();
  if (empty()) return;
  log::info("replacing processes after an edit",
            {{"object", context_.workload.id()}, {"kind", context_.workload.kind}});
  settle();
}

void Pool::resize(int replicas) {
  std::vector<Replica*> staying;
  for (Replica& replica : replicas_) {
    if (!replica.leaving) staying.push_back(&replica);
  }
  const size_t have = staying.size();
  const size_t want = std::min(replicas, kMostReplicas);
  if (want == have) return;
  if (replicas > kMostReplicas) {
    log::warning(fmt::format("running only {} of {} replicas, the limit for a workload", want, replicas),
                 {{"object", context_.workload.id()}, {"kind", context_.workload.kind}});
  }
  if (want > have) {
    add(want - have);
  } else {
    dismiss(staying, have - want);
  }
  settle();
}

int Pool::ready() const { return static_cast<int>(std::ranges::count_if(replicas_, &Replica::running)); }

// Each takes the lowest free number, so no two processes ever share a name.
void Pool::add(size_t count) {
  std::set<int> taken;
  for (const Replica& replica : replicas_) taken.insert(replica.number);
  for (int number = 0; count > 0; ++number) {
    if (taken.contains(number)) continue;
    launch(replicas_.emplace_back(Replica{.number = number}));
    --count;
  }
}

// Those that are not running go first, then the newest.
void Pool::dismiss(const std::vector<Replica*>& oldest_first, size_t count) {
  for (const bool running : {false, true}) {
    for (auto next = oldest_first.rbegin(); next != oldest_first.rend() && count > 0; ++next) {
      if ((*next)->running() != running) continue;
      (*next)->leaving = true;
      --count;
    }
  }
}

void Pool::launch(Replica& replica) {
  replica.containers.clear();
  replica.plan = plan_;
  const ObjectMeta& workload = context_.workload;
  const std::string name = fmt::format("{}-{}", workload.name, replica.number);
  const std::string label = workload.ns == "default" ? name : workload.ns + "." + name;
  for (const ContainerPlan& container : plan_->containers) {
    const bool alone = plan_->containers.size() == 1;
    replica.containers.emplace_back(context_, container, name, alone ? label : label + "/" + container.name);
  }
}

void Pool::settle() {
  for (auto next = replicas_.begin(); next != replicas_.end();) {
    const auto replica = next++;
    if (!replica->leaving && replica->plan == plan_) continue;
    for (Container& container : replica->containers) container.stop(replica->plan->grace);
    if (!std::ranges::all_of(replica->containers, &Container::stopped)) continue;
    if (replica->leaving) {
      replicas_.erase(replica);
    } else {
      launch(*replica);
    }
  }
  changed_();
}

}  // namespace spate
