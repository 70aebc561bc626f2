#include "gateway/proxy/service.h"

#include <unistd.h>

#include <algorithm>

#include "gateway/proxy/client_connection.h"

namespace spate::gateway {
namespace {

// Connections also wait for verdicts while the target is awake, so a small `max_held` must not limit them.
constexpr int64_t kLeastRoomForUnchecked = 1024;

}  // namespace

ProxiedPort::ProxiedPort(ProxyContext& context, ProxiedService& service)
    : listener(context.loop, service.sockets_,
               [this, &service](int fd, const SocketAddress& peer) { service.accept(*this, fd, peer); }),
      loop_(context.loop) {}

void ProxiedPort::dispatch() {
  dispatcher_.cancel();
  while (!queue.empty()) {
    BackendPool::Pick pick = backends.pick(loop_.now());
    if (!pick.backend) return dispatcher_.at(pick.try_again_at);
    queue.begin()->second->connect(std::move(pick.backend), pick.timeout);
  }
}

ProxiedService::ProxiedService(ProxyContext& context, std::function<void()> counts_changed,
                               std::function<void()> unused)
    : context_(context),
      unused_(std::move(unused)),
      counter_(context.loop, std::move(counts_changed)),
      connection_share_(context.connections, [this] { shed_connection(); }),
      waiting_bytes_share_(context.waiting_bytes, [this] { shed_waiting_bytes(); }),
      cleaner_(context.loop, [this] { clean_up(); }) {}

ProxiedService::~ProxiedService() {
  while (!connections_.empty()) connections_.front().abort();
}

Result<> ProxiedService::set_route(Route route) {
  const Route before = std::exchange(route_, std::move(route));
  has_route_ = true;
  probe_sources_.clear();
  for (const std::string& source : route_.rules.probe_sources) {
    if (auto range = IpRange::parse(source)) probe_sources_.push_back(std::move(*range));
  }

  close_ports_except(route_.ports);
  Result<> outcome;
  for (const RoutePort& wanted : route_.ports) {
    ProxiedPort& port = ports_.try_emplace(wanted.listen, context_, *this).first->second;
    port.name = wanted.name;
    // At zero a verdict rests on the pod template. The real pods may have more labels, which more policies select.
    const bool wakes = port.backends.empty() && !wanted.backends.empty();
    port.needs_new_verdicts = route_.checks_clients && (wakes || !before.checks_clients);
    if (port.needs_new_verdicts) context_.verdicts.forget(route_.service, port.name);
    if (auto set = port.backends.set(wanted.backends); !set) outcome = std::move(set);
    if (port.listener.is_listening()) continue;
    if (auto listening = port.listener.listen(context_.host, wanted.listen); !listening) outcome = std::move(listening);
  }

  for (auto next = connections_.begin(); next != connections_.end();) (next++)->follow_route(before);
  for (auto& [number, port] : ports_) {
    port.needs_new_verdicts = false;
    port.dispatch();
  }
  return outcome;
}

void ProxiedService::remove_route() {
  has_route_ = false;
  close_ports_except({});
  cleaner_.soon();
}

int64_t ProxiedService::open_to(const Address& backend) const {
  return std::ranges::count_if(connections_, [&](const ClientConnection& each) { return each.is_open_to(backend); });
}

bool ProxiedService::has_unfinished_replies() const {
  return std::ranges::any_of(connections_, &ClientConnection::has_unfinished_reply);
}

void ProxiedService::close_ports_except(const std::vector<RoutePort>& kept) {
  for (auto port = ports_.begin(); port != ports_.end();) {
    if (std::ranges::find(kept, port->first, &RoutePort::listen) != kept.end()) {
      ++port;
      continue;
    }
    for (auto next = connections_.begin(); next != connections_.end();) {
      if (ClientConnection& connection = *next++; connection.waits_at(port->second)) connection.abort();
    }
    port = ports_.erase(port);
  }
}

void ProxiedService::accept(ProxiedPort& port, int fd, const SocketAddress& peer) {
  if (!connection_share_.make_room()) {
    set_reset_on_close(fd);
    close(fd);
    return counter_.refused();
  }
  connection_share_.add(1);
  const auto connection = connections_.emplace(connections_.end(), *this, port, peer.ip());
  connection->start(fd, connection);
}

bool ProxiedService::has_backend(const Address& backend) const {
  return std::ranges::any_of(route_.ports,
                             [&](const RoutePort& port) { return std::ranges::count(port.backends, backend) > 0; });
}

bool ProxiedService::is_probe_source(const std::string& ip) const {
  return std::ranges::any_of(probe_sources_, [&](const IpRange& range) { return range.contains(ip); });
}

// A burst on a target that is awake queues only for as long as the connects take, so `max_held` does not apply to it.
bool ProxiedService::can_hold(const ProxiedPort& port) const {
  return counter_.held() < route_.rules.max_held || port.backends.has_healthy();
}

bool ProxiedService::make_room_for_unchecked(bool was_denied) {
  if (std::ssize(unchecked_) < std::max(route_.rules.max_held, kLeastRoomForUnchecked)) return true;
  if (was_denied) return false;
  // A client that has been denied so far gives way to one that may well be allowed.
  for (const auto& [number, connection] : unchecked_) {
    if (!connection->was_denied()) continue;
    connection->abort();
    return true;
  }
  counter_.refused();
  return false;
}

void ProxiedService::retire(std::list<ClientConnection>::iterator connection) {
  retired_.splice(retired_.end(), connections_, connection);
  connection_share_.add(-1);
  cleaner_.soon();
}

void ProxiedService::clean_up() {
  retired_.clear();
  if (has_route_ || !connections_.empty()) return;
  // A copy, because the call destroys this object.
  const auto unused = unused_;
  unused();
}

void ProxiedService::shed_connection() { connections_.back().refuse(); }

// Closes the newest of the connections that hold at least their share of the bytes.
void ProxiedService::shed_waiting_bytes() {
  const int64_t mean = std::max<int64_t>(waiting_bytes_share_.used() / std::ssize(connections_), 1);
  std::find_if(connections_.rbegin(), connections_.rend(), [mean](const ClientConnection& connection) {
    return connection.waiting_bytes() >= mean;
  })->refuse();
}

}  // namespace spate::gateway
