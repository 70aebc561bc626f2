#pragma once

#include "kube/informer.h"
#include "kube/installation.h"

namespace spate {

// Competes for a Lease with the other replicas. No clock is compared with another machine's: a Lease lasts from when
// its renewal was seen, and its holder stops writing a little sooner, counting from when it sent that renewal.
class Election {
 public:
  static constexpr Duration kLeaseTime = 6s;
  static constexpr Duration kHoldingTime = 5s;
  static constexpr Duration kBetweenRenewals = 2s;

  // `identity` is this process's alone, even among those of the same name. `changed` only sets an alarm.
  Election(Api& api, Installation self, std::string identity, std::function<void()> changed);

  // It won, and has not heard of a successor. Through an outage that stays so, as nobody else can win either.
  bool leads() const { return leads_; }
  // It is sure to have no successor yet.
  bool may_write() const { return leads_ && api_.loop().now() < holds_until_; }
  // Goes up with each win that follows another's lead.
  int term() const { return term_; }
  // When the last requests of the leader before will have arrived.
  Time stragglers_until() const { return stragglers_until_; }
  // Empty if there is none.
  std::string holder() const { return lease_["spec"]["holderIdentity"].string(); }

  // Stops competing, and frees the Lease. `quiet` tells the successor that no request is still under way.
  Task<> resign(bool quiet);

 private:
  void observe(JsonView lease);
  Time next_bid() const;
  Task<> compete();
  Task<Result<>> bid();
  Task<Result<>> refresh();
  Task<Result<>> send(Json spec, bool quiet);

  Api& api_;
  Installation self_;
  std::string identity_;
  std::function<void()> changed_;

  Json lease_;  // Null while there is none.
  Time expires_at_ = kLongAgo;
  bool leads_ = false;
  int term_ = 0;
  Time holds_until_ = kLongAgo;
  Time stragglers_until_ = kNever;
  log::Trouble trouble_;
  Signal news_;
  Informer informer_;
  Running competing_;
};

// For a controller that runs alone: writes the Lease once, only to tell of itself.
Task<> announce(Api& api, Installation self);

}  // namespace spate
