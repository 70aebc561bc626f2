#pragma once

#include "engine/ports/worker_probe.h"
#include "sources/redis/client.h"

namespace spate::redis {

// Reports a stream's consumer as busy while it has an entry that it has not acknowledged.
class StreamWorkers final : public WorkerProbe {
 public:
  // A group with more unacknowledged entries than this most likely never acknowledges any.
  static constexpr int kMostPending = 1000;

  StreamWorkers(ServiceLocator& services, std::shared_ptr<Client> client, std::string stream, std::string group)
      : client_(std::move(client)),
        bulk_(Client::shared_for_bulk(services, client_->settings())),
        stream_(std::move(stream)),
        group_(std::move(group)) {}

  Task<Result<WorkerReport>> ask(Duration /*held_for*/) override { co_return unless_denied(co_await find_workers()); }

 private:
  Task<Result<WorkerReport>> find_workers();

  std::shared_ptr<Client> client_;
  std::shared_ptr<Client> bulk_;
  std::string stream_;
  std::string group_;
};

}  // namespace spate::redis
