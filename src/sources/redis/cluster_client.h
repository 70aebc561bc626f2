#pragma once

#include <set>

#include "sources/redis/client.h"
#include "sources/redis/connection.h"
#include "sources/redis/slots.h"

namespace spate::redis {

// The client for Redis Cluster, which reads each key from the master that owns the key's slot. It also polls the slot
// map, because Redis pushes nothing on a failover, or when the slot of a missing key moves.
class ClusterClient final : public Client {
 public:
  ClusterClient(Network& network, const ClientSettings& settings) : Client(settings), network_(network) {}

  Task<Result<Reply>> call(const std::string& key, std::string command) override;
  Subscription watch(const std::string& key, std::function<void()> changed) override;
  bool pushes(const std::string& key) const override;
  Task<Result<std::vector<std::string>>> key_of_each_shard() override;

 private:
  Task<Result<Address>> owner_of(Slot slot);
  std::shared_ptr<Connection> node(const Address& address);
  void notify_slots_of(const Address& address) const;
  void note_move(Slot slot, const Address& to);

  Task<> keep_refreshing_slots();
  Task<Result<SlotMap>> fetch_slots();

  Task<Result<SlotMap>> ask(Address address);
  void adopt(SlotMap slots);
  void close_unused_nodes();

  Network& network_;
  Subscribers<Slot> slot_watchers_;
  std::optional<SlotMap> slots_;
  std::optional<Error> refresh_failure_;
  std::string last_asked_;
  std::set<std::string> migrating_keys_;  // Keys that were last read through an ASK redirect.
  std::map<std::string, std::shared_ptr<Connection>> nodes_;
  Signal refreshed_;
  Running refresher_;
};

}  // namespace spate::redis
