#include "sources/rabbitmq/amqp_connection.h"

#include <algorithm>

#include "base/text.h"

namespace spate::amqp {
namespace {

constexpr uint16_t kLongestHeartbeat = 60;

// Picks the lower of two limits. In AMQP's connection.tune, 0 means no limit.
uint16_t negotiate(uint16_t theirs, uint16_t ours) { return theirs == 0 ? ours : std::min(theirs, ours); }

}  // namespace

Task<Result<>> Connection::open(Network& network, const Endpoint& endpoint) {
  CO_TRY(stream_, co_await network.connect(endpoint.address, endpoint.tls));
  CO_TRY_VOID(co_await log_in(endpoint));
  CO_TRY(const Frame tune, co_await expect(Method::tune));
  const uint16_t channels = negotiate(tune.most_channels, kMostChannels);
  const uint16_t heartbeat = negotiate(tune.heartbeat_seconds, kLongestHeartbeat);
  stream_->send(encode_tuning(channels, heartbeat) + encode_open(endpoint.vhost));
  CO_TRY_VOID(co_await expect(Method::opened));
  for (uint16_t number = channels; number > 0; --number) free_channels_.push_back(number);
  turns_.emplace(channels);
  listener_ = Running(loop_, listen());
  heartbeats_ = Running(loop_, send_heartbeats(Duration(std::chrono::seconds(heartbeat)) / 2));
  co_return {};
}

Task<Result<>> Connection::log_in(const Endpoint& endpoint) {
  stream_->send(kGreeting);
  CO_TRY(const Frame start, co_await expect(Method::start));
  const std::string mechanism = endpoint.by_certificate ? "EXTERNAL" : "PLAIN";
  if (std::ranges::count(split(start.text, ' '), mechanism) == 0) {
    co_return fail("the broker does not offer SASL {}, only {}", mechanism, printable(start.text));
  }
  CO_TRY(const std::string login, encode_login(endpoint));
  stream_->send(login);
  co_return {};
}

Task<Result<Frame>> Connection::next_frame() {
  for (;;) {
    CO_TRY(auto frame, take_frame(buffer_));
    if (frame && frame->method == Method::closed) co_return fail(error_of(*frame));
    if (frame) co_return std::move(*frame);
    CO_TRY_VOID(co_await stream_->receive(buffer_));
  }
}

Task<Result<Frame>> Connection::expect(Method method) {
  for (;;) {
    auto frame = co_await next_frame();
    if (!frame || frame->method == method) co_return frame;
  }
}

Task<Result<QueueState>> Connection::look_up(Entity entity) {
  const auto encode = [&](uint16_t number) { return encode_passive_declare(number, entity); };
  CO_TRY(const Frame declared, co_await call_on_free_channel(encode, Method::declared));
  co_return declared.queue;
}

Task<Result<>> Connection::publish(std::string exchange, std::vector<std::string> bodies, Duration expiration) {
  const auto encode = [&](uint16_t number) {
    std::string frames;
    for (const auto& body : bodies) frames += encode_publish(number, exchange, body, expiration);
    // Publishing has no reply, but a refusal closes the channel before this request is answered.
    return frames + encode_passive_declare(number, {exchange, /*is_exchange=*/true});
  };
  CO_TRY_VOID(co_await call_on_free_channel(encode, Method::declared));
  co_return {};
}

Task<Result<>> Connection::consume_private_queue(std::string queue, std::function<void(Message)> receiver) {
  receiver_ = std::move(receiver);
  // The consumer keeps its channel, because another request's error would close the channel and end the consumer.
  const uint16_t number = free_channels_.back();
  free_channels_.pop_back();
  CO_TRY_VOID(co_await open_and_call(number, encode_private_declare(number, queue), Method::declared));
  CO_TRY_VOID(co_await call(number, encode_consume(number, queue), Method::consuming));
  co_return {};
}

Task<Result<Frame>> Connection::call_on_free_channel(std::function<std::string(uint16_t)> encode, Method answer) {
  const auto turn = co_await turns_->acquire();
  if (free_channels_.empty()) co_return fail("the broker leaves every channel unanswered");
  const uint16_t number = free_channels_.back();
  free_channels_.pop_back();
  auto reply = co_await open_and_call(number, encode(number), answer);
  free_channels_.push_back(number);
  co_return reply;
}

Task<Result<Frame>> Connection::open_and_call(uint16_t number, std::string request, Method answer) {
  if (!channels_[number].is_open) {
    CO_TRY_VOID(co_await call(number, encode_channel_open(number), Method::channel_opened));
  }
  co_return co_await call(number, std::move(request), answer);
}

Task<Result<Frame>> Connection::call(uint16_t number, std::string request, Method answer) {
  Channel& channel = channels_[number];
  channel.reply.reset();
  if (!close_reason_) stream_->send(request);
  while (!channel.reply && !close_reason_) co_await channel.replied.wait();
  if (!channel.reply) co_return fail(*close_reason_);
  if (channel.reply->method == Method::channel_closed) co_return fail(error_of(*channel.reply));
  if (channel.reply->method != answer) co_return fail(ErrorKind::malformed_reply, "the broker answered out of turn");
  co_return *channel.reply;
}

Result<> Connection::dispatch(Frame frame) {
  const auto found = channels_.find(frame.channel);
  if (found == channels_.end() || frame.method == Method::other) return {};
  if (frame.method == Method::header || frame.method == Method::body) {
    if (!receiver_) return fail(ErrorKind::malformed_reply, "the broker sent a message that was not asked for");
    TRY(auto message, assembler_.add(std::move(frame)));
    if (message) receiver_(std::move(*message));
    return {};
  }
  Channel& channel = found->second;
  channel.is_open = frame.method != Method::channel_closed;
  if (!channel.is_open) stream_->send(encode_channel_close_ok(frame.channel));
  channel.reply = std::move(frame);
  channel.replied.notify_all();
  return {};
}

Task<> Connection::listen() {
  Result<> outcome;
  while (outcome) {
    auto frame = co_await next_frame();
    outcome = frame ? dispatch(std::move(*frame)) : fail(frame.error());
  }
  close_reason_ = outcome.error();
  heartbeats_ = {};
  stream_.reset();
  for (auto& [number, channel] : channels_) channel.replied.notify_all();
}

// Heartbeats keep the broker and any proxies from dropping a connection that is seldom used.
Task<> Connection::send_heartbeats(Duration interval) {
  for (;;) {
    co_await sleep_for(interval);
    stream_->send(encode_heartbeat());
  }
}

}  // namespace spate::amqp
