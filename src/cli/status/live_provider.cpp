#include "cli/status/live_provider.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"
#include "engine/telemetry/run_files.h"
#include "net/http/client.h"

namespace spate {
namespace {

constexpr Duration kRequestTimeout = 10s;
constexpr int kPageSize = 1000;
constexpr size_t kMostObjects = 1'000'000;
constexpr size_t kMostMistakes = 10;

Task<Result<HttpResponse>> get_from(HttpClient& client, Url server, std::string target) {
  const size_t question = std::min(target.find('?'), target.size());
  HttpRequest request{.url = server, .timeout = kRequestTimeout, .max_body = LiveProvider::kLargestReply};
  request.url.append_path(target.substr(0, question));
  request.url.query = target.substr(std::min(question + 1, target.size()));
  auto reply = co_await client.send(std::move(request));
  if (!reply) co_return fail("cannot reach spate at {}: {}", server.shown(), reply.error().message);
  co_return reply;
}

// Tells of the errors in the files of a `spate run`.
void add_mistakes(const std::vector<JsonView>& mistakes, std::vector<std::string>& notices) {
  for (size_t i = 0; i < std::min(mistakes.size(), kMostMistakes); ++i) {
    const JsonView view = mistakes[i];
    const RunFiles::Mistake mistake{view["file"].string(), static_cast<int>(view["line"].integer().value_or(0)),
                                    view["object"].string(), view["cause"].string(), view["fix"].string()};
    notices.push_back("Error in " + mistake.text());
  }
  if (mistakes.size() > kMostMistakes) notices.emplace_back("The files have more errors: the log names each.");
}

}  // namespace

LiveProvider::LiveProvider(ServiceLocator& services, const Url& server)
    : get_([&client = services.get<HttpClient>(), server](std::string target) {
        return get_from(client, server, std::move(target));
      }) {}

Task<Result<Json>> LiveProvider::fetch(std::string target) {
  CO_TRY(const HttpResponse reply, co_await with_timeout(kRequestTimeout + 1s, get_("/api/v1/" + target)));
  Json body = Json::parse(reply.body).value_or(Json());
  if (reply.ok() && body["now"].is_string()) co_return body;
  if (body["error"].is_string()) co_return fail(Error{printable(body["error"].text(), 500), reply.status});
  co_return fail("that is not spate's live API (HTTP {}): give the address of --live-listen, not of --listen",
                 reply.status);
}

Task<Result<Listing>> LiveProvider::list(std::string ns) {
  CO_TRY(const Json info, co_await fetch("info"));
  Listing listing;
  if (info["notice"].is_string()) listing.notices.push_back(info["notice"].string());
  add_mistakes(info["mistakes"].items(), listing.notices);
  while (listing.rows.size() < kMostObjects) {
    CO_TRY(const Json page, co_await fetch(fmt::format("objects?namespace={}&limit={}&offset={}", percent_encode(ns),
                                                       kPageSize, listing.rows.size())));
    const auto items = page["items"].items();
    listing.rows.insert(listing.rows.end(), items.begin(), items.end());
    if (items.empty() || std::ssize(listing.rows) >= page["total"].integer().value_or(0)) break;
  }
  co_return listing;
}

Task<Result<Json>> LiveProvider::detail(Json row) { return fetch(object_path(row)); }

std::string object_path(JsonView row) {
  return fmt::format("objects/{}/{}/{}", percent_encode(row["kind"].text()), percent_encode(row["namespace"].text()),
                     percent_encode(row["name"].text()));
}

}  // namespace spate
