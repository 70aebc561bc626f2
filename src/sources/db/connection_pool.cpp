#include "sources/db/connection_pool.h"

#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"
#include "sources/http/budget.h"

namespace spate::db {
namespace {

constexpr Duration kIdleLife = 70s;
// For this long after a failed attempt to connect, queued queries get its error instead of each trying in turn.
constexpr Duration kConnectErrorLife = 500ms;

Task<Result<>> connect_and_cancel(Dial dial, Threads& threads, std::string key) {
  CO_TRY(const auto connection, co_await dial(threads));
  co_return co_await connection->cancel_query(std::move(key), threads);
}

Task<> cancel_at_server(Dial dial, Threads threads, std::string key) {
  const auto stopped =
      co_await with_timeout(kConnectDeadline, connect_and_cancel(std::move(dial), threads, std::move(key)));
  if (!stopped) log::debug("cannot end an abandoned query at its server");
}

}  // namespace

Query::Query(std::shared_ptr<ConnectionPool> pool, std::string tenant, std::string text)
    : pool_(std::move(pool)), tenant_(std::move(tenant)), text_(std::move(text)) {}

Task<Result<Answer>> Query::run() { return runs_.join("", pool_->run(text_, tenant_, record_)); }

ConnectionPools::ConnectionPools(ServiceLocator& services)
    : loop_(services.loop()),
      budget_(services.get<RequestBudget>()),
      threads_(services.get<EventLoop>()),
      cancelling_(loop_) {}

std::shared_ptr<Query> ConnectionPools::query(Server server, const std::string& tenant, const std::string& text) {
  const std::string key = fingerprint({server.identity, describe(server.deadline)});
  auto pool = pools_.get(key, *this, std::move(server));
  pool->add_tenant(tenant);
  return queries_.get(fingerprint({key, text}), std::move(pool), tenant, text);
}

ConnectionPool::ConnectionPool(ConnectionPools& shared, Server server)
    : shared_(shared), server_(std::move(server)), idle_timer_(shared.loop_, [this] { close_unused(); }) {}

// A login that several namespaces share gets a thread quota of its own, so that one namespace cannot block it by using
// up its quota. Two of the namespaces' names are enough to name that quota.
void ConnectionPool::add_tenant(const std::string& tenant) {
  if (tenants_.size() < 2) tenants_.insert(tenant);
}

Threads ConnectionPool::threads(bool is_slow, std::string login) const {
  return {shared_.threads_,
          {.tenant = join({tenants_.begin(), tenants_.end()}, ","),
           .server = server_.address,
           .login = std::move(login),
           .is_slow = is_slow,
           .group = logins_.group()}};
}

Task<Result<Answer>> ConnectionPool::run(const std::string& query, const std::string& tenant, TimeoutHistory& record) {
  co_await shared_.budget_.wait_for_turn(server_.identity, tenant + record.group());
  co_return co_await with_timeout(kConnectDeadline + 2 * server_.deadline, run_with_retries(query, tenant, record));
}

// Repeats `attempt` until it gives a result.
Task<Result<Answer>> ConnectionPool::run_with_retries(const std::string& query, const std::string& tenant,
                                                      TimeoutHistory& record) {
  for (;;) {
    if (auto outcome = co_await attempt(query, tenant + record.group(), record)) co_return std::move(*outcome);
  }
}

// Returns nullopt if the query must be sent again. Within a lane, the groups take turns.
Task<std::optional<Result<Answer>>> ConnectionPool::attempt(const std::string& query, std::string group,
                                                            TimeoutHistory& record) {
  Loop& loop = shared_.loop_;
  bool slow = record.is_slow();
  auto counted = slow ? slow_queries_ : nullptr;
  auto permit = co_await (slow ? slow_lane_ : quick_lane_).acquire(group);
  const bool was_idle = !idle_.empty();
  CO_TRY(const Lease connection, co_await lease());

  const Time began = loop.now();
  std::optional<Result<double>> value;
  Signal ended;
  Threads for_query = threads(slow);
  auto querying = with_timeout(server_.deadline, connection->run(query, for_query));
  const Running running(loop, detail::store(std::move(querying), value), [&ended] { ended.notify_all(); });
  if (!slow && !co_await ended.wait(began + kSlow) && !value) {
    record.note_timeout();
    // The query has turned out to be slow, so it moves to the slow lane. It is instead cancelled and queued again if
    // that lane is full, or if the query holds a thread from the quota of quick queries.
    if (for_query.used() || slow_queries_.use_count() > kLaneWidth) co_return std::nullopt;
    counted = slow_queries_;
    permit = co_await slow_lane_.acquire(group);
  }
  while (!value) co_await ended.wait();
  slow = loop.now() - began >= kSlow;
  record.note(value->has_value(), slow);

  if (connection->state() == Connection::State::lost) {
    // The server may have closed all the idle connections, so drop them and retry on a new one.
    idle_.clear();
    if (was_idle && !slow) co_return std::nullopt;
  }
  CO_TRY(const double number, std::move(*value));
  co_return Answer{number, connection->take_queue()};
}

Task<Result<ConnectionPool::Lease>> ConnectionPool::lease() {
  const auto permit = idle_.empty() ? co_await connecting_.acquire() : nullptr;
  if (!idle_.empty()) {
    Lease reused(idle_.back().connection.release(), {this});
    idle_.pop_back();
    co_return reused;
  }
  if (connect_error_ && shared_.loop_.now() - connect_failed_at_ < kConnectErrorLife) co_return fail(*connect_error_);
  Threads for_login = threads(logins_.is_slow(), server_.identity);
  auto opened = co_await with_timeout(kConnectDeadline, server_.dial(for_login));
  if (!opened) {
    if (!for_login.starved()) logins_.note_timeout();
    connect_error_ = opened.error();
    connect_failed_at_ = shared_.loop_.now();
    co_return fail(*connect_error_);
  }
  logins_.note(/*succeeded=*/true, /*slow=*/false);
  connect_error_.reset();
  co_return Lease(opened->release(), {this});
}

void ConnectionPool::take_back(std::unique_ptr<Connection> connection) {
  if (connection->state() == Connection::State::ready) {
    idle_.push_back({std::move(connection), shared_.loop_.now()});
    idle_timer_.no_later_than(idle_.front().since + kIdleLife);
  } else if (connection->state() == Connection::State::busy && !connection->cancel_key().empty()) {
    shared_.cancelling_.spawn(
        cancel_at_server(server_.dial, threads(/*is_slow=*/true, server_.identity), connection->cancel_key()));
  }
}

void ConnectionPool::close_unused() {
  std::erase_if(idle_, [this](const Idle& idle) { return idle.since + kIdleLife <= shared_.loop_.now(); });
  if (!idle_.empty()) idle_timer_.at(idle_.front().since + kIdleLife);
}

}  // namespace spate::db
