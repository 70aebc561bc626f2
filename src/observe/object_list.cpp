#include "observe/object_list.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>

#include "base/text.h"
#include "engine/telemetry/decision_recorder.h"
#include "net/address/url.h"
#include "observe/usage_views.h"
#include "observe/views.h"

namespace spate {
namespace {

constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;
// A list yields to the event loop after this many objects, so that a long list does not delay scaling.
constexpr size_t kBatchSize = 100;

// The filters, order and paging in the query string.
struct ListQuery {
  std::vector<std::string> words;
  std::string ns;
  std::string name;
  std::string kind;
  std::string state;
  std::string sort = "name";
  int64_t offset = 0;
  int64_t limit = kDefaultPageSize;

  bool selects(const ObjectMeta& meta) const {
    return (ns.empty() || meta.ns == ns) && (name.empty() || meta.name == name) && (kind.empty() || meta.kind == kind);
  }
  bool selects(State found) const {
    return state.empty() || (state == "trouble" ? is_trouble(found) : state == name_of(found));
  }
  bool has_words_of(const Snapshot& snapshot) const {
    if (words.empty()) return true;
    std::string text = snapshot.meta.ns + "/" + snapshot.meta.name;
    if (snapshot.object != nullptr) text += " " + snapshot.meta.ns + "/" + snapshot.object->target.name;
    for (const TriggerSpec& trigger : snapshot.specs()) text += " " + trigger.type;
    text = to_lower(text);
    return std::ranges::all_of(words, [&](const std::string& word) { return text.contains(word); });
  }
  // Rows with a higher value come first.
  double sort_value(const Snapshot& snapshot, Time now) const {
    const UsageSummary usage = usage_of(snapshot, now);
    if (sort == "replicaHours") return usage.replica_seconds;
    return (sort == "idle" ? usage.idle_seconds : usage.mean_wait).value_or(-1);
  }
};

Result<int64_t> parse_bounded(std::string_view name, std::string_view text, int64_t max) {
  const auto value = parse_integer(text);
  if (value >= 0 && value <= max) return *value;
  return fail("{} must be a whole number from 0 to {}, got {}", name, max, quote(text));
}

Result<ListQuery> parse_list_query(std::string_view text) {
  ListQuery query;
  for (const std::string& pair : split(text, '&')) {
    const std::string name = pair.substr(0, pair.find('='));
    const std::string value =
        percent_decode(replace_all(pair.substr(std::min(name.size() + 1, pair.size())), "+", " "));
    if (name == "q") query.words = split(to_lower(value), ' ');
    if (name == "namespace") query.ns = value;
    if (name == "name") query.name = value;
    if (name == "kind") query.kind = value;
    if (name == "state") query.state = value;
    if (name == "sort" && !value.empty()) query.sort = value;
    if (name == "offset") {
      TRY(query.offset, parse_bounded(name, value, INT32_MAX));
    } else if (name == "limit") {
      TRY(query.limit, parse_bounded(name, value, kMaxPageSize));
    }
  }
  if (!query.state.empty() && query.state != "trouble" && std::ranges::count(state_names(), query.state) == 0)
    return fail("there is no state {}: /api/v1/info lists them", quote(query.state));
  if (query.sort != "name" && query.sort != "replicaHours" && query.sort != "idle" && query.sort != "wait")
    return fail("sort must be name, replicaHours, idle or wait, got {}", quote(query.sort));
  return query;
}

// An object that the filters select. It is held by name, because it may be deleted while the list yields.
struct Match {
  double value = 0;
  std::string kind;
  std::string ns;
  std::string name;
};

struct Selection {
  std::vector<Match> page;
  std::map<State, int64_t> by_state;  // Before the filter by state.
  int64_t total = 0;
};

// Drops all but the first `count` matches, and sorts those.
void keep_highest(std::vector<Match>& matches, int64_t count) {
  const auto end = matches.begin() + std::min<int64_t>(count, std::ssize(matches));
  std::ranges::partial_sort(matches, end, [](const Match& a, const Match& b) {
    return std::tie(b.value, a.ns, a.name, a.kind) < std::tie(a.value, b.ns, b.name, b.kind);
  });
  matches.erase(end, matches.end());
}

Task<Selection> select(const ObjectRegistry& registry, const ListQuery& query) {
  const bool by_name = query.sort == "name";
  const int64_t end = query.offset + query.limit;
  Selection found;
  ObjectMeta cursor;
  for (auto batch = registry.next(cursor, kBatchSize); !batch.empty(); batch = registry.next(cursor, kBatchSize)) {
    for (const DecisionRecorder* recorder : batch) {
      const ObjectMeta& meta = recorder->meta();
      if (!query.selects(meta)) continue;
      const Snapshot snapshot = recorder->snapshot();
      if (!query.has_words_of(snapshot)) continue;
      ++found.by_state[snapshot.state];
      if (!query.selects(snapshot.state)) continue;
      // The registry is in order of name, so only another order has to look at the objects outside the page.
      if (const int64_t index = found.total++; by_name && (index < query.offset || index >= end)) continue;
      found.page.push_back(
          {by_name ? 0 : query.sort_value(snapshot, registry.loop().now()), meta.kind, meta.ns, meta.name});
    }
    if (!by_name && std::ssize(found.page) > 2 * end) keep_highest(found.page, end);
    co_await sleep_for(1us);  // Unlike a yield, this lets sockets be served too.
  }
  if (by_name) co_return found;
  keep_highest(found.page, end);
  found.page.erase(found.page.begin(), found.page.begin() + std::min<int64_t>(query.offset, std::ssize(found.page)));
  co_return found;
}

}  // namespace

Task<Result<std::string>> list_objects(const ObjectRegistry& registry, std::string query) {
  CO_TRY(const ListQuery asked, parse_list_query(query));
  const Selection found = co_await select(registry, asked);
  // Rows are serialized batch by batch, because serializing the whole page at once would block the event loop.
  std::string items;
  for (size_t i = 0; i < found.page.size(); ++i) {
    const Match& match = found.page[i];
    if (const DecisionRecorder* recorder = registry.find({match.kind, match.ns, match.name}))
      items.append(items.empty() ? "" : ",").append(summary_view(recorder->snapshot(), registry.loop()).dump());
    if ((i + 1) % kBatchSize == 0) co_await sleep_for(1us);
  }
  Json states = Json::object();
  for (const auto& [state, count] : found.by_state) states.set(name_of(state), count);
  co_return fmt::format(R"({{"now":"{}","total":{},"offset":{},"states":{},"items":[{}]}})"
                        "\n",
                        format_rfc3339(registry.loop().wall(), 3), found.total, asked.offset, states.dump(), items);
}

}  // namespace spate
