// The HTTP client: completes a request's headers, picks a connection pool, and retries on a connection that had died.
#include "net/http/client.h"

#include "base/stall_tolerant_wait.h"
#include "net/http/pool.h"

namespace spate {
namespace {

constexpr Duration kSweepInterval = 30s;
constexpr int kMostAttempts = 3;

Result<> check_and_complete(HttpRequest& request) {
  if (request.url.scheme != "http" && request.url.scheme != "https")
    return fail("the URL must begin with http:// or https://");
  Headers& headers = request.headers;
  // Only the client may set the framing headers, whatever a manifest's custom headers say.
  for (const auto* name :
       {"connection", "content-length", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}) {
    headers.erase(name);
  }
  if (headers["host"].empty()) headers.set("host", request.url.authority());
  if (headers["user-agent"].empty()) headers.set("user-agent", "spate");
  if (headers["authorization"].empty() && !request.url.user.empty()) {
    headers.set("authorization", basic_authorization(request.url.user, request.url.password));
  }
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    headers.set("content-length", std::to_string(request.body.size()));
  }
  return headers.check();
}

std::string pool_key(const Url& url, const HttpRoute* route) {
  return url.scheme + "://" + url.address.text() + (route == nullptr ? "" : route->fingerprint());
}

}  // namespace

HttpClient::HttpClient(ServiceLocator& services)
    : network_(services.get<Network>()), sweeper_(services.loop(), [this] { sweep(); }) {}

Task<Result<HttpResponse>> HttpClient::send(HttpRequest request) {
  CO_TRY_VOID(check_and_complete(request));
  const auto pool = pool_for(request);
  HttpSlot slot = co_await pool->wait_for_slot();
  std::optional<Result<HttpResponse>> reply;
  Signal ended;
  const Running sending(network_.loop(), detail::store(exchange(*pool, std::move(slot), request), reply),
                        [&ended] { ended.notify_all(); });
  co_await stall_tolerant_wait(ended, timeout_of(request));
  if (!reply) co_return fail(ErrorKind::timed_out, "no answer within {}", describe(timeout_of(request)));
  co_return std::move(*reply);
}

Task<Result<std::unique_ptr<HttpExchange>>> HttpClient::open(HttpRequest request) {
  CO_TRY_VOID(check_and_complete(request));
  const auto pool = pool_for(request);
  co_return co_await start(*pool, {}, request);
}

Duration HttpClient::timeout_of(const HttpRequest& request) const {
  return request.timeout > 0s ? *request.timeout : network_.settings().default_timeout;
}

Task<Result<HttpResponse>> HttpClient::exchange(HttpPool& pool, HttpSlot slot, const HttpRequest& request) {
  CO_TRY(const auto reply, co_await start(pool, std::move(slot), request));
  co_return co_await reply->read_all(request.max_body);
}

Task<Result<std::unique_ptr<HttpExchange>>> HttpClient::start(HttpPool& pool, HttpSlot slot,
                                                              const HttpRequest& request) {
  for (int attempt = 1;; ++attempt) {
    CO_TRY(auto reply, co_await pool.make_exchange(std::exchange(slot, {})));
    if (request.memory_tenant) {
      reply->memory_ = &network_.reply_memory();
      reply->memory_tenant_ = *request.memory_tenant;
    }
    if (request.on_send) request.on_send();
    const auto started = co_await reply->start(request);
    if (started) co_return reply;
    if (attempt == kMostAttempts || !reply->worth_retrying(request)) co_return fail(started.error());
  }
}

std::shared_ptr<HttpPool> HttpClient::pool_for(const HttpRequest& request) {
  auto& pool = pools_[pool_key(request.url, request.route.get())];
  if (!pool) pool = std::make_shared<HttpPool>(network_, request.url, request.route ? *request.route : HttpRoute());
  if (!sweeper_.pending()) sweeper_.after(kSweepInterval);
  return pool;
}

void HttpClient::sweep() {
  std::erase_if(pools_, [](const auto& entry) { return !entry.second->sweep() && entry.second.use_count() == 1; });
  if (!pools_.empty()) sweeper_.after(kSweepInterval);
}

}  // namespace spate
