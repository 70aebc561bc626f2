#include "gateway/proxy/poller.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "gateway/proxy/socket_options.h"

namespace spate::gateway {

bool PolledSocket::open(int fd) {
  fd_ = fd;
  if (!watch(EPOLL_CTL_ADD)) close();
  return is_open();
}

bool PolledSocket::watch(int operation) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET, .data = {.ptr = this}};
  return epoll_ctl(poller_.epoll_.fd(), operation, fd_, &event) == 0;
}

void PolledSocket::come_back() { watch(EPOLL_CTL_MOD); }

void PolledSocket::close() {
  if (!is_open()) return;
  // Closing alone would leave the socket in the epoll while a child that is being started still has a copy of it.
  watch(EPOLL_CTL_DEL);
  ::close(std::exchange(fd_, -1));
  poller_.forget(*this);
  readable = writable = peer_finished = failed = needs_full_drain = false;
}

void PolledSocket::reset() {
  if (is_open()) set_reset_on_close(fd_);
  close();
}

int64_t PolledSocket::unread_bytes() const {
  int count = 0;
  return ioctl(fd_, FIONREAD, &count) == 0 ? count : 0;
}

Poller::Poller(EventLoop& loop) : epoll_(loop, epoll_create1(EPOLL_CLOEXEC)), polling_(loop, keep_polling()) {}

Task<> Poller::keep_polling() {
  for (;;) {
    // This returns at once while events are left, but only after the loop's other work has had its turn.
    co_await epoll_.readable();
    const int count = epoll_wait(epoll_.fd(), events_.data(), static_cast<int>(events_.size()), 0);
    undelivered_ = std::span(events_).first(std::max(count, 0));
    while (!undelivered_.empty()) {
      const uint32_t events = undelivered_.front().events;
      auto* socket = static_cast<PolledSocket*>(undelivered_.front().data.ptr);
      undelivered_ = undelivered_.subspan(1);
      if (socket == nullptr) continue;
      socket->readable |= (events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0;
      socket->writable |= (events & EPOLLOUT) != 0;
      socket->peer_finished |= (events & EPOLLRDHUP) != 0;
      socket->failed |= (events & EPOLLERR) != 0;
      socket->needs_full_drain |= (events & (EPOLLRDHUP | EPOLLPRI)) != 0;
      socket->on_event_();
    }
  }
}

void Poller::forget(const PolledSocket& socket) {
  for (epoll_event& event : undelivered_) {
    if (event.data.ptr == &socket) event.data.ptr = nullptr;
  }
}

}  // namespace spate::gateway
