#pragma once

#include <string>
#include <string_view>

#include "gateway/proxy/poller.h"

namespace spate::gateway {

// Carries one direction of a connection from one socket to another, and passes on the end of the stream. It keeps bytes
// only while the destination cannot take them, and reads no more until it has, so a slow reader slows the sender.
class Pipe : NonCopyable {
 public:
  using Observer = std::function<void(std::string_view bytes)>;

  Pipe(PolledSocket& from, PolledSocket& to) : from_(from), to_(to) {}

  // Moves what it can, up to a quota that keeps a busy connection from delaying the others. Shows `observer`, if set,
  // each piece that it reads. Returns whether it moved any bytes. An error sets the socket's `failed`.
  bool pump(const Observer& observer = {});
  // Reads once, before there is a destination, and keeps the bytes for it. Returns those bytes.
  std::string_view read_ahead();
  // Throws away what has been received, up to the quota.
  void discard();

  // Whether the source has reached the end of its stream.
  bool source_ended() const { return source_ended_; }
  // Whether the destination has been given everything, including the end of the stream.
  bool finished() const { return finished_; }
  // Whether it has bytes that the destination has not taken.
  bool is_blocked() const { return !kept_.empty(); }
  // The bytes that wait here and in the source's receive buffer.
  int64_t waiting_bytes() const { return std::ssize(kept_) + from_.unread_bytes(); }

 private:
  // The result is valid until the next read of any Pipe.
  std::string_view read();
  // Returns how many of the bytes the destination took.
  size_t write(std::string_view bytes);

  PolledSocket& from_;
  PolledSocket& to_;
  std::string kept_;
  bool source_ended_ = false;
  bool finished_ = false;
};

}  // namespace spate::gateway
