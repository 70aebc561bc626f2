#pragma once

#include "engine/ports/worker_probe.h"
#include "sources/rabbitmq/management.h"

// Finds out from RabbitMQ's management API which consumers have unacknowledged messages.
namespace spate::rabbitmq {

// What the management API shows of some queues and of their vhost. A list is null if it could not be read.
struct ConsumerListing {
  struct Queue {
    int64_t unacknowledged = 0;
    int64_t acknowledged = 0;  // A counter.
  };

  std::map<std::string, Queue> queues;
  Json consumers;
  Json channels;
  Json connections;
};

// Turns listings into workers. The API does not tell how old a delivery is, so a consumer counts as busy since its
// channel's count of acknowledgements was last seen to advance.
class ConsumerTracker {
 public:
  std::vector<Worker> update(const ConsumerListing& listing, Time now);

 private:
  struct Progress {
    int64_t acknowledged = 0;
    Time since;
  };

  std::map<std::string, Progress> busy_channels_;  // By name. The empty name stands for those that cannot be seen.
};

// `call` carries the credentials, and its URL is ignored.
std::shared_ptr<WorkerProbe> probe_consumers(Loop& loop, HttpRequests& requests, HttpCall call, Host host,
                                             ManagementQuery query);

}  // namespace spate::rabbitmq
