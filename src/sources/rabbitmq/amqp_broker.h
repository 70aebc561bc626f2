#pragma once

#include "base/concurrency.h"
#include "base/services.h"
#include "sources/rabbitmq/amqp_frames.h"

namespace spate {
class Network;
}

namespace spate::amqp {

class Connection;

// A broker's vhost, under one set of credentials. It keeps one connection, and replaces it when it fails.
class Broker {
 public:
  Broker(Network& network, Endpoint endpoint, Duration timeout);

  // The messages that are ready. Those who ask for the same queue share the request.
  Task<Result<uint32_t>> count(const std::string& queue);

 private:
  Task<Result<>> connect();
  Task<Result<uint32_t>> ask(std::string queue);
  Task<Result<uint32_t>> ask_again_if_cut(std::string queue);

  Network& network_;
  Endpoint endpoint_;
  Duration timeout_;
  std::shared_ptr<Connection> connection_;
  Time next_attempt_ = kLongAgo;
  SingleFlight<Result<>> connecting_;
  SingleFlight<Result<uint32_t>> counting_;
};

// Get it with `services.get<amqp::Brokers>()`.
class Brokers {
 public:
  explicit Brokers(Services& services);

  std::shared_ptr<Broker> get(const Endpoint& endpoint, std::optional<Duration> timeout);

 private:
  Network& network_;
  SharedByKey<Broker> brokers_;
};

}  // namespace spate::amqp
