#include "net/http_client.h"

#include "net/http_pool.h"

namespace spate {
namespace {

constexpr Duration kSweepInterval = 30s;
constexpr int kMostAttempts = 3;

Result<> complete_headers(HttpRequest& request) {
  Headers& headers = request.headers;
  // Framing is the client's own business, whatever a manifest's custom headers say.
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

HttpClient::HttpClient(Services& services)
    : network_(services.get<Network>()), sweeper_(services.loop(), [this] { sweep(); }) {}

Task<Result<HttpResponse>> HttpClient::send(HttpRequest request) {
  const Duration timeout = request.timeout > 0s ? *request.timeout : network_.settings().default_timeout;
  return within(timeout, exchange(std::move(request)));
}

Task<Result<HttpResponse>> HttpClient::exchange(HttpRequest request) {
  const size_t max_body = request.max_body;
  CO_TRY(const auto reply, co_await open(std::move(request)));
  co_return co_await reply->read_all(max_body);
}

Task<Result<std::unique_ptr<HttpExchange>>> HttpClient::open(HttpRequest request) {
  if (request.url.scheme != "http" && request.url.scheme != "https")
    co_return fail("the URL must begin with http:// or https://");
  CO_TRY_VOID(complete_headers(request));
  const auto pool = pool_for(request);
  for (int attempt = 1;; ++attempt) {
    CO_TRY(auto reply, co_await pool->lease());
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
