#include "local/process/ports.h"

#include <netinet/in.h>
#include <unistd.h>

namespace spate {
namespace {

// The kernel picks at random, so this many picks all fail only if nearly every port is reserved.
constexpr int kMostPicks = 1000;

// Returns `wanted`, or any port if that is 0. Returns 0 if the port cannot be bound.
uint16_t pick_unbound_port(uint16_t wanted) {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // The closed connections of an earlier replica do not make a wanted port taken.
  const int reuse = wanted != 0 ? 1 : 0;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(wanted), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  return bound ? ntohs(address.sin_port) : 0;
}

}  // namespace

std::shared_ptr<const uint16_t> LoopbackPorts::reserve(uint16_t preferred) {
  for (int picks = 0; picks < kMostPicks; ++picks) {
    const uint16_t port = pick_unbound_port(picks == 0 ? preferred : 0);
    if (port == 0 && picks == 0) continue;
    if (port == 0) break;
    const auto [place, is_free] = reserved_.insert(port);
    if (is_free) return {&*place, [this, port](const uint16_t*) { reserved_.erase(port); }};
  }
  return std::make_shared<const uint16_t>(0);
}

}  // namespace spate
