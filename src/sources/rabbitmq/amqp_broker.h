#pragma once

#include "base/concurrency.h"
#include "base/service_locator.h"
#include "base/timeout_history.h"
#include "sources/rabbitmq/amqp_managed_connection.h"

namespace spate::amqp {

// Counts the messages in the queues of one RabbitMQ vhost over AMQP, for all triggers with the same credentials. It
// normally uses one connection. A request that times out forces its connection to be replaced, so slow queues are moved
// to a second connection, which stays open only while there are slow queues.
class Broker {
 public:
  // Returns the Broker that all triggers with this endpoint and timeout share.
  static std::shared_ptr<Broker> shared(ServiceLocator& services, const Endpoint& endpoint,
                                        std::optional<Duration> timeout);

  Broker(Network& network, Endpoint endpoint, Duration timeout);

  // Fails with ErrorKind::not_found if the queue does not exist. Concurrent calls for one queue share a request.
  Task<Result<QueueState>> count(const std::string& queue);
  Task<Result<bool>> has_exchange(std::string name);

 private:
  Task<Result<QueueState>> ask(Entity entity);

  Loop& loop_;
  Endpoint endpoint_;
  Duration timeout_;
  TimeoutHistories records_;
  ManagedConnection main_;
  ManagedConnection for_slow_;
  Alarm close_timer_;
  SingleFlight<Result<QueueState>> counting_;
};

}  // namespace spate::amqp
