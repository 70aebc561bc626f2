#include "gateway/proxy/socket_options.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>

namespace spate::gateway {
namespace {

void set_option(int fd, int level, int name, int64_t value) {
  const int number = static_cast<int>(value);
  setsockopt(fd, level, name, &number, sizeof number);
}

}  // namespace

void set_keepalive(int fd, Keepalive keepalive) {
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive.idle.count());
  set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, keepalive.interval.count());
  set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, keepalive.probes);
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void set_user_timeout(int fd, std::chrono::milliseconds timeout) {
  set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, timeout.count());
}

void set_relay_options(int fd) {
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, kMostUnsentBytes);
  // A peer that has vanished stops keeping its target awake after a minute.
  set_keepalive(fd, {.idle = 30s, .interval = 10s, .probes = 3});
}

void limit_receive_buffer(int fd) {
  // The kernel doubles this. That is enough for 200 MB/s on one connection, at a round trip of a millisecond.
  constexpr int kBytes = 192 << 10;
  set_option(fd, SOL_SOCKET, SO_RCVBUF, kBytes);
}

void set_reset_on_close(int fd) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

std::optional<SocketAddress> SocketAddress::from(const Address& address) {
  SocketAddress result;
  if (address.host.contains(':')) {
    auto& v6 = reinterpret_cast<sockaddr_in6&>(result.storage);
    v6 = {.sin6_family = AF_INET6, .sin6_port = htons(address.port)};
    result.size = sizeof v6;
    if (inet_pton(AF_INET6, address.host.c_str(), &v6.sin6_addr) != 1) return std::nullopt;
  } else {
    auto& v4 = reinterpret_cast<sockaddr_in&>(result.storage);
    v4 = {.sin_family = AF_INET, .sin_port = htons(address.port)};
    result.size = sizeof v4;
    if (inet_pton(AF_INET, address.host.c_str(), &v4.sin_addr) != 1) return std::nullopt;
  }
  return result;
}

std::string SocketAddress::ip() const {
  constexpr size_t kMappedPrefixBytes = 12;
  std::array<char, INET6_ADDRSTRLEN> text{};
  const in6_addr& v6 = reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr;
  if (storage.ss_family == AF_INET) {
    inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in&>(storage).sin_addr, text.data(), text.size());
  } else if (IN6_IS_ADDR_V4MAPPED(&v6)) {
    inet_ntop(AF_INET, &v6.s6_addr[kMappedPrefixBytes], text.data(), text.size());
  } else {
    inet_ntop(AF_INET6, &v6, text.data(), text.size());
  }
  return text.data();
}

}  // namespace spate::gateway
