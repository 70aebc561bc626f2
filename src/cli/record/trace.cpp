#include "cli/record/trace.h"

#include <algorithm>

#include "base/file.h"
#include "base/seconds.h"
#include "base/text.h"
#include "cli/record/prometheus.h"
#include "cli/status/live_provider.h"
#include "engine/telemetry/usage_log.h"

namespace spate {
namespace {

constexpr Duration kLongestTrace = std::chrono::days(90);
constexpr size_t kLargestToken = size_t{64} << 10;

// Like Prometheus, this also takes days and weeks.
Result<Duration> parse_last(const std::string& text) {
  const std::string_view number = std::string_view(text).substr(0, text.size() - 1);
  const double days = text.ends_with('d') ? 1 : text.ends_with('w') ? 7 : 0;
  std::optional<Duration> last = parse_number(text) ? std::nullopt : parse_duration(text);
  if (const auto count = parse_number(number); days > 0 && count > 0 && count < 1000)
    last = from_seconds(*count * days * 86'400);
  if (last >= 1s && last <= kLongestTrace) return *last;
  return fail("--last must be a time such as 30m, 24h or 7d, of at most 90d, got {}", quote(text));
}

std::string name_of(const ObjectMeta& object) { return fmt::format("{} {}/{}", object.kind, object.ns, object.name); }

Result<std::string> finish(const Traffic& traffic, std::string_view subject, Duration covered) {
  if (traffic.items() < 1)
    return fail("no item has arrived for {} in the last {}", printable(subject), describe(covered));
  Traffic titled = traffic;
  titled.title = fmt::format("Traffic of {}", subject);
  return titled.to_csv();
}

void take_workers(JsonView view, Traffic& traffic) {
  const auto seconds = [&](std::string_view field) {
    return view[field].number() ? std::optional(from_seconds(*view[field].number())) : std::nullopt;
  };
  traffic.item_time = seconds("itemSeconds");
  traffic.start_time = seconds("startSeconds");
  traffic.items_at_once = static_cast<int>(view["itemsAtOnce"].integer().value_or(1));
}

Task<Result<std::string>> record_from_memory(const StatusQuery& query, Json row, ObjectMeta object, Duration last) {
  if (last > UsageLog::kKept) co_return fail("spate remembers only 24 h: for a longer --last, give --prometheus URL");
  const auto view = co_await query.provider.ask_process(row, object_path(row) + "/traffic");
  if (!view)
    co_return fail("cannot get the traffic from spate: {}; --prometheus URL needs no spate", view.error().message);
  if ((*view)["queue"].boolean() != true) {
    co_return fail(
        "{} has no running trigger that is a queue, so spate cannot tell its items: give --prometheus URL "
        "and the --counter that counts them",
        printable(name_of(object)));
  }
  Traffic traffic;
  for (const JsonView point : (*view)["points"].items())
    traffic.rows.push_back(
        {from_unix_seconds(0) + point.at(0).integer().value_or(0) * 1ms, point.at(1).number().value_or(0)});
  const WallTime now = parse_rfc3339((*view)["now"].text()).value_or(WallTime());
  const WallTime start = std::max(parse_rfc3339((*view)["since"].text()).value_or(now), now - last);
  // A queue that announces its changes is seldom read while it is quiet, and that time belongs to the trace too.
  if (!traffic.rows.empty() && traffic.rows.back().at < now) traffic.rows.push_back({now});
  // The server has cut at `since` already, and its times are rounded, so cutting there again could lose a first burst.
  if (start == now - last) traffic.cut_before(start);
  take_workers(*view, traffic);
  traffic.note_basis((*view)["basis"].text());
  if ((*view)["hasGap"].boolean() == true)
    traffic.notes.emplace_back("The queue was not read for a while. Items of that time are spread out or missing.");
  co_return finish(traffic, name_of(object), std::chrono::round<std::chrono::seconds>(now - start));
}

}  // namespace

std::vector<Flag> RecordOptions::flags() {
  return {
      {"--last", "How far back the traffic goes, as in 30m or 7d; spate itself remembers 24h", &last},
      {"--prometheus", "Take the traffic from the Prometheus at this URL, not from the running spate", &prometheus},
      {"--counter", R"(With --prometheus: your own counter of arriving items, as in orders_total{queue="a"})",
       &counter},
      {"--token-file", "With --prometheus: a file that holds a bearer token", &token_file},
  };
}

Task<Result<std::string>> record_from_prometheus(ServiceLocator& services, ObjectMeta object, RecordOptions options) {
  CO_TRY(const Duration last, parse_last(options.last));
  const auto url = parse_url(options.prometheus.contains("://") ? options.prometheus : "http://" + options.prometheus);
  if (!url) co_return fail("--prometheus must be a URL such as http://127.0.0.1:9090: it {}", url.error().message);
  const auto token = options.token_file.empty() ? std::string() : read_file(options.token_file, kLargestToken);
  if (!token) co_return fail("--token-file {} cannot be read: {}", quote(options.token_file), token.error().message);
  if (!options.token_file.empty() && trim(*token).empty())
    co_return fail("--token-file {} is empty", quote(options.token_file));
  if (!options.token_file.empty() && !url->user.empty())
    co_return fail("give either --token-file, or a user and password in the URL");
  PrometheusHistory history(services, *url, Secret(std::string(trim(*token))), last);
  if (options.counter.empty()) {
    CO_TRY(const Traffic traffic, co_await history.of_object(object));
    co_return finish(traffic, name_of(object), last);
  }
  CO_TRY(const Traffic traffic, co_await history.of_counter(options.counter));
  co_return finish(traffic, object.name.empty() ? options.counter : name_of(object), last);
}

Task<Result<std::string>> record_trace(const StatusQuery& query, Json row, RecordOptions options) {
  ObjectMeta object{row["kind"].string(), row["namespace"].string(), row["name"].string()};
  if (!options.prometheus.empty())
    co_return co_await record_from_prometheus(query.services, object, std::move(options));
  if (!options.counter.empty() || !options.token_file.empty())
    co_return fail("--counter and --token-file need --prometheus URL");
  CO_TRY(const Duration last, parse_last(options.last));
  co_return co_await record_from_memory(query, std::move(row), std::move(object), last);
}

}  // namespace spate
