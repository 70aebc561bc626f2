#pragma once

#include <set>

#include "base/concurrency.h"
#include "base/service_locator.h"
#include "base/shared_by_key.h"
#include "base/timeout_history.h"
#include "sources/db/connection.h"
#include "sources/db/threads.h"

namespace spate {
class RequestBudget;
}

namespace spate::db {

// How to reach one database server with one login.
struct Server {
  std::string identity;  // Equal only for equal addresses, credentials and settings.
  std::string address;
  Dial dial;
  Duration deadline{};  // The time that one query may take.
};

struct Answer {
  double value = 0;
  std::shared_ptr<const QueueState> queue;  // See `Connection::take_queue`.
};

class ConnectionPool;

// One query to one server. Triggers with the same query share this object and each of its runs. Destroying it cancels
// the run.
class Query {
 public:
  Query(std::shared_ptr<ConnectionPool> pool, std::string tenant, std::string text);
  Task<Result<Answer>> run();

 private:
  std::shared_ptr<ConnectionPool> pool_;
  std::string tenant_;  // The namespace that first asked for this query. Each run uses that namespace's turn.
  std::string text_;
  TimeoutHistory record_;
  SingleFlight<Result<Answer>> runs_;
};

// Hands out queries, and keeps one ConnectionPool for each server and login. Get it with
// `services.get<ConnectionPools>()`.
class ConnectionPools {
 public:
  explicit ConnectionPools(ServiceLocator& services);
  std::shared_ptr<Query> query(Server server, const std::string& tenant, const std::string& text);

 private:
  friend class ConnectionPool;

  Loop& loop_;
  RequestBudget& budget_;
  ThreadPool threads_;
  SharedByKey<ConnectionPool> pools_;
  SharedByKey<Query> queries_;
  TaskGroup cancelling_;
};

// Pools the connections to one server with one login. Quick and slow queries queue in separate lanes, each with
// kLaneWidth connections, so that slow queries do not delay quick ones.
class ConnectionPool {
 public:
  static constexpr int kLaneWidth = 4;
  static constexpr Duration kSlow = 1s;

  ConnectionPool(ConnectionPools& shared, Server server);

  void add_tenant(const std::string& tenant);
  // `record` says how the query's recent runs went, which chooses its lane. This run is added to it.
  Task<Result<Answer>> run(const std::string& query, const std::string& tenant, TimeoutHistory& record);

 private:
  struct ReturnToPool {
    ConnectionPool* pool;
    void operator()(Connection* connection) const { pool->take_back(std::unique_ptr<Connection>(connection)); }
  };
  // A borrowed connection, which returns to the pool when it is destroyed.
  using Lease = std::unique_ptr<Connection, ReturnToPool>;
  struct Idle {
    std::unique_ptr<Connection> connection;
    Time since;
  };

  Task<Result<Answer>> run_with_retries(const std::string& query, const std::string& tenant, TimeoutHistory& record);
  Task<std::optional<Result<Answer>>> attempt(const std::string& query, std::string group, TimeoutHistory& record);
  Task<Result<Lease>> lease();
  Threads threads(bool is_slow, std::string login = {}) const;
  void take_back(std::unique_ptr<Connection> connection);
  void close_unused();

  ConnectionPools& shared_;
  Server server_;
  std::set<std::string> tenants_;
  Semaphore quick_lane_{kLaneWidth};
  Semaphore slow_lane_{kLaneWidth};
  // Its use_count() counts the queries that run in the slow lane or wait for it, as each holds a copy.
  std::shared_ptr<bool> slow_queries_ = std::make_shared<bool>();
  Semaphore connecting_{1};
  TimeoutHistory logins_;
  std::optional<Error> connect_error_;  // Set if the last attempt to connect failed.
  Time connect_failed_at_;
  std::vector<Idle> idle_;  // Oldest first.
  Alarm idle_timer_;
};

}  // namespace spate::db
