#include "faults/link.h"

#include "base/text.h"
#include "kube/api.h"

namespace spate::faults {
namespace {

// Of a request on its way. spate relies on one that it gave up on taking effect within 10 s or never.
constexpr Duration kLongestDelay = 9s;
constexpr Duration kBetweenBookmarks = 1min;

std::string event_line(std::string_view type, JsonView object) {
  return Json::object({{"type", type}, {"object", object}}).dump() + "\n";
}

}  // namespace

class Link::Reply : public HttpExchange {
 public:
  explicit Reply(HttpResponse response) : body_(std::move(response.body)) {
    status = response.status;
    headers = std::move(response.headers);
  }

  Task<Result<>> start(const HttpRequest&) override { co_return {}; }
  Task<Result<std::string>> next() override { co_return std::exchange(body_, {}); }
  bool worth_retrying(const HttpRequest&) const override { return false; }

 private:
  std::string body_;
};

class Link::Watch final : public Reply {
 public:
  Watch(Link& link, Call call)
      : Reply({}),
        link_(link),
        call_(std::move(call)),
        collection_(link.server_.collection(call_.plural)),
        version_(parse_integer(call_.query["resourceVersion"]).value()),
        expired_(version_ < link.server_.compacted()),
        drops_(link.drops_) {
    if (std::ranges::count(link.watched_, &collection_) == 0) link.watched_.push_back(&collection_);
  }

  Task<Result<std::string>> next() override {
    if (expired_) co_return event_line("ERROR", Json::object({{"code", kGone}, {"message", "too old"}}));
    const Time bookmark_at = link_.world_.now() + kBetweenBookmarks;
    for (;;) {
      if (drops_ != link_.drops_) co_return fail("connection reset");
      const Time held_until = std::max(link_.dark_until, link_.stale_until[call_.plural]);
      if (link_.world_.now() < held_until) {
        co_await collection_.changed.wait(held_until);
      } else if (std::string event = next_event(); !event.empty()) {
        co_return event;
      } else if (link_.world_.now() >= bookmark_at) {
        const Json metadata = Json::object({{"resourceVersion", std::to_string(link_.server_.version())}});
        co_return event_line("BOOKMARK", Json::object({{"metadata", metadata}}));
      } else if (co_await collection_.changed.wait(bookmark_at)) {
        co_await sleep_for(link_.dice_.span(100us, 20ms));
      }
    }
  }

 private:
  std::string next_event() {
    const auto& history = collection_.history;
    for (auto change = std::ranges::upper_bound(history, version_, {}, &Change::version); change != history.end();
         ++change) {
      version_ = change->version;
      if (!call_.selects(*change->after)) continue;
      link_.shown_(*change->after);
      return event_line(change->deleted ? "DELETED" : change->before ? "MODIFIED" : "ADDED", *change->after);
    }
    return {};
  }

  Link& link_;
  Call call_;
  ApiServer::Collection& collection_;
  int64_t version_;
  bool expired_;
  int drops_;
};

Task<Result<std::unique_ptr<HttpExchange>>> Link::open(HttpRequest request) {
  Call call(request, sender_, world_.now());
  const auto flight = std::make_shared<Flight>();
  under_way_.spawn(carry(call, flight));
  while (!flight->reply) co_await flight->ended.wait();
  CO_TRY(HttpResponse response, std::move(*flight->reply));
  if (response.ok() && call.query.contains("watch")) co_return std::make_unique<Watch>(*this, std::move(call));
  if (response.ok() && call.subresource == "scale") shown_(Json::parse(response.body).value());
  if (call.query.contains("limit")) {
    const Json list = Json::parse(response.body).value();
    for (const auto item : list["items"].items()) shown_(item);
  }
  co_return std::make_unique<Reply>(std::move(response));
}

void Link::drop_watches() {
  ++drops_;
  for (auto* collection : watched_) collection->changed.notify_all();
}

Task<> Link::carry(Call call, std::shared_ptr<Flight> flight) {
  co_await sleep_for(dice_.span(200us, strikes(6) ? kLongestDelay : 10ms));
  if (world_.now() < dark_until) co_return;
  auto reply = deliver(call);
  co_await sleep_for(dice_.span(200us, strikes(8) ? 20s : Duration(10ms)));
  if (world_.now() < dark_until) co_return;
  flight->reply = strikes(6) ? fail("connection reset") : std::move(reply);
  flight->ended.notify_all();
}

Result<HttpResponse> Link::deliver(const Call& call) {
  if (world_.now() < down_until) return fail("connection refused");
  if (strikes(8)) return refusal(500, "etcdserver: leader changed");
  if (strikes(12)) {
    HttpResponse throttled = refusal(kThrottled, "too many requests");
    throttled.headers.set("retry-after", std::to_string(dice_.count(1, 8)));
    return throttled;
  }
  if (call.query.contains("watch")) return HttpResponse();
  HttpResponse response = server_.answer(call);
  return strikes(12) ? refusal(500, "etcdserver: request timed out") : response;
}

}  // namespace spate::faults
