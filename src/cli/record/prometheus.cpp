#include "cli/record/prometheus.h"

#include <algorithm>

#include "base/seconds.h"
#include "base/text.h"
#include "net/http/client.h"

namespace spate {
namespace {

// Samples are fetched in pieces of this length, so that no reply is large.
constexpr Duration kPiece = 6h;
constexpr Duration kTimeout = 1min;
constexpr size_t kLargestReply = size_t{32} << 20;
constexpr size_t kMostSamples = 1'000'000;
constexpr Duration kNotableGap = 10min;
constexpr double kLongestSeconds = 7 * 24 * 3600;
constexpr double kMostItemsAtOnce = 1000;

// A JSON string is also a PromQL string.
std::string selector_for(std::string_view metric, const ObjectMeta& object) {
  return fmt::format("{}{{scaledObject={},type={}}}", metric, Json(object.name).dump(),
                     Json(to_lower(object.kind)).dump());
}

// Unless the scrape has `honor_labels`, it renames the object's namespace, and puts spate's own in its place.
bool is_in_namespace(const Labels& labels, std::string_view ns) {
  auto label = labels.find("exported_namespace");
  if (label == labels.end()) label = labels.find("namespace");
  return label != labels.end() && label->second == ns;
}

std::string range_of(std::string_view selector, Duration length) {
  return fmt::format("{}[{}s]", selector, std::chrono::ceil<std::chrono::seconds>(length).count());
}

}  // namespace

PrometheusHistory::PrometheusHistory(ServiceLocator& services, Url server, Secret token, Duration last)
    : services_(services),
      server_(std::move(server)),
      token_(std::move(token)),
      last_(last),
      end_(services.loop().wall()) {}

Task<Result<Json>> PrometheusHistory::query(std::string expression, WallTime at) {
  HttpRequest request{.url = server_, .timeout = kTimeout, .max_body = kLargestReply};
  request.url.append_path("api/v1/query").add_query("query", expression).add_query("time", format_rfc3339(at, 3));
  if (!token_.empty()) request.headers.set("authorization", fmt::format("Bearer {}", token_.reveal()));
  const auto reply = co_await services_.get<HttpClient>().send(std::move(request));
  if (!reply) co_return fail("cannot read Prometheus at {}: {}", server_.shown(), reply.error().message);
  Json body = Json::parse(reply->body).value_or(Json());
  if (reply->ok() && body["status"].text() == "success") co_return body;
  if (reply->status == 401 || reply->status == 403)
    co_return fail("{} refuses the login (HTTP {}): put a user and password in the URL, or give --token-file",
                   server_.shown(), reply->status);
  if (!body["error"].is_string() && (reply->status >= 500 || reply->status == 429))
    co_return fail("{} cannot answer now (HTTP {}): try again later", server_.shown(), reply->status);
  if (!body["error"].is_string())
    co_return fail("{} is not Prometheus' API (HTTP {}): give the URL without /api/v1", server_.shown(), reply->status);
  const std::string error = redact(redact(body["error"].string(), token_.reveal()), server_.password.reveal());
  const ErrorKind kind = reply->status == 400 ? ErrorKind::invalid : ErrorKind::other;
  co_return fail(kind, "Prometheus refuses {}: {}", quote(expression), printable(error, 500));
}

Task<Result<Series>> PrometheusHistory::samples_of(std::string selector, std::string ns) {
  Series series;
  for (Duration back{}; back < last_; back += kPiece) {
    CO_TRY(const Json reply, co_await query(range_of(selector, std::min(kPiece, last_ - back)), end_ - back));
    CO_TRY_VOID(add_series(reply, series));
    if (!ns.empty()) std::erase_if(series, [&](const auto& entry) { return !is_in_namespace(entry.first, ns); });
    size_t samples = 0;
    for (const auto& [labels, values] : series) samples += values.size();
    if (samples > kMostSamples)
      co_return fail("{} has over {} samples in that time: give a shorter --last, or pick fewer series",
                     quote(selector), kMostSamples);
  }
  co_return series;
}

Result<Traffic> PrometheusHistory::traffic_of(const Series& series, std::string_view selector) const {
  Traffic traffic{.rows = rises_of(series)};
  if (traffic.rows.size() < 2)
    return fail("{} has fewer than two samples of {} in the last {}", server_.shown(), printable(selector),
                describe(last_));
  if (const Duration gap = longest_gap(series); gap > kNotableGap)
    traffic.notes.push_back(
        fmt::format("Prometheus has no samples for {}. Items of that time are spread out or missing.", describe(gap)));
  return traffic;
}

Task<Result<Traffic>> PrometheusHistory::of_counter(std::string selector) {
  auto series = co_await samples_of(selector);
  if (failed_with(series, ErrorKind::invalid))
    co_return fail(R"({}; --counter takes a name and labels, as in orders_total{{queue="a"}})", series.error().message);
  CO_TRY_VOID(series);
  // A counter falls only when its process restarts, and a gauge falls all the time.
  size_t rises = 0;
  size_t falls = 0;
  for (const auto& [labels, samples] : *series) {
    double before = 0;
    for (const auto& [time, value] : samples) {
      rises += value > before ? 1 : 0;
      falls += value < before ? 1 : 0;
      before = value;
    }
  }
  if (falls > 2 && 4 * falls > rises)
    co_return fail("{} falls too often to be a counter: give one that counts the items which have arrived",
                   quote(selector));
  co_return traffic_of(*series, selector);
}

Task<Result<Traffic>> PrometheusHistory::of_object(ObjectMeta object) {
  const std::string selector = selector_for("spate_items_total", object);
  CO_TRY(const Series series, co_await samples_of(selector, object.ns));
  if (series.empty()) {
    co_return fail(
        "{} has no {} for namespace {} in the last {}: it must scrape spate, and the trigger must be a queue; "
        "or give a --counter of your own{}",
        server_.shown(), printable(selector), quote(object.ns), describe(last_),
        object.kind == "ScaledJob" ? "" : ". For a ScaledJob, write scaledjob/NAME");
  }
  // Only the leader exports an object, so these are two scrapes of it, or two clusters.
  if (const auto labels = labels_of_overlap(series); !labels.empty()) {
    co_return fail("several series of {} run at the same time, and differ in {}: pick one with --counter",
                   printable(selector), printable(join(labels, ", ")));
  }
  CO_TRY(Traffic traffic, traffic_of(series, selector));
  CO_TRY_VOID(co_await add_workers(object, traffic));
  co_return traffic;
}

// Takes each figure from the series that had it last, which is the latest leader's.
Task<Result<>> PrometheusHistory::add_workers(const ObjectMeta& object, Traffic& traffic) {
  for (const std::string_view metric :
       {"spate_items_basis", "spate_worker_item_seconds", "spate_worker_items_at_once", "spate_worker_start_seconds"}) {
    CO_TRY(const Series series, co_await samples_of(selector_for(metric, object), object.ns));
    const Series::value_type* latest = nullptr;
    for (const auto& entry : series) {
      if (latest == nullptr || entry.second.rbegin()->first > latest->second.rbegin()->first) latest = &entry;
    }
    if (latest == nullptr) continue;
    const double value = latest->second.rbegin()->second;
    if (const auto basis = latest->first.find("basis"); basis != latest->first.end()) traffic.note_basis(basis->second);
    if (metric == "spate_worker_item_seconds") traffic.item_time = from_seconds(std::min(value, kLongestSeconds));
    if (metric == "spate_worker_start_seconds") traffic.start_time = from_seconds(std::min(value, kLongestSeconds));
    if (metric == "spate_worker_items_at_once")
      traffic.items_at_once = static_cast<int>(std::min(value, kMostItemsAtOnce));
  }
  co_return {};
}

}  // namespace spate
