#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "base/result.h"
#include "base/task.h"
#include "net/address/settings.h"

namespace spate {
class Network;
struct QueueState;
}  // namespace spate

namespace spate::db {

class Threads;

inline constexpr Duration kConnectDeadline = 10s;
inline constexpr size_t kLargestReply = size_t{1} << 20;

// The time that one query may take: 15 s, or the default HTTP timeout if that is longer.
inline Duration query_deadline(const NetworkSettings& network) {
  return std::max<Duration>(15s, network.default_timeout);
}

// The interface that each database driver implements: a logged-in connection that runs one query at a time and returns
// a number. The caller enforces deadlines.
class Connection {
 public:
  enum class State {
    ready,
    busy,          // Also after `run` was cancelled or abandoned a reply, as the server may still be working.
    not_reusable,  // The query may have changed the session, so the pool closes the connection.
    lost,
  };

  virtual ~Connection() = default;

  virtual Task<Result<double>> run(std::string query, Threads& threads) = 0;
  // What the last `run` found out about a queue, besides its number. Null for a database.
  virtual std::shared_ptr<const QueueState> take_queue() { return nullptr; }
  State state() const { return state_; }

  // What `cancel_query` needs to find this connection's query. Empty if closing the connection cancels the query.
  virtual std::string cancel_key() const { return {}; }
  // Cancels the query that another connection to the same server is running. `key` is that connection's `cancel_key`.
  virtual Task<Result<>> cancel_query(std::string /*key*/, Threads& /*threads*/) { co_return {}; }

 protected:
  State state_ = State::ready;
};

using Opened = Result<std::unique_ptr<Connection>>;
// Connects and logs in. It may outlive the source that created it, so it must not refer to that source.
using Dial = std::function<Task<Opened>(Threads&)>;

}  // namespace spate::db
