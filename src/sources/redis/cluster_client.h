#pragma once

#include <set>

#include "sources/redis/client.h"
#include "sources/redis/connection.h"
#include "sources/redis/slots.h"

namespace spate::redis {

// Reads each key from the master that has its slot. No push tells of a failover, or that the slot of a key that does
// not exist has moved, so it also keeps asking who has which slot.
class ClusterClient final : public Client {
 public:
  ClusterClient(Network& network, const ClientSettings& settings) : Client(settings), network_(network) {}

  Task<Result<Reply>> call(const std::string& key, std::string command) override;
  Subscription watch(const std::string& key, std::function<void()> changed) override;
  bool pushes(const std::string& key) const override;

 private:
  Task<Result<Address>> owner_of(Slot slot);
  std::shared_ptr<Connection> node(const Address& address);
  void announce_slots_of(const Address& address) const;
  void note_move(Slot slot, const Address& to);

  Task<> keep_surveying();
  Task<Result<SlotMap>> survey();
  Task<Result<SlotMap>> ask_all(std::vector<Address> addresses);
  Task<Result<SlotMap>> ask(Address address);
  void adopt(SlotMap slots);
  void drop_needless_nodes();

  Network& network_;
  Subscribers<Slot> slot_watchers_;
  std::optional<SlotMap> slots_;
  std::optional<Error> survey_failure_;
  std::string last_asked_;
  std::set<std::string> migrating_keys_;  // Last read from a node that does not own their slot yet.
  std::map<std::string, std::shared_ptr<Connection>> nodes_;
  Signal surveyed_;
  Running surveyor_;
};

}  // namespace spate::redis
