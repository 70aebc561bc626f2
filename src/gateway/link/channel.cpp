#include "gateway/link/channel.h"

#include <algorithm>

#include "gateway/proxy/socket_options.h"

namespace spate::link {
namespace {

// With these, a peer that has vanished is noticed after about 8 seconds.
constexpr gateway::Keepalive kKeepalive{.idle = 4s, .interval = 1s, .probes = 4};

}  // namespace

Channel::Channel(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {
  gateway::set_keepalive(stream_->fd(), kKeepalive);
  // TCP sends no keepalive probes while a message is unacknowledged, so that case needs a limit of its own.
  gateway::set_user_timeout(stream_->fd(), kKeepalive.idle + kKeepalive.interval * kKeepalive.probes);
}

Task<Result<Message>> Channel::receive(size_t longest) {
  // Skipped messages count towards the limit, so that a stranger cannot keep the reader busy with them.
  for (size_t left = longest, searched = 0;;) {
    const size_t end = buffer_.find('\n', searched);
    if (std::min(end, buffer_.size()) > left) co_return fail(ErrorKind::too_large, "a line is over {} bytes", longest);
    if (end == std::string::npos) {
      searched = buffer_.size();
      const auto received = co_await stream_->receive(buffer_);
      if (!received) co_return stream_->ended() ? fail("the other side closed the link") : fail(received.error());
      continue;
    }
    auto message = decode(std::string_view(buffer_).substr(0, end));
    buffer_.erase(0, end + 1);
    if (!message) co_return fail(ErrorKind::malformed_reply, "{}", message.error().message);
    if (*message) co_return std::move(**message);
    left -= end;
    searched = 0;
  }
}

}  // namespace spate::link
