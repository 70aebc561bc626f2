#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gateway/routes/route.h"
#include "net/loop/event_loop.h"

namespace spate {

struct ProxyOptions {
  std::string host;  // The IP address to listen on. Empty for all, of both families.
  // Limits on all Services together, which are shared fairly. By default they follow from the process's limits on open
  // files and on memory.
  std::optional<int64_t> most_connections;
  std::optional<int64_t> most_waiting_bytes;  // Bytes that wait for a pod or for a slow reader.
};

// Listens on the ports of each Route, holds connections while a port has no backend, and relays their bytes once it has
// one. It is the data plane of `spate gateway`, and of the Services under `spate run`.
class Proxy {
 public:
  struct Hooks {
    // Called at once when a Service's first connection opens, and at a limited rate for other changes of its counts.
    // It must only schedule work, not do it.
    std::function<void(const std::string& service)> counts_changed;
    // Asks whether a client of a route that `checks_clients` may pass. The answer comes through `answer`.
    std::function<void(const RouteClient& client)> ask;
  };

  Proxy(EventLoop& loop, ProxyOptions options, Hooks hooks);
  ~Proxy();

  // Adds or replaces the route of a Service. Connections that are being relayed go on, and from now on only the new
  // backends get new ones. Fails if it cannot listen on a port; the other ports then still work.
  Result<> set_route(Route route);
  // Closes the Service's ports and its held connections. Connections that are being relayed go on until they end.
  void remove_route(const std::string& service);
  // Ordered by Service. Each is valid until that Service's route is changed.
  std::vector<const Route*> routes() const;

  // They start again from zero once the Service has had neither a route nor a connection.
  ConnectionCounts counts(const std::string& service) const;
  // The connections of any Service that are being opened or relayed to `backend`, with probes but without idle ones.
  int64_t open_to(const Address& backend) const;
  // Whether some client has yet to be given the end of its backend's stream, which destroying the Proxy would cut
  // short.
  bool has_unfinished_replies() const;
  // All client connections, whether they count or not.
  int64_t connections() const;
  int64_t most_connections() const;
  int64_t waiting_bytes() const;

  void answer(const RouteClient& client, bool allowed);
  // Says whether `ask` can reach anyone, as it can at first. While it cannot, clients that were allowed lately stay
  // allowed. Each call with true asks the unanswered questions again.
  void set_linked(bool linked);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spate
