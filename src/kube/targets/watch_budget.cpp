#include "kube/targets/watch_budget.h"

namespace spate {

WatchBudget::Claim::Claim(WatchBudget& budget, std::string ns) : budget_(budget), ns_(std::move(ns)) {
  ++budget_.claims_;
  ++budget_.claims_by_namespace_[ns_];
  if (budget_.is_crowded()) budget_.followers_.notify(Change::crowding);
}

WatchBudget::Claim::~Claim() {
  --budget_.claims_;
  if (--budget_.claims_by_namespace_[ns_] == 0) budget_.claims_by_namespace_.erase(ns_);
  if (budget_.has_room()) budget_.followers_.notify(Change::room);
}

Task<> WatchBudget::Claim::wait_for_turn() { permit_ = co_await budget_.permits_.acquire(ns_); }

bool WatchBudget::Claim::should_give_way() const {
  const auto& claims = budget_.claims_by_namespace_;
  return budget_.is_crowded() && claims.at(ns_) * std::ssize(claims) > kMostWatches;
}

}  // namespace spate
