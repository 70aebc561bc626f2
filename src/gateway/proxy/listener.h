#pragma once

#include "gateway/proxy/poller.h"
#include "gateway/proxy/socket_options.h"

namespace spate::gateway {

// Accepts the connections to one port, a few at a time, so that a flood does not delay the other ports.
class PortListener : NonCopyable {
 public:
  // `accepted` takes over the descriptor.
  using Accepted = std::function<void(int fd, const SocketAddress& peer)>;

  PortListener(EventLoop& loop, PollGroup& group, Accepted accepted);

  // An empty `host` means all addresses.
  Result<> listen(const std::string& host, uint16_t port);
  bool is_listening() const { return socket_.is_open(); }

 private:
  void accept_some();

  EventLoop& loop_;
  Accepted accepted_;
  PolledSocket socket_;
  Alarm pause_{loop_, [this] { accept_some(); }};
};

}  // namespace spate::gateway
