#pragma once

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>

#include "gateway/proxy/socket_options.h"
#include "support/loopback.h"

// Clients and servers for the gateway's tests. None of their calls blocks, so they share a thread with the gateway.
namespace spate::gateway {

inline int bound_socket(const Address& address) {
  SocketAddress local = SocketAddress::from(address).value();
  const int fd = socket(local.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  EXPECT_EQ(bind(fd, local.data(), local.size), 0);
  return fd;
}

// One end of a TCP connection.
class TestPeer : NonCopyable {
 public:
  enum class End { not_yet, clean, reset };

  explicit TestPeer(int fd) : fd_(fd) {}
  // Connects to a port of 127.0.0.1.
  TestPeer(uint16_t port, const std::string& from) : fd_(bound_socket({from, 0})) {
    SocketAddress target = SocketAddress::from({"127.0.0.1", port}).value();
    EXPECT_TRUE(connect(fd_, target.data(), target.size) == 0 || errno == EINPROGRESS);
  }
  ~TestPeer() { close(); }

  // Returns how many bytes the kernel took.
  size_t send(std::string_view bytes) {
    return static_cast<size_t>(std::max<ssize_t>(::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL), 0));
  }
  void half_close() { shutdown(fd_, SHUT_WR); }
  void close() {
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
  }
  void reset() {
    set_reset_on_close(fd_);
    close();
  }

  // All that has come so far.
  const std::string& received() {
    std::array<char, 65536> chunk;
    while (end_ == End::not_yet) {
      const ssize_t count = recv(fd_, chunk.data(), chunk.size(), 0);
      if (count < 0 && errno == EAGAIN) break;
      if (count > 0) received_.append(chunk.data(), count);
      if (count <= 0) end_ = count == 0 ? End::clean : End::reset;
    }
    return received_;
  }
  End end() {
    received();
    return end_;
  }

 private:
  int fd_;
  std::string received_;
  End end_ = End::not_yet;
};

// A port of 127.0.0.1 that refuses connections until `listen` is called. The kernel gives it to no one else meanwhile,
// but the gateway can still listen on it, because both sockets have SO_REUSEADDR.
class TestPort : NonCopyable {
 public:
  TestPort() : fd_(bound_socket({"127.0.0.1", 0})) {}
  ~TestPort() { close(fd_); }

  Address address() const {
    sockaddr_in local{};
    socklen_t size = sizeof local;
    getsockname(fd_, reinterpret_cast<sockaddr*>(&local), &size);
    return {"127.0.0.1", ntohs(local.sin_port)};
  }
  uint16_t number() const { return address().port; }
  void listen(int backlog = SOMAXCONN) { EXPECT_EQ(::listen(fd_, backlog), 0); }

  // Accepts up to `most` more connections, and returns how many it has accepted in all.
  size_t accept(size_t most = SOMAXCONN) {
    for (; most > 0; --most) {
      const int fd = accept4(fd_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd < 0) break;
      peers.emplace_back(fd);
    }
    return peers.size();
  }

  std::deque<TestPeer> peers;

 private:
  int fd_;
};

}  // namespace spate::gateway

// Runs the loop of the `Loopback` named `net` until the condition holds, and fails the test if it never does.
#define AWAIT(...) ASSERT_TRUE(net.run_until([&] { return __VA_ARGS__; })) << #__VA_ARGS__
