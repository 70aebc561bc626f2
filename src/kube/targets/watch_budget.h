#pragma once

#include <map>
#include <string>

#include "base/semaphore.h"
#include "base/service_locator.h"
#include "base/subscribers.h"

namespace spate {

// Bounds the watches that the whole process keeps on workloads' pods for the sake of their health. If more are wanted,
// they take turns, and the namespaces share them evenly.
class WatchBudget {
 public:
  static constexpr int kMostWatches = 64;

  // One workload's wish for a watch, from when it begins to wait until its turn ends.
  class Claim : NonCopyable {
   public:
    Claim(WatchBudget& budget, std::string ns);
    ~Claim();

    Task<> wait_for_turn();
    // Whether others wait, and this namespace claims more than its share.
    bool should_give_way() const;

   private:
    WatchBudget& budget_;
    std::string ns_;
    Semaphore::Permit permit_;
  };

  explicit WatchBudget(ServiceLocator& /*services*/) {}

  bool is_crowded() const { return claims_ > kMostWatches; }
  // Calls `crowded` whenever a claim has to wait. `crowded` must only schedule work, not do it.
  Subscription follow(std::function<void()> crowded) { return followers_.add(true, std::move(crowded)); }

 private:
  Semaphore permits_{kMostWatches};
  int claims_ = 0;
  std::map<std::string, int> claims_by_namespace_;
  Subscribers<bool> followers_;
};

}  // namespace spate
