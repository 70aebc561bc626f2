#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <functional>

#include "net/loop/event_loop.h"

namespace spate::gateway {

class PollGroup;
class Poller;

// A queue that allocates nothing, and that an item leaves when it is destroyed.
using QueueHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <class T>
using IntrusiveQueue = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

// Owns a non-blocking socket, and remembers what the Poller has reported of it. Events are edge-triggered, so whoever
// gets EAGAIN must clear `readable` or `writable`, and the next event sets it again.
class PolledSocket : public QueueHook, NonCopyable {
 public:
  // `on_event` may close any socket, but must destroy neither this one nor a group.
  PolledSocket(PollGroup& group, std::function<void()> on_event) : group_(group), on_event_(std::move(on_event)) {}
  ~PolledSocket() { close(); }

  // Takes over `fd`. Returns false, having closed it, if the kernel cannot watch it.
  [[nodiscard]] bool open(int fd);
  void close();
  // Closes with a reset, which tells the peer that the stream is incomplete.
  void reset();
  // Asks for another call of `on_event`, so that an owner with more to do can let other sockets go first.
  void come_back();

  int fd() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  // How many received bytes wait in the kernel.
  int64_t unread_bytes() const;

  // Set by the owner, for a socket that accepts or connects. Only a few connections are set up at a time, so that
  // would be very slow if each step waited behind thousands of busy connections.
  bool goes_first = false;

  bool readable = false;
  bool writable = false;
  bool peer_finished = false;  // The peer sends nothing after the bytes that wait in the kernel.
  bool failed = false;         // The connection was reset, refused or timed out.
  // Normally a read that does not fill its buffer has taken everything. That is not so before the end of the stream,
  // and not before urgent data.
  bool needs_full_drain = false;

 private:
  friend class PollGroup;
  friend class Poller;

  void note(uint32_t events);
  void enqueue();

  PollGroup& group_;
  std::function<void()> on_event_;
  int fd_ = -1;
};

// The sockets of one Service. Groups take turns, so the number of busy sockets in one does not delay the others.
class PollGroup : public QueueHook, NonCopyable {
 public:
  explicit PollGroup(Poller& poller) : poller_(poller) {}

 private:
  friend class PolledSocket;
  friend class Poller;

  void take_turn();

  Poller& poller_;
  IntrusiveQueue<PolledSocket> first_;  // The sockets with events and with `goes_first`.
  IntrusiveQueue<PolledSocket> ready_;  // The other sockets with events.
};

// Watches the proxy's sockets with one edge-triggered epoll, which is in turn watched by the event loop. Unlike a wait
// on a Descriptor, an event then costs no allocation and no system call of its own.
class Poller : NonCopyable {
 public:
  explicit Poller(EventLoop& loop);

 private:
  friend class PolledSocket;
  friend class PollGroup;

  Task<> keep_polling();
  void collect_events();
  void run_round();

  Loop& loop_;
  Descriptor epoll_;
  IntrusiveQueue<PollGroup> busy_;  // The groups that have events.
  Alarm next_round_{loop_, [this] { run_round(); }};
  Running polling_;
};

}  // namespace spate::gateway
