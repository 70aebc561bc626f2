#pragma once

#include <optional>

#include "net/address/url.h"
#include "net/loop/event_loop.h"

namespace spate {

// Finds out when the processes of one workload begin to listen, by connecting as a tcpSocket probe does.
class ListenProbe {
 public:
  explicit ListenProbe(EventLoop& loop) : loop_(loop) {}

  // Waits until `port` takes connections on IPv4's or IPv6's loopback address, and returns that address. Returns
  // nothing once `deadline` has passed. The tries become rarer as the process grows older, less so if clients wait.
  Task<std::optional<Address>> wait(uint16_t port, Time started_at, Time deadline = kNever);

  // Whether connections are being held until a process of the workload listens.
  bool clients_wait() const { return clients_wait_; }
  void set_clients_wait(bool wait);

 private:
  EventLoop& loop_;
  bool clients_wait_ = false;
  Signal clients_came_;
};

}  // namespace spate
