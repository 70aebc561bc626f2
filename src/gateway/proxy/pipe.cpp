#include "gateway/proxy/pipe.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace spate::gateway {
namespace {

constexpr int kReadsPerTurn = 4;

}  // namespace

std::string_view Pipe::read() {
  // All pipes run on one thread, and share this.
  static std::array<char, 64 << 10> buffer;
  if (!from_.readable || source_ended_) return {};
  const ssize_t count = recv(from_.fd(), buffer.data(), buffer.size(), 0);
  if (count > 0) {
    // Knowing that nothing is left saves the read that would only get EAGAIN.
    if (count < std::ssize(buffer) && !from_.needs_full_drain) from_.readable = false;
    return {buffer.data(), static_cast<size_t>(count)};
  }
  from_.readable = false;
  if (count == 0) source_ended_ = true;
  if (count < 0 && errno != EAGAIN) from_.failed = true;
  return {};
}

size_t Pipe::write(std::string_view bytes) {
  if (!to_.writable || to_.failed) return 0;
  const ssize_t count = send(to_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < std::ssize(bytes)) to_.writable = false;
  // What the destination sent before it failed may still be there to read.
  if (count < 0 && errno != EAGAIN) to_.failed = to_.readable = true;
  return count < 0 ? 0 : static_cast<size_t>(count);
}

bool Pipe::pump(const Observer& observer) {
  bool moved = false;
  if (is_blocked()) {
    const size_t taken = write(kept_);
    kept_.erase(0, taken);
    moved = taken > 0;
    if (is_blocked()) return moved;
    kept_.shrink_to_fit();
  }
  for (int reads = 0; from_.readable && !source_ended_ && !is_blocked(); ++reads) {
    if (reads == kReadsPerTurn) {
      from_.come_back();
      break;
    }
    const std::string_view bytes = read();
    if (bytes.empty()) break;
    moved = true;
    if (observer) observer(bytes);
    kept_ = bytes.substr(write(bytes));
  }
  // After a reset a read can look like a clean end, which must not be passed on as one.
  if (source_ended_ && !finished_ && !from_.failed) {
    shutdown(to_.fd(), SHUT_WR);
    finished_ = true;
  }
  return moved;
}

std::string_view Pipe::read_ahead() {
  const std::string_view bytes = read();
  kept_ += bytes;
  return bytes;
}

void Pipe::discard() {
  kept_.clear();
  kept_.shrink_to_fit();
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    if (read().empty()) return;
  }
  from_.come_back();
}

}  // namespace spate::gateway
