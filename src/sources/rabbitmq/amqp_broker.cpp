#include "sources/rabbitmq/amqp_broker.h"

#include <algorithm>

#include "base/shared_by_key.h"
#include "net/socket/network.h"

namespace spate::amqp {
namespace {

constexpr Duration kDefaultTimeout = 5s;
// While many requests are waiting, a request that takes this long moves to the second connection.
constexpr Duration kSlow = 1s;
constexpr Duration kSecondConnectionLife = 30s;

struct Brokers : SharedByKey<Broker> {
  explicit Brokers(ServiceLocator& /*services*/) {}
};

}  // namespace

Broker::Broker(Network& network, Endpoint endpoint, Duration timeout)
    : loop_(network.loop()),
      endpoint_(std::move(endpoint)),
      timeout_(timeout),
      main_(network, endpoint_, timeout, std::min(timeout, kSlow)),
      for_slow_(network, endpoint_, timeout, timeout),
      close_timer_(loop_, [this] { for_slow_.close(); }) {}

Task<Result<QueueState>> Broker::count(const std::string& queue) {
  return counting_.join("queue " + queue, ask({queue}));
}

Task<Result<bool>> Broker::has_exchange(std::string name) {
  const auto found = co_await counting_.join("exchange " + name, ask({name, /*is_exchange=*/true}));
  if (!found && found.error().kind != ErrorKind::not_found) co_return fail(found.error());
  co_return found.has_value();
}

Task<Result<QueueState>> Broker::ask(Entity entity) {
  const std::string key = entity.is_exchange ? "exchange " + entity.name : entity.name;
  const TimeoutHistory record = records_.of(key);
  ManagedConnection::Outcome outcome{.timed_out = true};
  if (!record.is_slow()) outcome = co_await main_.look_up(entity, record.group());
  // A first timeout is retried on the second connection, because the first connection may have died silently.
  const bool moved = outcome.timed_out;
  if (moved) {
    outcome = co_await for_slow_.look_up(entity, record.group(), record.is_slow() ? kNever : loop_.now() + timeout_);
    close_timer_.after(kSecondConnectionLife);
  }
  records_.of(key).note(outcome.state.has_value(), outcome.timed_out || (moved && outcome.took >= kSlow));
  co_return std::move(outcome.state);
}

std::shared_ptr<Broker> Broker::shared(ServiceLocator& services, const Endpoint& endpoint,
                                       std::optional<Duration> timeout) {
  auto& network = services.get<Network>();
  const Duration limit = timeout.value_or(kDefaultTimeout);
  return services.get<Brokers>().get(endpoint.fingerprint() + std::to_string(limit.count()), network, endpoint, limit);
}

}  // namespace spate::amqp
