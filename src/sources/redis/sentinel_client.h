#pragma once

#include "sources/redis/client.h"
#include "sources/redis/connection.h"

namespace spate::redis {

// Reads from the master that the sentinels name. A master that was replaced may go on answering, with a queue that
// nobody fills any more, and so may a sentinel that is cut off with it. So it keeps asking every sentinel.
class SentinelClient final : public Client {
 public:
  SentinelClient(Network& network, const ClientSettings& settings);

  Task<Result<Reply>> call(const std::string& key, std::string command) override;
  bool pushes(const std::string& /*key*/) const override { return master_ && master_->tracking(); }

 private:
  struct Opinion {
    Address master;
    int64_t epoch = 0;  // Rises with each failover.
  };

  Task<> keep_asking(size_t sentinel);
  Task<Result<Opinion>> ask(Connection& sentinel) const;
  void weigh_opinions();
  void follow(const Address& master);

  Network& network_;
  std::vector<std::optional<Result<Opinion>>> opinions_;
  std::shared_ptr<Connection> master_;
  std::optional<Error> failure_;  // Why there is no master.
  Time confirmed_at_ = kLongAgo;
  Signal decided_;
  TaskGroup askers_;
};

}  // namespace spate::redis
