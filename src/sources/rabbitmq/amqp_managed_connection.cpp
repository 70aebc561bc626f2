#include "sources/rabbitmq/amqp_managed_connection.h"

#include "sources/rabbitmq/amqp_connection.h"

namespace spate::amqp {
namespace {

constexpr Duration kAttemptSpacing = 1s;
constexpr int kReservedChannels = 4;

// Wraps the result in a second Result, so that an outer error can only be the timeout of `with_timeout`.
Task<Result<Result<QueueState>>> as_answered(Task<Result<QueueState>> request) {
  co_return Result<Result<QueueState>>(std::in_place, co_await std::move(request));
}

}  // namespace

ManagedConnection::ManagedConnection(Network& network, const Endpoint& endpoint, Duration timeout,
                                     Duration timeout_when_busy)
    : network_(network),
      endpoint_(endpoint),
      timeout_(timeout),
      timeout_when_busy_(timeout_when_busy),
      turns_({.shared = Connection::kMostChannels - kReservedChannels, .reserve = kReservedChannels, .guaranteed = 2}) {
}

Task<ManagedConnection::Outcome> ManagedConnection::look_up(Entity entity, std::string group, Time latest_turn) {
  const Time began = network_.loop().now();
  const auto turn = co_await wait_for_turn(std::move(group), latest_turn);
  if (!turn) {
    co_return Outcome{fail(ErrorKind::timed_out, "no answer within {}", describe(timeout_)), /*timed_out=*/true};
  }
  // Requests that queued behind a failed attempt to connect get its error, instead of each trying in turn.
  if (!connection_ && connect_failed_at_ > began) co_return Outcome{fail(connect_error_)};
  const auto existing = connection_;
  auto outcome = co_await look_up_once(entity);
  // An existing connection may have closed unnoticed, so retry once on a new connection.
  if (!outcome.state && !outcome.timed_out && existing && existing->has_ended())
    outcome = co_await look_up_once(entity);
  co_return outcome;
}

// Returns null if the turn does not come by `latest`.
Task<Semaphore::Permit> ManagedConnection::wait_for_turn(std::string group, Time latest) {
  const auto counted = waiters_;
  std::optional<Semaphore::Permit> turn;
  Signal served;
  const Running waiting(network_.loop(), detail::store(turns_.acquire(std::move(group)), turn),
                        [&served] { served.notify_all(); });
  co_await served.wait(latest);
  co_return std::move(turn).value_or(nullptr);
}

Task<ManagedConnection::Outcome> ManagedConnection::look_up_once(const Entity& entity) {
  while (!connection_) {
    const auto connected = co_await connecting_.join("", connect());
    if (!connected) co_return Outcome{fail(connected.error())};
  }
  const auto connection = connection_;
  const Duration limit = waiters_.use_count() > Connection::kMostChannels ? timeout_when_busy_ : timeout_;
  const Time asked_at = network_.loop().now();
  auto answer = co_await with_timeout(limit, as_answered(connection->look_up(entity)));
  // Later requests get a new connection. Requests in flight keep the old connection alive until they end.
  if ((!answer || connection->has_ended()) && connection_ == connection) connection_.reset();
  if (!answer) co_return Outcome{.state = fail(answer.error()), .timed_out = true};
  co_return Outcome{.state = std::move(*answer), .took = network_.loop().now() - asked_at};
}

Task<Result<>> ManagedConnection::connect() {
  co_await sleep_until(next_attempt_);
  next_attempt_ = network_.loop().now() + kAttemptSpacing;
  auto connection = std::make_shared<Connection>(network_.loop());
  auto opened = co_await with_timeout(timeout_, connection->open(network_, endpoint_));
  if (opened) {
    connection_ = std::move(connection);
  } else {
    connect_error_ = opened.error();
    connect_failed_at_ = network_.loop().now();
  }
  co_return opened;
}

}  // namespace spate::amqp
