#pragma once

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "net/loop/event_loop.h"

namespace spate::gateway {

class Poller;

// Owns a non-blocking socket, and remembers what the Poller has reported of it. Events are edge-triggered, so whoever
// gets EAGAIN must clear `readable` or `writable`, and the next event sets it again.
class PolledSocket : NonCopyable {
 public:
  // `on_event` may close any socket, but must not destroy this one.
  PolledSocket(Poller& poller, std::function<void()> on_event) : poller_(poller), on_event_(std::move(on_event)) {}
  ~PolledSocket() { close(); }

  // Takes over `fd`. Returns false, having closed it, if the kernel cannot watch it.
  [[nodiscard]] bool open(int fd);
  void close();
  // Closes with a reset, which tells the peer that the stream is incomplete.
  void reset();
  // Asks for another event if the socket is still ready, so that its owner can let other sockets go first.
  void come_back();

  int fd() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  // How many received bytes wait in the kernel.
  int64_t unread_bytes() const;

  bool readable = false;
  bool writable = false;
  bool peer_finished = false;  // The peer sends nothing after the bytes that wait in the kernel.
  bool failed = false;         // The connection was reset, refused or timed out.
  // Normally a read that does not fill its buffer has taken everything. That is not so before the end of the stream,
  // and not before urgent data.
  bool needs_full_drain = false;

 private:
  friend class Poller;

  bool watch(int operation);

  Poller& poller_;
  std::function<void()> on_event_;
  int fd_ = -1;
};

// Watches the proxy's sockets with one edge-triggered epoll, which is in turn watched by the event loop. Unlike a wait
// on a Descriptor, an event then costs no allocation and no system call of its own.
class Poller : NonCopyable {
 public:
  explicit Poller(EventLoop& loop);

 private:
  friend class PolledSocket;

  Task<> keep_polling();
  // Drops the events of the current batch that are for a socket which has just been closed.
  void forget(const PolledSocket& socket);

  Descriptor epoll_;
  std::array<epoll_event, 128> events_{};
  std::span<epoll_event> undelivered_;
  Running polling_;
};

}  // namespace spate::gateway
