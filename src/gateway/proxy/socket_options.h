#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "base/time.h"
#include "net/address/url.h"

// The socket options and socket addresses that the gateway uses.
namespace spate::gateway {

struct Keepalive {
  std::chrono::seconds idle;      // The silence before the first probe.
  std::chrono::seconds interval;  // The time between probes.
  int probes;                     // After this many unanswered probes, the connection fails.
};

void set_keepalive(int fd, Keepalive keepalive);
// Makes the connection fail when sent bytes have gone unacknowledged for this long.
void set_user_timeout(int fd, std::chrono::milliseconds timeout);

// About the most bytes that a relayed socket takes on top of those that are already on their way to the peer.
inline constexpr int kMostUnsentBytes = 128 << 10;

// Sets the options of a relayed socket. Accepted sockets inherit them from their listener.
void set_relay_options(int fd);
// Stops the kernel from growing the receive buffer to megabytes, which a slow reader would then keep full.
void limit_receive_buffer(int fd);
// Makes `close` send a reset.
void set_reset_on_close(int fd);

// An IP address and a port, in the kernel's form.
struct SocketAddress {
  // Empty if the host is not an IP address.
  static std::optional<SocketAddress> from(const Address& address);

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
  // An IPv4 address that a dual-stack listener has mapped into IPv6 is given as plain IPv4.
  std::string ip() const;

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

}  // namespace spate::gateway
