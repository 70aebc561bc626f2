// Sends requests to the Kubernetes API server, in lanes that keep urgent requests from queueing behind others.

#include "kube/client/api.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

// All of a namespace's requests can hang, as in an admission webhook. The reserve lets other namespaces proceed.
constexpr Semaphore::Limits kLeaseSlots{.shared = 2};
constexpr Semaphore::Limits kScalingSlots{.shared = 64, .reserve = 448, .guaranteed = 4};
constexpr Semaphore::Limits kOrdinarySlots{.shared = 32, .reserve = 224, .guaranteed = 4};
constexpr Semaphore::Limits kBackgroundSlots{.shared = 16, .reserve = 48, .guaranteed = 2};
constexpr int kMostAttempts = 10;
constexpr Duration kListTimeout = 65s;  // For lists. The server gives up after 60 s, and says why.
// The longest that a background request waits for scaling requests.
constexpr Duration kLongestBackgroundWait = 2s;
// Writes to /scale that get no answer for this long are hung, so delaying background requests would not help them.
constexpr Duration kScalingStalledAfter = 500ms;
constexpr Duration kBetweenRestores = 10s;
constexpr Duration kLongestThrottle = 1min;
constexpr size_t kLargestReply = size_t{256} << 20;
// A list with a resourceVersion comes from the server's cache, which ignores `limit`.
constexpr size_t kLargestCachedList = size_t{8} << 20;
constexpr size_t kLargestError = size_t{1} << 20;

bool has_parameter(const ApiRequest& request, std::string_view parameter) {
  return std::ranges::any_of(request.query, [&](const auto& pair) { return pair.first == parameter; });
}

// Empty for a request that is not within one namespace.
std::string namespace_of(const ApiRequest& request) {
  constexpr std::string_view kPrefix = "/namespaces/";
  const size_t found = request.path.find(kPrefix);
  if (found == std::string::npos) return {};
  const size_t begin = found + kPrefix.size();
  return request.path.substr(begin, request.path.find('/', begin) - begin);
}

const char* content_type(const ApiRequest& request) {
  if (request.method != "PATCH") return "application/json";
  return request.body.is_array() ? "application/json-patch+json" : "application/merge-patch+json";
}

std::string accepted_types(const ApiRequest& request) {
  if (!request.metadata_only) return "application/json";
  return fmt::format("application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json",
                     has_parameter(request, "limit") ? "List" : "");
}

// Whether only the leader may send the request. Access reviews and token requests use POST, but store nothing.
bool is_guarded(const ApiRequest& request) {
  const std::string& path = request.path;
  return request.method != "GET" && !request.unguarded && !path.starts_with("/apis/authentication.k8s.io/") &&
         !path.starts_with("/apis/authorization.k8s.io/") &&
         !(path.contains("/serviceaccounts/") && path.ends_with("/token"));
}

// Adds one to `count` while it exists, and signals `ended` when the count returns to zero.
class InFlightGuard : NonCopyable {
 public:
  InFlightGuard(int& count, Signal& ended) : count_(++count), ended_(ended) {}
  ~InFlightGuard() {
    if (--count_ == 0) ended_.notify_all();
  }

 private:
  int& count_;
  Signal& ended_;
};

// The `message` of the Status in a reply, or else the reply's whole body.
std::string message_in(const HttpResponse& response) {
  const Json status = Json::parse(response.body).value_or(Json());
  return std::string(trim(status["message"].text(response.body)));
}

}  // namespace

Error api_error(const HttpResponse& response) {
  const std::string message = message_in(response);
  return {message.empty() ? fmt::format("HTTP {}", response.status) : printable(message, 1500), response.status};
}

Api::Api(ServiceLocator& services, ClusterConfig config)
    : loop_(services.loop()),
      http_(services.get<HttpClient>()),
      transport_(services.find<ApiTransport>()),
      server_(config.server),
      own_namespace_(config.own_namespace),
      credentials_(services.get<EventLoop>(), std::move(config)),
      lanes_{{{Semaphore(kLeaseSlots)},
              {Semaphore(kScalingSlots)},
              {Semaphore(kOrdinarySlots)},
              {Semaphore(kBackgroundSlots)}}} {}

Task<Result<Json>> Api::call(ApiRequest request) {
  const bool scaling = request.lane == Lane::scaling;
  std::optional<InFlightGuard> in_flight;
  if (scaling && scaling_in_flight_ == 0) scaling_answered_at_ = loop_.now();
  if (scaling) in_flight.emplace(scaling_in_flight_, scaling_ended_);
  const auto slot = co_await state_of(request.lane).slots.acquire(namespace_of(request));
  for (int attempt = 1;; ++attempt) {
    const bool decision_is_stale = scaling && loop_.now() < state_of(request.lane).throttled_until;
    co_await wait_for_turn(request.lane);
    if (decision_is_stale) co_return fail(Error{"the API server is throttling requests", kThrottled});
    if (request.still_wanted && !request.still_wanted())
      co_return fail(ErrorKind::withdrawn, "the request was no longer needed, so it was not sent");
    const auto timeout = has_parameter(request, "limit") ? kListTimeout : request.timeout;
    auto reply = co_await (timeout ? with_timeout(*timeout, fetch(request)) : timeout_.run(loop_, fetch(request)));
    if (scaling && reply) scaling_answered_at_ = loop_.now();
    if (!failed_with(reply, ErrorKind::throttled) || attempt == kMostAttempts) co_return reply;
  }
}

Task<Result<std::unique_ptr<HttpExchange>>> Api::open_watch(ApiRequest request) {
  co_await wait_for_turn(request.lane);
  co_return co_await timeout_.run(loop_, open(request));
}

Task<bool> Api::wait_for_writes(Time deadline) {
  while (writes_in_flight_ > 0 && loop_.now() < deadline) co_await writes_ended_.wait(deadline);
  co_return writes_in_flight_ == 0;
}

void Api::note_restore() {
  if (loop_.now() < restore_noted_at_ + kBetweenRestores) return;
  restore_noted_at_ = loop_.now();
  log::warning("the API server's data has gone back in time, so everything is listed again");
  restores_.notify_all();
}

// Waits out any throttling of the lane. A background request first lets scaling requests finish.
Task<> Api::wait_for_turn(Lane lane) {
  const Time limit = loop_.now() + kLongestBackgroundWait;
  const auto waits_until = [&] { return std::min(limit, scaling_answered_at_ + kScalingStalledAfter); };
  while (lane == Lane::background && scaling_in_flight_ > 0 && loop_.now() < waits_until())
    co_await scaling_ended_.wait(waits_until());
  while (loop_.now() < state_of(lane).throttled_until) co_await sleep_until(state_of(lane).throttled_until);
}

Task<Result<Json>> Api::fetch(const ApiRequest& request) {
  CO_TRY(const auto exchange, co_await open(request));
  const size_t largest = has_parameter(request, "resourceVersion") ? kLargestCachedList : kLargestReply;
  CO_TRY(const HttpResponse response, co_await exchange->read_all(largest));
  co_return Json::parse(response.body);
}

// Sends the request and waits for a 2xx status. After a 401 it tries once more, with renewed credentials.
Task<Result<std::unique_ptr<HttpExchange>>> Api::open(const ApiRequest& request) {
  for (bool last_try = false;; last_try = true) {
    CO_TRY(const auto credentials, co_await credentials_.get());
    std::optional<InFlightGuard> in_flight;
    if (is_guarded(request)) {
      if (may_write_ && !may_write_())
        co_return fail(ErrorKind::not_leading, "this replica does not hold the Lease, so it may not write");
      in_flight.emplace(writes_in_flight_, writes_ended_);
    }
    HttpRequest http = to_http(request, *credentials);
    auto exchange = co_await (transport_ != nullptr ? (*transport_)(std::move(http)) : http_.open(std::move(http)));
    if (!exchange) {
      const Error& cause = exchange.error();
      co_return fail(Error{fmt::format("API server {}: {}", server_.address.text(), cause.message), cause.kind});
    }
    if ((*exchange)->status / 100 == 2) {
      if (loop_.now() > state_of(Lane::background).throttled_until + kLongestThrottle)
        throttling_.recovered("the API server no longer throttles");
      co_return exchange;
    }
    CO_TRY(const HttpResponse response, co_await (*exchange)->read_all(kLargestError));
    Error error = api_error(response);
    // An admission webhook chooses its own status. Its 429 refuses one object, and must not pause all the others.
    if (response.status == kThrottled && message_in(response).starts_with("admission webhook"))
      co_return fail(Error{std::move(error.message), kForbidden});
    if (response.status == kThrottled) back_off(request.lane, response.headers);
    if (response.status == kUnauthorized) credentials_.refused(credentials);
    if (response.status != kUnauthorized || last_try) co_return fail(std::move(error));
  }
}

HttpRequest Api::to_http(const ApiRequest& request, const Credentials::Current& credentials) const {
  HttpRequest http{
      .method = request.method, .url = server_, .headers = credentials.headers, .route = credentials.route};
  http.url.append_path(request.path);
  for (const auto& [name, value] : request.query) http.url.add_query(name, value);
  http.headers.set("accept", accepted_types(request));
  // The server derives the default field manager from the user agent.
  http.headers.set("user-agent", kFieldManager);
  if (!request.body.is_null()) {
    http.body = request.body.dump();
    http.headers.set("content-type", content_type(request));
  }
  return http;
}

// Pauses `lane` after a 429, and all lanes of lower priority with it. Lanes of higher priority continue until they get
// a 429 themselves. The lease lane pauses only itself.
void Api::back_off(Lane lane, const Headers& headers) {
  const Duration delay = std::clamp<Duration>(retry_after(headers, loop_.wall()).value_or(1s), 100ms, kLongestThrottle);
  for (auto index = static_cast<size_t>(lane); index < (lane == Lane::lease ? 1 : lanes_.size()); ++index) {
    lanes_.at(index).throttled_until = std::max(lanes_.at(index).throttled_until, loop_.now() + delay);
  }
  throttling_.failed(loop_.now(), "the API server is throttling requests", "HTTP 429");
}

}  // namespace spate
