// Keeps a count of the Ready pods of a custom-resource target.
#include "kube/targets/ready_pods.h"

#include <algorithm>

namespace spate {
namespace {

// Pods change in bursts, and each recount goes through all of them.
constexpr Duration kBetweenCounts = 100ms;

bool is_ready(const Pod& pod) {
  return pod.phase == Pod::Phase::running && !pod.terminating && pod.ready.value_or(false);
}

}  // namespace

ReadyPods::ReadyPods(Loop& loop, Pods& pods, WorkloadKind& kind, ObjectName name, std::function<void()> changed)
    : pods_(pods),
      kind_(kind),
      name_(std::move(name)),
      changed_(std::move(changed)),
      following_target_(kind.follow(name_, [this] { mark_stale(); })),
      counting_(loop, keep_counting()) {}

void ReadyPods::mark_stale() {
  stale_ = true;
  became_stale_.notify_all();
}

Task<> ReadyPods::keep_counting() {
  for (;; co_await sleep_for(kBetweenCounts)) {
    while (!std::exchange(stale_, false)) co_await became_stale_.wait();
    const bool was_listed = listed_;
    const auto count = co_await count_now();
    if (std::exchange(count_, count) != count || listed_ != was_listed) changed_();
  }
}

Task<std::optional<int>> ReadyPods::count_now() {
  co_await kind_.refresh_selector(name_);
  const Workload* workload = kind_.find(name_);
  // An empty selector would pick every pod in the namespace.
  if (workload == nullptr || workload->selector.empty()) co_return std::nullopt;
  if (workload->selector != selector_) {
    const auto selector = LabelSelector::parse(workload->selector);
    if (!selector) co_return std::nullopt;
    selector_ = workload->selector;
    selected_ = pods_.selected(name_.first, *selector, [this] { mark_stale(); });
  }
  const auto pods = co_await selected_->list();
  listed_ = pods.has_value();
  if (!pods) co_return 0;
  co_return static_cast<int>(std::ranges::count_if(*pods, is_ready));
}

}  // namespace spate
