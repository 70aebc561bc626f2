#include "local/pods/listen_probe.h"

#include <netinet/in.h>

#include <algorithm>
#include <cerrno>

#include "net/socket/network.h"

namespace spate {
namespace {

constexpr Duration kShortestPause = 2ms;
constexpr Duration kLongestPauseWhileClientsWait = 10ms;
constexpr Duration kLongestPause = 2s;
constexpr int kAgePerPause = 20;
constexpr Duration kConnectTimeout = 1s;

template <class SocketAddress>
Task<bool> takes_connections(EventLoop& loop, int family, SocketAddress address, uint16_t port) {
  const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) co_return false;
  Descriptor probe(loop, fd);
  if (connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINPROGRESS) co_return false;
    if (!co_await probe.writable(loop.now() + kConnectTimeout)) co_return false;
  }
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  // If the kernel picks the wanted port as the probe's own, the probe connects to itself.
  co_return error == 0 && port_of(probe) != port;
}

}  // namespace

Task<std::optional<Address>> ListenProbe::wait(uint16_t port, Time started_at, Time deadline) {
  const sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  while (true) {
    if (co_await takes_connections(loop_, AF_INET, ipv4, port)) co_return Address{"127.0.0.1", port};
    // A server that is told to listen on "localhost" may take only this address.
    if (co_await takes_connections(loop_, AF_INET6, ipv6, port)) co_return Address{"::1", port};
    const Time now = loop_.now();
    if (now >= deadline) co_return std::nullopt;
    const Duration longest = clients_wait_ ? kLongestPauseWhileClientsWait : kLongestPause;
    co_await clients_came_.wait(now + std::clamp<Duration>((now - started_at) / kAgePerPause, kShortestPause, longest));
  }
}

void ListenProbe::set_clients_wait(bool wait) {
  if (wait && !clients_wait_) clients_came_.notify_all();
  clients_wait_ = wait;
}

}  // namespace spate
