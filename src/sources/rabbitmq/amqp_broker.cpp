#include "sources/rabbitmq/amqp_broker.h"

#include "sources/rabbitmq/amqp_connection.h"

namespace spate::amqp {
namespace {

constexpr Duration kDefaultTimeout = 5s;
constexpr Duration kAttemptSpacing = 1s;

Task<Result<Result<uint32_t>>> as_answered(Task<Result<uint32_t>> question) {
  co_return Result<Result<uint32_t>>(std::in_place, co_await std::move(question));
}

}  // namespace

Broker::Broker(Network& network, Endpoint endpoint, Duration timeout)
    : network_(network), endpoint_(std::move(endpoint)), timeout_(timeout) {}

Task<Result<uint32_t>> Broker::count(const std::string& queue) {
  return counting_.join(queue, ask_again_if_cut(queue));
}

// A kept connection may have died unnoticed, which says nothing about the broker.
Task<Result<uint32_t>> Broker::ask_again_if_cut(std::string queue) {
  const auto kept = connection_;
  auto messages = co_await ask(queue);
  if (!messages && kept && kept != connection_) messages = co_await ask(queue);
  co_return messages;
}

Task<Result<uint32_t>> Broker::ask(std::string queue) {
  while (!connection_) CO_TRY_VOID(co_await connecting_.join("", connect()));
  const auto connection = connection_;
  auto answer = co_await within(timeout_, as_answered(connection->count(std::move(queue))));
  // Questions that are under way on it still get their answers.
  if ((!answer || connection->has_ended()) && connection_ == connection) connection_.reset();
  if (!answer) co_return fail(answer.error());
  co_return std::move(*answer);
}

Task<Result<>> Broker::connect() {
  co_await sleep_until(next_attempt_);
  next_attempt_ = network_.loop().now() + kAttemptSpacing;
  auto connection = std::make_shared<Connection>(network_.loop());
  CO_TRY_VOID(co_await within(timeout_, connection->open(network_, endpoint_)));
  connection_ = std::move(connection);
  co_return {};
}

Brokers::Brokers(Services& services) : network_(services.get<Network>()) {}

std::shared_ptr<Broker> Brokers::get(const Endpoint& endpoint, std::optional<Duration> timeout) {
  const Duration limit = timeout.value_or(kDefaultTimeout);
  return brokers_.get(endpoint.fingerprint() + std::to_string(limit.count()), network_, endpoint, limit);
}

}  // namespace spate::amqp
