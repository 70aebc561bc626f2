#pragma once

#include "base/concurrency.h"
#include "base/semaphore.h"
#include "sources/rabbitmq/amqp_frames.h"

namespace spate {
class Network;
}

namespace spate::amqp {

class Connection;

// Keeps one AMQP Connection open, replaces it when it fails or a request times out, and queues requests fairly for its
// channels.
class ManagedConnection {
 public:
  struct Outcome {
    Result<QueueState> state;
    bool timed_out = false;
    Duration took{};  // From sending the request to receiving its reply.
  };

  // `endpoint` must outlive this object. While many requests are waiting, `timeout_when_busy` replaces `timeout`.
  ManagedConnection(Network& network, const Endpoint& endpoint, Duration timeout, Duration timeout_when_busy);

  // Looks up a queue or an exchange. Groups take turns at the channels, and the timeout starts when the request gets
  // its turn. A request that has no turn by `latest_turn` times out without being sent.
  Task<Outcome> look_up(Entity entity, std::string group, Time latest_turn = kNever);
  void close() { connection_.reset(); }

 private:
  Task<Semaphore::Permit> wait_for_turn(std::string group, Time latest);
  Task<Outcome> look_up_once(const Entity& entity);
  Task<Result<>> connect();

  Network& network_;
  const Endpoint& endpoint_;
  Duration timeout_;
  Duration timeout_when_busy_;
  std::shared_ptr<Connection> connection_;
  Time next_attempt_ = kLongAgo;
  Error connect_error_;  // From the last failed attempt to connect.
  Time connect_failed_at_ = kLongAgo;
  Semaphore turns_;
  // Its use_count() counts the requests that wait for a turn, as each holds a copy.
  std::shared_ptr<bool> waiters_ = std::make_shared<bool>();
  SingleFlight<Result<>> connecting_;
};

}  // namespace spate::amqp
