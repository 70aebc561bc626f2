#include "gateway/proxy/listener.h"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "net/socket/network.h"

namespace spate::gateway {
namespace {

constexpr int kAcceptsPerTurn = 16;
constexpr Duration kPauseWithoutDescriptors = 100ms;

}  // namespace

PortListener::PortListener(EventLoop& loop, PollGroup& group, Accepted accepted)
    : loop_(loop), accepted_(std::move(accepted)), socket_(group, [this] { accept_some(); }) {
  socket_.goes_first = true;
}

Result<> PortListener::listen(const std::string& host, uint16_t port) {
  TRY(const auto listener, listen_on(loop_, Address{host, port}.text()));
  // The Poller gets a copy, because the event loop watches the original for as long as that is open.
  const int fd = fcntl(listener->fd(), F_DUPFD_CLOEXEC, 0);
  if (fd < 0 || !socket_.open(fd)) return fail("cannot listen on port {}: {}", port, to_lower(std::strerror(errno)));
  set_relay_options(fd);
  return {};
}

void PortListener::accept_some() {
  if (pause_.pending()) return;
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    SocketAddress peer;
    const int fd = accept4(socket_.fd(), peer.data(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
      accepted_(fd, peer);
    } else if (errno == EAGAIN) {
      return;
    } else if (errno != ECONNABORTED) {
      // Descriptors or memory have run out. Meanwhile the clients wait in the kernel's backlog.
      return pause_.after(kPauseWithoutDescriptors);
    }
  }
  socket_.come_back();
}

}  // namespace spate::gateway
