#include "sources/rabbitmq/amqp_frames.h"

#include <amqp.h>
#include <amqp_framing.h>

#include <array>
#include <span>

#include "base/encoding.h"
#include "base/non_copyable.h"
#include "base/text.h"

namespace spate::amqp {
namespace {

// The smallest frame limit that every RabbitMQ accepts. It also bounds how deep librabbitmq recurses into tables.
constexpr size_t kLargestFrame = 8192;
constexpr size_t kHeaderSize = 7;
constexpr size_t kMethodIdSize = 4;
// A content header begins with a class and a weight, of 2 bytes each, and the body's size, of 8.
constexpr size_t kPropertiesOffset = 12;

// The memory that librabbitmq decodes into.
struct Pool : NonCopyable {
  Pool() { init_amqp_pool(&memory, 512); }
  ~Pool() { empty_amqp_pool(&memory); }

  amqp_pool_t memory{};
};

std::unexpected<Error> malformed() { return fail(ErrorKind::malformed_reply, "the broker sent a malformed frame"); }

amqp_bytes_t bytes_of(std::string_view text) { return {text.size(), const_cast<char*>(text.data())}; }
std::string text_of(amqp_bytes_t bytes) { return {static_cast<const char*>(bytes.bytes), bytes.len}; }

std::string big_endian(size_t number, size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

uint64_t number_in(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

std::string framed(uint8_t type, uint16_t channel, const std::string& payload) {
  return big_endian(type, 1) + big_endian(channel, 2) + big_endian(payload.size(), 4) + payload +
         big_endian(AMQP_FRAME_END, 1);
}

template <class Fields>
Result<std::string> encode(uint16_t channel, amqp_method_number_t method, Fields fields) {
  std::array<char, kLargestFrame - kHeaderSize - kMethodIdSize - 1> room;
  const int size = amqp_encode_method(method, &fields, {room.size(), room.data()});
  if (size < 0) return fail("the user name and password are too long");
  return framed(AMQP_FRAME_METHOD, channel, big_endian(method, kMethodIdSize) + std::string(room.data(), size));
}

template <class Fields>
const Fields& as(const void* fields) {
  return *static_cast<const Fields*>(fields);
}

template <class Fields>
Frame closing(Method method, const Fields& fields) {
  return {.method = method, .text = text_of(fields.reply_text), .reply_code = fields.reply_code};
}

Frame interpret(amqp_method_number_t method, const void* fields) {
  switch (method) {
    case AMQP_CONNECTION_START_METHOD:
      return {.method = Method::start, .text = text_of(as<amqp_connection_start_t>(fields).mechanisms)};
    case AMQP_CONNECTION_TUNE_METHOD:
      return {.method = Method::tune,
              .most_channels = as<amqp_connection_tune_t>(fields).channel_max,
              .heartbeat_seconds = as<amqp_connection_tune_t>(fields).heartbeat};
    case AMQP_CONNECTION_OPEN_OK_METHOD: return {.method = Method::opened};
    case AMQP_CONNECTION_CLOSE_METHOD: return closing(Method::closed, as<amqp_connection_close_t>(fields));
    case AMQP_CHANNEL_OPEN_OK_METHOD: return {.method = Method::channel_opened};
    case AMQP_CHANNEL_CLOSE_METHOD: return closing(Method::channel_closed, as<amqp_channel_close_t>(fields));
    case AMQP_QUEUE_DECLARE_OK_METHOD:
      return {.method = Method::declared,
              .queue = {as<amqp_queue_declare_ok_t>(fields).message_count,
                        as<amqp_queue_declare_ok_t>(fields).consumer_count}};
    case AMQP_EXCHANGE_DECLARE_OK_METHOD: return {.method = Method::declared};
    case AMQP_BASIC_CONSUME_OK_METHOD: return {.method = Method::consuming};
    default: return {};
  }
}

Result<Frame> decode_method(std::string_view payload) {
  if (payload.size() < kMethodIdSize) return malformed();
  const amqp_method_number_t method = number_in(payload.substr(0, kMethodIdSize));
  Pool pool;
  void* fields = nullptr;
  if (amqp_decode_method(method, &pool.memory, bytes_of(payload.substr(kMethodIdSize)), &fields) != AMQP_STATUS_OK) {
    return malformed();
  }
  return interpret(method, fields);
}

Result<Frame> decode_header(std::string_view payload) {
  if (payload.size() < kPropertiesOffset) return malformed();
  Pool pool;
  void* fields = nullptr;
  if (amqp_decode_properties(AMQP_BASIC_CLASS, &pool.memory, bytes_of(payload.substr(kPropertiesOffset)), &fields) !=
      AMQP_STATUS_OK) {
    return malformed();
  }
  Frame frame{.method = Method::header, .body_size = number_in(payload.substr(4, 8))};
  const auto& properties = as<amqp_basic_properties_t>(fields);
  if ((properties._flags & AMQP_BASIC_HEADERS_FLAG) == 0) return frame;
  for (const auto& [name, value] : std::span(properties.headers.entries, properties.headers.num_entries)) {
    if (value.kind == AMQP_FIELD_KIND_UTF8) frame.headers[text_of(name)] = text_of(value.value.bytes);
  }
  return frame;
}

Result<Frame> decode(uint64_t type, std::string_view payload) {
  switch (type) {
    case AMQP_FRAME_METHOD: return decode_method(payload);
    case AMQP_FRAME_HEADER: return decode_header(payload);
    case AMQP_FRAME_BODY: return Frame{.method = Method::body, .text = std::string(payload)};
    default: return Frame();
  }
}

std::string short_string(std::string_view text) { return big_endian(text.size(), 1).append(text); }

amqp_table_entry_t text_entry(std::string_view name, std::string_view text) {
  return {bytes_of(name), {.kind = AMQP_FIELD_KIND_UTF8, .value = {.bytes = bytes_of(text)}}};
}

}  // namespace

std::string Endpoint::fingerprint() const {
  return spate::fingerprint({address.text(), tls ? tls->fingerprint() : "", vhost, user, password.reveal(),
                             by_certificate ? "external" : ""});
}

Error error_of(const Frame& frame) {
  Error error{printable(frame.text, 400)};
  if (frame.reply_code == AMQP_ACCESS_REFUSED) error.kind = ErrorKind::denied;
  if (frame.reply_code == AMQP_NOT_FOUND) error.kind = ErrorKind::not_found;
  return error;
}

Result<std::optional<Frame>> take_frame(std::string& buffer) {
  const std::string_view bytes = buffer;
  if (bytes.size() < kHeaderSize) return std::nullopt;
  const uint64_t type = number_in(bytes.substr(0, 1));
  if (type != AMQP_FRAME_METHOD && type != AMQP_FRAME_HEADER && type != AMQP_FRAME_BODY &&
      type != AMQP_FRAME_HEARTBEAT) {
    return fail("the server does not speak AMQP 0-9-1; check the port, and whether it needs amqps://");
  }
  const size_t size = number_in(bytes.substr(3, 4));
  if (size > kLargestFrame)
    return fail(ErrorKind::too_large, "the broker sent a frame of more than {} bytes", kLargestFrame);
  if (bytes.size() <= kHeaderSize + size) return std::nullopt;
  if (number_in(bytes.substr(kHeaderSize + size, 1)) != AMQP_FRAME_END) return malformed();
  TRY(Frame frame, decode(type, bytes.substr(kHeaderSize, size)));
  frame.channel = number_in(bytes.substr(1, 2));
  buffer.erase(0, kHeaderSize + size + 1);
  return frame;
}

Result<std::optional<Message>> MessageAssembler::add(Frame frame) {
  if (frame.method == Method::header) {
    if (missing_ > 0) return malformed();
    if (frame.body_size > kLargestBody)
      return fail(ErrorKind::too_large, "a message has more than {} MiB", kLargestBody >> 20);
    message_.headers = std::move(frame.headers);
    missing_ = frame.body_size;
  } else {
    if (missing_ == 0 || frame.text.size() > missing_) return malformed();
    message_.body += frame.text;
    missing_ -= frame.text.size();
  }
  if (missing_ > 0) return std::nullopt;
  return std::exchange(message_, {});
}

Result<std::string> encode_login(const Endpoint& endpoint) {
  // Without this capability, a broker closes the connection on a wrong password and does not say why.
  amqp_table_entry_t capability{bytes_of("authentication_failure_close"),
                                {.kind = AMQP_FIELD_KIND_BOOLEAN, .value = {.boolean = 1}}};
  std::array properties{text_entry("product", "spate"), text_entry("connection_name", "spate"),
                        amqp_table_entry_t{bytes_of("capabilities"),
                                           {.kind = AMQP_FIELD_KIND_TABLE, .value = {.table = {1, &capability}}}}};
  const std::string response = endpoint.by_certificate ? "" : '\0' + endpoint.user + '\0' + endpoint.password.reveal();
  return encode(0, AMQP_CONNECTION_START_OK_METHOD,
                amqp_connection_start_ok_t{.client_properties = {properties.size(), properties.data()},
                                           .mechanism = bytes_of(endpoint.by_certificate ? "EXTERNAL" : "PLAIN"),
                                           .response = bytes_of(response),
                                           .locale = bytes_of("en_US")});
}

std::string encode_tuning(uint16_t most_channels, uint16_t heartbeat_seconds) {
  return *encode(0, AMQP_CONNECTION_TUNE_OK_METHOD,
                 amqp_connection_tune_ok_t{most_channels, kLargestFrame, heartbeat_seconds});
}

std::string encode_open(const std::string& vhost) {
  return *encode(0, AMQP_CONNECTION_OPEN_METHOD, amqp_connection_open_t{.virtual_host = bytes_of(vhost)});
}

std::string encode_channel_open(uint16_t channel) {
  return *encode(channel, AMQP_CHANNEL_OPEN_METHOD, amqp_channel_open_t{});
}

std::string encode_channel_close_ok(uint16_t channel) {
  return *encode(channel, AMQP_CHANNEL_CLOSE_OK_METHOD, amqp_channel_close_ok_t{});
}

std::string encode_passive_declare(uint16_t channel, const Entity& entity) {
  const amqp_bytes_t name = bytes_of(entity.name);
  if (!entity.is_exchange)
    return *encode(channel, AMQP_QUEUE_DECLARE_METHOD, amqp_queue_declare_t{.queue = name, .passive = 1});
  return *encode(channel, AMQP_EXCHANGE_DECLARE_METHOD,
                 amqp_exchange_declare_t{.exchange = name, .type = bytes_of("direct"), .passive = 1});
}

std::string encode_private_declare(uint16_t channel, const std::string& queue) {
  return *encode(channel, AMQP_QUEUE_DECLARE_METHOD,
                 amqp_queue_declare_t{.queue = bytes_of(queue), .exclusive = 1, .auto_delete = 1});
}

std::string encode_consume(uint16_t channel, const std::string& queue) {
  return *encode(channel, AMQP_BASIC_CONSUME_METHOD, amqp_basic_consume_t{.queue = bytes_of(queue), .no_ack = 1});
}

std::string encode_publish(uint16_t channel, const std::string& exchange, const std::string& json,
                           Duration expiration) {
  constexpr int kFlags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_CONTENT_ENCODING_FLAG | AMQP_BASIC_EXPIRATION_FLAG;
  const std::string header = big_endian(AMQP_BASIC_CLASS, 2) + big_endian(0, 2) + big_endian(json.size(), 8) +
                             big_endian(kFlags, 2) + short_string("application/json") + short_string("utf-8") +
                             short_string(std::to_string(expiration / 1ms));
  return *encode(channel, AMQP_BASIC_PUBLISH_METHOD, amqp_basic_publish_t{.exchange = bytes_of(exchange)}) +
         framed(AMQP_FRAME_HEADER, channel, header) + framed(AMQP_FRAME_BODY, channel, json);
}

std::string encode_heartbeat() { return framed(AMQP_FRAME_HEARTBEAT, 0, ""); }

}  // namespace spate::amqp
