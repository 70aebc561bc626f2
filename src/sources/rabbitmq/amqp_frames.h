#pragma once

#include <map>

#include "net/address/url.h"
#include "net/tls/client_context.h"

// Encodes and decodes the few AMQP 0-9-1 frames that are needed to count a queue's messages, and to send a question and
// receive its answers. It uses librabbitmq's codec, but not librabbitmq's sockets, which block.
namespace spate::amqp {

// Where to connect, and as whom. Triggers with equal endpoints share a connection.
struct Endpoint {
  Address address;
  std::optional<TlsSettings> tls;
  std::string vhost;
  std::string user;
  Secret password;
  bool by_certificate = false;  // SASL EXTERNAL.

  std::string fingerprint() const;
};

inline constexpr size_t kLongestName = 255;
inline constexpr std::string_view kGreeting{"AMQP\0\0\x09\x01", 8};

// A queue or an exchange to look up, by a passive declare.
struct Entity {
  std::string name;
  bool is_exchange = false;
};

struct QueueState {
  uint32_t messages = 0;  // Those that are ready.
  uint32_t consumers = 0;
};

// `header` and `body` are the frames that carry a message.
enum class Method {
  other,
  start,
  tune,
  opened,
  closed,
  channel_opened,
  channel_closed,
  declared,
  consuming,
  header,
  body
};

// A frame that the broker sent. Each method fills only its own fields.
struct Frame {
  Method method = Method::other;
  uint16_t channel = 0;
  std::string text;  // The SASL mechanisms on offer, why something was closed, or a part of a message's body.
  uint16_t reply_code = 0;
  uint16_t most_channels = 0;
  uint16_t heartbeat_seconds = 0;
  QueueState queue;
  uint64_t body_size = 0;
  std::map<std::string, std::string> headers;  // Only those whose values are text.
};

// The error that a `closed` or `channel_closed` frame reports.
Error error_of(const Frame& frame);

// Removes the first frame from `buffer`, if all of it is there.
Result<std::optional<Frame>> take_frame(std::string& buffer);

struct Message {
  std::map<std::string, std::string> headers;
  std::string body;
};

// Puts the messages of one channel together from their frames.
class MessageAssembler {
 public:
  static constexpr size_t kLargestBody = 8 << 20;

  // Takes a `header` or `body` frame, and returns the message if that was its last frame.
  Result<std::optional<Message>> add(Frame frame);

 private:
  Message message_;
  size_t missing_ = 0;  // Bytes of the body.
};

Result<std::string> encode_login(const Endpoint& endpoint);
std::string encode_tuning(uint16_t most_channels, uint16_t heartbeat_seconds);
// The names of vhosts, queues and exchanges must be at most kLongestName bytes.
std::string encode_open(const std::string& vhost);
std::string encode_channel_open(uint16_t channel);
std::string encode_channel_close_ok(uint16_t channel);
std::string encode_passive_declare(uint16_t channel, const Entity& entity);
// Declares a queue that belongs to this connection and ends with it.
std::string encode_private_declare(uint16_t channel, const std::string& queue);
// The messages need no acknowledgement.
std::string encode_consume(uint16_t channel, const std::string& queue);
// `json` must fit in one frame of 8 KiB. A queue drops the message once it has waited there for `expiration`.
std::string encode_publish(uint16_t channel, const std::string& exchange, const std::string& json, Duration expiration);
std::string encode_heartbeat();

}  // namespace spate::amqp
