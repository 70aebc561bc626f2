#include "net/http_pool.h"

#include "net/http1_exchange.h"

namespace spate {
namespace {

constexpr int kUsualConnections = 4;
constexpr int kMostConnections = 256;
// Beyond the usual number, a request gets a new connection if none has come free for this long, as when all are hung.
constexpr Duration kLongestStall = 25ms;
// While they do come free, it waits its turn for this long, so that a bunch of quick requests needs no more.
constexpr Duration kLongestQueueing = 250ms;
constexpr Duration kBetweenDials = 10ms;
// Others may wait for a dial, and a streaming request that began it may have no deadline.
constexpr Duration kLongestDial = 10s;
constexpr Duration kHttp1IdleLife = 70s;
constexpr Duration kSpareIdleLife = 5s;  // Of those beyond the usual number.
constexpr Duration kHttp2IdleLife = 15min;

}  // namespace

HttpPool::HttpPool(Network& network, const Url& url, HttpRoute route)
    : network_(network),
      address_(url.address),
      secure_(url.scheme == "https"),
      route_(std::move(route)),
      may_be_http2_(secure_ || route_.http2_only) {
  // gRPC's clients take HTTPS_PROXY even without TLS.
  const Url destination{.scheme = route_.http2_only ? "https" : url.scheme, .address = address_};
  if (!route_.proxy && !route_.direct) route_.proxy = network.settings().proxy_for(destination);
}

Task<Result<std::unique_ptr<HttpExchange>>> HttpPool::lease() {
  const auto self = shared_from_this();
  const Time began = network_.loop().now();
  auto turn = co_await turn_.acquire();
  for (;;) {
    if (auto exchange = reuse()) co_return exchange;
    if (may_dial_at(began) <= network_.loop().now()) break;
    co_await freed_.wait(may_dial_at(began));
  }
  // If the new connection may serve everyone, the others wait to see.
  if (!may_be_http2_) turn.reset();
  auto busy = count_as_busy();
  dialed_at_ = network_.loop().now();
  CO_TRY(auto stream, co_await within(kLongestDial, dial()));
  may_be_http2_ = route_.http2_only || stream->protocol() == "h2";
  if (!may_be_http2_) co_return lend(std::move(stream), false, std::move(busy));
  multiplexed_.push_back(std::make_shared<Http2Connection>(network_.loop(), std::move(stream), route_.ping_after));
  co_return multiplexed_.back()->make_exchange();
}

std::unique_ptr<HttpExchange> HttpPool::reuse() {
  std::erase_if(multiplexed_, [](const auto& connection) { return !connection->usable(); });
  for (const auto& connection : multiplexed_) {
    // At the limit, nghttp2 queues the request.
    if (connection->has_room() || multiplexed_.size() >= kMostConnections) return connection->make_exchange();
  }
  // The newest first, so that spare ones grow old and are closed.
  while (!idle_.empty()) {
    auto stream = std::move(idle_.back().stream);
    idle_.pop_back();
    if (stream->quiet()) return lend(std::move(stream), true, count_as_busy());
  }
  return nullptr;
}

Time HttpPool::may_dial_at(Time waiting_since) const {
  if (busy_ < kUsualConnections) return kLongAgo;
  if (busy_ >= kMostConnections) return kNever;
  const Time stalled = std::max(waiting_since, freed_at_) + kLongestStall;
  return std::max(std::min(stalled, waiting_since + kLongestQueueing), dialed_at_ + kBetweenDials);
}

Task<Result<std::unique_ptr<Stream>>> HttpPool::dial() {
  const Address destination{route_.dial_ip.empty() ? address_.host : route_.dial_ip, address_.port};
  auto stream = co_await network_.connect(route_.proxy ? route_.proxy->address : destination);
  if (stream && route_.proxy && needs_tunnel()) {
    if (const auto opened = co_await open_tunnel(**stream, *route_.proxy, destination); !opened)
      stream = fail(opened.error());
  }
  if (!stream && route_.proxy) co_return fail("proxy {}: {}", route_.proxy->address.text(), stream.error().message);
  if (stream && secure_) {
    std::vector<std::string> protocols{"h2"};
    if (!route_.http2_only) protocols.emplace_back("http/1.1");
    CO_TRY_VOID(co_await network_.secure(**stream, route_.tls, address_.host, std::move(protocols)));
  }
  co_return stream;
}

std::shared_ptr<void> HttpPool::count_as_busy() {
  ++busy_;
  return {this, [self = shared_from_this()](void*) {
            --self->busy_;
            self->freed_at_ = self->network_.loop().now();
            self->freed_.notify_all();
          }};
}

std::unique_ptr<HttpExchange> HttpPool::lend(std::unique_ptr<Stream> stream, bool reused, std::shared_ptr<void> busy) {
  return make_http1_exchange({.stream = std::move(stream),
                              .reused = reused,
                              .proxy = needs_tunnel() ? std::nullopt : route_.proxy,
                              .give_back = [this, busy = std::move(busy)](std::unique_ptr<Stream> usable) {
                                if (usable && network_.settings().keep_alive) keep(std::move(usable));
                              }});
}

void HttpPool::keep(std::unique_ptr<Stream> stream) {
  const Time now = network_.loop().now();
  idle_.push_back({std::move(stream), now});
  while (idle_.size() > kUsualConnections && idle_.front().since < now - kSpareIdleLife) idle_.erase(idle_.begin());
}

bool HttpPool::sweep() {
  const Time now = network_.loop().now();
  std::erase_if(idle_, [&](const Idle& idle) { return idle.since < now - kHttp1IdleLife || !idle.stream->quiet(); });
  std::erase_if(multiplexed_, [&](const auto& connection) {
    return !connection->usable() || connection->idle_since() < now - kHttp2IdleLife;
  });
  return busy_ > 0 || !idle_.empty() || !multiplexed_.empty();
}

}  // namespace spate
