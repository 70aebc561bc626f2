#pragma once

#include <memory>
#include <vector>

#include "gateway/proxy/socket_options.h"

namespace spate::gateway {

// One pod's port, and how its recent connects went.
//
// A server whose listen backlog is full drops SYNs, and with SYN cookies it can lose connections that look established.
// So only a few connects are in flight at once, and more as they keep succeeding. A connect that gets no answer is
// given up early and tried again, because TCP would wait a second or more to send its SYN again.
class Backend {
 public:
  Backend(Address address, const SocketAddress& target) : address_(std::move(address)), target_(target) {}

  const Address& address() const { return address_; }
  SocketAddress target() const { return target_; }
  // False once the route no longer lists this backend.
  bool is_listed() const { return is_listed_; }

  // Each `begin_connect` is followed by one `end_connect`, and each `succeeded` by one `end_relay`.
  void begin_connect() { ++connecting_; }
  void end_connect() { --connecting_; }
  void succeeded(Duration took);
  void failed(Time began, Time now, bool timed_out);
  void end_relay() { --relaying_; }

 private:
  friend class BackendPool;

  bool is_healthy() const { return failures_ == 0; }
  bool has_room() const;
  Time usable_at(bool has_alternative) const;

  Address address_;
  SocketAddress target_;
  bool is_listed_ = true;
  int connecting_ = 0;
  int relaying_ = 0;
  int64_t successes_ = 0;  // Halved by each failure.
  int failures_ = 0;       // In a row. Connects that were in flight together count once.
  Time failed_at_ = kLongAgo;
  Duration connect_timeout_{};
};

// The backends of one port. It picks the one with the fewest connections, and lets one that fails rest.
class BackendPool {
 public:
  struct Pick {
    std::shared_ptr<Backend> backend;  // Null if none can take a connect now.
    Duration timeout{};                // For the connect.
    Time try_again_at = kNever;        // Without a backend: when the next one has rested.
  };

  // Backends that stay keep their state. Fails if an address is not an IP address; the others are then still used.
  Result<> set(const std::vector<Address>& addresses);
  bool empty() const { return backends_.empty(); }
  // Whether some backend's latest connect has not failed.
  bool has_healthy() const;
  Pick pick(Time now);

 private:
  std::vector<std::shared_ptr<Backend>> backends_;
  size_t turn_ = 0;  // Where the search starts, so that backends with equally many connections take turns.
};

}  // namespace spate::gateway
