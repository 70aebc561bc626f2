#pragma once

#include "net/socket/network.h"
#include "sources/rabbitmq/amqp_frames.h"

namespace spate::amqp {

// One AMQP connection to RabbitMQ, which looks up queues, and publishes and receives messages. Each request has a
// channel to itself, so a missing or slow queue does not affect the others.
class Connection {
 public:
  static constexpr uint16_t kMostChannels = 32;

  explicit Connection(Loop& loop) : loop_(loop) {}

  // No call has a deadline, so the caller must set one. If a call is cancelled, its channel is never used again.
  Task<Result<>> open(Network& network, const Endpoint& endpoint);
  // Fails with ErrorKind::not_found if the queue or exchange does not exist.
  Task<Result<QueueState>> look_up(Entity entity);
  // Publishes JSON messages, and waits until the broker has accepted or refused them.
  Task<Result<>> publish(std::string exchange, std::vector<std::string> bodies, Duration expiration);
  // Declares a queue that ends with this connection, and passes its messages to `receiver`. Call it at most once.
  Task<Result<>> consume_private_queue(std::string queue, std::function<void(Message)> receiver);

  bool has_ended() const { return close_reason_.has_value(); }
  // Why the connection has ended, if it has.
  const std::optional<Error>& close_reason() const { return close_reason_; }

 private:
  struct Channel {
    bool is_open = false;
    std::optional<Frame> reply;
    Signal replied;
  };

  Task<Result<Frame>> next_frame();
  Task<Result<Frame>> expect(Method method);
  Task<Result<>> log_in(const Endpoint& endpoint);
  Task<Result<Frame>> call(uint16_t number, std::string request, Method answer);
  Task<Result<Frame>> call_on_free_channel(std::function<std::string(uint16_t)> encode, Method answer);
  Task<Result<Frame>> open_and_call(uint16_t number, std::string request, Method answer);
  Result<> dispatch(Frame frame);
  Task<> listen();
  Task<> send_heartbeats(Duration interval);

  Loop& loop_;
  std::unique_ptr<Stream> stream_;
  std::string buffer_;
  std::optional<Error> close_reason_;
  std::map<uint16_t, Channel> channels_;
  std::vector<uint16_t> free_channels_;
  std::optional<Semaphore> turns_;
  std::function<void(Message)> receiver_;
  MessageAssembler assembler_;
  Running listener_;
  Running heartbeats_;
};

}  // namespace spate::amqp
