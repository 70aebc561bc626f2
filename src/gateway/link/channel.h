#pragma once

#include "gateway/link/messages.h"
#include "net/socket/stream.h"

namespace spate::link {

// Sends and receives the messages of one link. It turns on TCP's keepalive, so that a peer that has vanished is noticed
// within seconds although a link at rest carries no messages.
class Channel {
 public:
  explicit Channel(std::unique_ptr<Stream> stream);

  void send(const Message& message) { stream_->send(encode(message)); }
  // Fails when the link has ended, or on a line that is malformed or longer than `longest` bytes. Skipped messages
  // count towards that length.
  Task<Result<Message>> receive(size_t longest = size_t{16} << 20);

 private:
  std::unique_ptr<Stream> stream_;
  std::string buffer_;
};

}  // namespace spate::link
