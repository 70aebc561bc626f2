#include "sources/http/requests.h"

#include "base/encoding.h"
#include "base/text.h"
#include "engine/insight/tallies.h"
#include "net/http_client.h"
#include "sources/http/budget.h"
#include "sources/http/redirect.h"
#include "sources/http/status.h"
#include "sources/http/throttling.h"

namespace spate {
namespace {

constexpr int kMostRedirects = 10;
constexpr Duration kSweepInterval = 1min;
constexpr Duration kLongestDelay = 1min;
constexpr size_t kMostKeptBody = 4096;

// The server and who is asking. Any header may name a tenant, so all of them count.
std::string account_of(const HttpCall& call) {
  const HttpRequest& request = call.request;
  return fingerprint({request.url.scheme, request.url.address.text(), request.url.user, request.url.password.reveal(),
                      request.headers.to_wire(), request.route ? request.route->fingerprint() : "",
                      call.signer ? call.signer->identity() : "", call.query_secret.reveal()});
}

// A service that wants signed calls has many customers, and meters each of them.
std::string budget_of(const HttpCall& call) {
  if (call.tenant.empty() || call.signer) return account_of(call);
  const HttpRequest& request = call.request;
  return request.url.address.text() + " " + (request.route ? request.route->dial_ip : "");
}

std::string key_of(const HttpCall& call) {
  const HttpRequest& request = call.request;
  return fingerprint({account_of(call), request.method, request.url.target(), request.body,
                      std::to_string(request.timeout.value_or(0s).count()), std::to_string(request.max_body),
                      call.condense != nullptr ? "condensed" : ""});
}

// A server may quote what it refused, and its words go into conditions and logs.
void hide_credentials(const HttpRequest& sent, const Secret& query_secret, std::string& body) {
  constexpr size_t kShortestHidden = 8;
  Headers headers = sent.headers;
  for (const auto* harmless : {"accept", "content-type", "host"}) headers.erase(harmless);
  if (!sent.url.user.empty()) headers.add("authorization", basic_authorization(sent.url.user, sent.url.password));
  headers.add("password", sent.url.password.reveal());
  headers.add("query", percent_encode(query_secret.reveal()));
  for (const auto& [name, value] : headers) {
    const std::string_view last_word = std::string_view(value).substr(value.rfind(' ') + 1);
    if (last_word.size() >= kShortestHidden) body = replace_all(std::move(body), last_word, "(hidden)");
  }
}

}  // namespace

HttpRequests::HttpRequests(Services& services)
    : loop_(services.loop()),
      tallies_(services.get<Tallies>()),
      client_(services.get<HttpClient>()),
      budget_(services.get<RequestBudget>()),
      kept_(loop_),
      sweeper_(loop_, [this] { forget_the_past(); }) {}

Task<Result<HttpResponse>> HttpRequests::send(HttpCall call) {
  std::string key = key_of(call);
  auto tally = std::move(call.tally);
  auto sending = flights_.join(std::move(key), follow_redirects(std::move(call)));
  return tally ? count(std::move(tally), std::move(sending)) : std::move(sending);
}

Task<Result<HttpResponse>> HttpRequests::count(std::shared_ptr<TriggerTally> tally,
                                               Task<Result<HttpResponse>> sending) {
  const Time began = loop_.now();
  auto reply = co_await std::move(sending);
  const int status = reply ? reply->status : TriggerTally::kNoReply;
  ++tally->replies[status];
  tallies_.request_times[{tally->type, status}].add(loop_.now() - began);
  co_return reply;
}

Task<Result<HttpResponse>> HttpRequests::fetch(HttpCall call) {
  auto reply = co_await send(std::move(call));
  if (reply && !reply->ok()) co_return fail(status_error(*reply));
  co_return reply;
}

Task<Result<HttpResponse>> HttpRequests::follow_redirects(HttpCall call) {
  bool left_origin = false;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    auto reply = co_await send_in_turn(call);
    if (left_origin && (!reply || reply->status == 401 || reply->status == 403)) {
      co_return fail("redirected to {}://{}, where credentials do not follow: {}", call.request.url.scheme,
                     call.request.url.authority(), (reply ? status_error(*reply) : reply.error()).message);
    }
    if (!reply || !is_redirect(*reply)) co_return reply;
    CO_TRY(HttpCall next, redirected(call, *reply));
    left_origin = left_origin || !same_origin(call.request.url, next.request.url);
    call = std::move(next);
  }
  co_return fail("more than {} redirects", kMostRedirects);
}

Task<Result<HttpResponse>> HttpRequests::send_in_turn(const HttpCall& call) {
  const bool rationed = !call.quota.empty();
  // Unless the limit is known to be the account's, each request obeys its own, so that one cannot blind the others.
  const std::string place = rationed ? fingerprint({account_of(call), call.quota}) : key_of(call);
  if (const Pause* pause = pause_at(place); pause == nullptr) {
    co_await budget_.wait_for_turn(budget_of(call), call.tenant);
  } else if (pause->reply.ok()) {
    co_await sleep_until(std::min(pause->until, loop_.now() + kLongestDelay));
  }
  if (const Pause* pause = pause_at(place); pause != nullptr && !pause->reply.ok()) co_return pause->reply;
  auto reply = co_await revalidate(call);
  if (reply) note_pause(place, *reply, rationed);
  co_return reply;
}

Task<Result<HttpResponse>> HttpRequests::revalidate(const HttpCall& call) {
  const std::string key = call.conditional ? key_of(call) : "";
  const auto kept = call.conditional ? kept_.find(key) : nullptr;
  CO_TRY(HttpResponse reply, co_await sign_and_send(call, kept ? std::string(kept->headers["etag"]) : ""));
  if (kept && reply.status == 304) co_return *kept;
  if (!reply.ok()) co_return reply;
  if (call.condense != nullptr) {
    CO_TRY(reply.body, call.condense(reply));
  }
  if (call.conditional) kept_.keep(key, reply);
  co_return reply;
}

Task<Result<HttpResponse>> HttpRequests::sign_and_send(const HttpCall& call, std::string etag) {
  for (bool may_renew = call.signer != nullptr;; may_renew = false) {
    HttpRequest request = call.request;
    if (!etag.empty()) request.headers.set("if-none-match", etag);
    if (call.signer) CO_TRY_VOID(co_await call.signer->sign(request));
    CO_TRY(HttpResponse reply, co_await client_.send(request));
    if (reply.status == 401 && may_renew && call.signer->renew(request)) continue;
    if (!reply.ok()) hide_credentials(request, call.query_secret, reply.body);
    co_return reply;
  }
}

const HttpRequests::Pause* HttpRequests::pause_at(const std::string& place) const {
  const auto found = pauses_.find(place);
  return found != pauses_.end() && found->second.until > loop_.now() ? &found->second : nullptr;
}

void HttpRequests::note_pause(const std::string& place, const HttpResponse& reply, bool rationed) {
  const auto delay = rest_asked_by(reply, rationed, loop_.wall());
  if (!delay) return;
  pauses_[place] = {loop_.now() + *delay, {reply.status, reply.headers, reply.body.substr(0, kMostKeptBody)}};
  if (!sweeper_.pending()) sweeper_.after(kSweepInterval);
}

void HttpRequests::forget_the_past() {
  const Time now = loop_.now();
  std::erase_if(pauses_, [&](const auto& entry) { return entry.second.until < now; });
  if (!pauses_.empty()) sweeper_.after(kSweepInterval);
}

}  // namespace spate
