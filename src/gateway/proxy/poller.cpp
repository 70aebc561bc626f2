#include "gateway/proxy/poller.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "gateway/proxy/socket_options.h"

namespace spate::gateway {
namespace {

// About how long one busy Service delays another.
constexpr Duration kTurn = 1ms;

// Takes the first item off a queue that is not empty.
template <class T>
T& take_first(IntrusiveQueue<T>& queue) {
  T& first = queue.front();
  queue.pop_front();
  return first;
}

}  // namespace

bool PolledSocket::open(int fd) {
  fd_ = fd;
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET, .data = {.ptr = this}};
  if (epoll_ctl(group_.poller_.epoll_.fd(), EPOLL_CTL_ADD, fd_, &event) != 0) close();
  return is_open();
}

void PolledSocket::close() {
  if (!is_open()) return;
  // Closing alone would leave the socket in the epoll while a child that is being started still has a copy of it.
  epoll_ctl(group_.poller_.epoll_.fd(), EPOLL_CTL_DEL, fd_, nullptr);
  ::close(std::exchange(fd_, -1));
  unlink();
  readable = writable = peer_finished = failed = needs_full_drain = false;
}

void PolledSocket::reset() {
  if (is_open()) set_reset_on_close(fd_);
  close();
}

void PolledSocket::come_back() {
  enqueue();
  group_.poller_.next_round_.no_later_than(group_.poller_.loop_.now());
}

int64_t PolledSocket::unread_bytes() const {
  int count = 0;
  return ioctl(fd_, FIONREAD, &count) == 0 ? count : 0;
}

void PolledSocket::note(uint32_t events) {
  readable |= (events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0;
  writable |= (events & EPOLLOUT) != 0;
  peer_finished |= (events & EPOLLRDHUP) != 0;
  failed |= (events & EPOLLERR) != 0;
  needs_full_drain |= (events & (EPOLLRDHUP | EPOLLPRI)) != 0;
  enqueue();
}

void PolledSocket::enqueue() {
  if (!is_linked()) (goes_first ? group_.first_ : group_.ready_).push_back(*this);
  if (!group_.is_linked()) group_.poller_.busy_.push_back(group_);
}

void PollGroup::take_turn() {
  IntrusiveQueue<PolledSocket> first;
  first.swap(first_);
  while (!first.empty()) take_first(first).on_event_();
  const Time end = poller_.loop_.now() + kTurn;
  while (!ready_.empty()) {
    take_first(ready_).on_event_();
    if (poller_.loop_.now() >= end) break;
  }
  if (!ready_.empty() && !is_linked()) poller_.busy_.push_back(*this);
}

Poller::Poller(EventLoop& loop)
    : loop_(loop), epoll_(loop, epoll_create1(EPOLL_CLOEXEC)), polling_(loop, keep_polling()) {}

Task<> Poller::keep_polling() {
  for (;;) {
    co_await epoll_.readable();
    collect_events();
    // If the next round is already due, these events join it.
    if (!next_round_.pending()) run_round();
  }
}

// Takes all events, because the kernel's own order would put a quiet Service's event behind all those of a busy one.
void Poller::collect_events() {
  constexpr int kBatch = 256;
  std::array<epoll_event, kBatch> events;
  for (int count = kBatch; count == kBatch;) {
    count = epoll_wait(epoll_.fd(), events.data(), kBatch, 0);
    for (int i = 0; i < count; ++i) static_cast<PolledSocket*>(events[i].data.ptr)->note(events[i].events);
  }
}

void Poller::run_round() {
  IntrusiveQueue<PollGroup> round;
  round.swap(busy_);
  while (!round.empty()) take_first(round).take_turn();
  // Unlike `soon`, a time lets the loop look at its descriptors first.
  next_round_.at(busy_.empty() ? kNever : loop_.now());
}

}  // namespace spate::gateway
