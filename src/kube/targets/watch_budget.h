#pragma once

#include <cstdint>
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
  bool has_room() const { return claims_ < kMostWatches; }
  // These call back whenever a claim has to wait, and whenever a watch has ended with none waiting. The callback must
  // only schedule work, not do it.
  Subscription follow_crowding(std::function<void()> crowded) {
    return followers_.add(Change::crowding, std::move(crowded));
  }
  Subscription follow_room(std::function<void()> freed) { return followers_.add(Change::room, std::move(freed)); }

 private:
  enum class Change : uint8_t { crowding, room };

  Semaphore permits_{kMostWatches};
  int claims_ = 0;
  std::map<std::string, int> claims_by_namespace_;
  Subscribers<Change> followers_;
};

}  // namespace spate
