// `spate status` lists the ScaledObjects and ScaledJobs with their load, size and state, as `kubectl get` would.

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "cli/status/object_names.h"
#include "cli/status/table.h"
#include "cli/text/output.h"

namespace spate::commands {
namespace {

constexpr Duration kLivePollInterval = 1s;
constexpr Duration kStoredPollInterval = 5s;
// --watch sleeps at least this many times as long as its last poll took. However many objects there are, it then keeps
// the controller or the API server busy for only a small share of the time.
constexpr int kSleepFactor = 4;

auto key_of(JsonView row) {
  return std::tuple(row["namespace"].string(), row["kind"].text() == "ScaledJob", row["name"].string(),
                    row["server"].string());
}

using RowKey = decltype(key_of({}));

// Returns the rows that changed since the last poll, for --watch. `known` carries the rows from one poll to the next.
std::vector<Json> changed_rows(const std::vector<Json>& rows, std::map<RowKey, Json>& known) {
  std::vector<Json> changed;
  auto gone = std::exchange(known, {});
  for (const Json& row : rows) {
    // `changedAt` is computed from two clocks, so it jitters between polls, and `usage` grows all the time.
    Json lasting = Json(row).erase("changedAt").erase("usage");
    const auto before = gone.extract(key_of(row));
    if (!before || before.mapped() != lasting) changed.push_back(row);
    known.emplace(key_of(row), std::move(lasting));
  }
  for (auto& [key, row] : gone) changed.push_back(std::move(row.set("state", "Deleted")));
  return changed;
}

class Status final : public Command {
 public:
  Status() : Command("status", "List each ScaledObject and ScaledJob with its load, size and state") {}

  std::vector<Flag> flags() override {
    return concat(options_.flags("wide, json, yaml, name"),
                  {{"-w,--watch", "After the list, print each row that changes", &watch_},
                   {"--sort-by",
                    "Put first the objects with the most replica-hours, idle replica-hours or mean wait",
                    &sort_by_,
                    {"name", "replica-hours", "idle", "wait"}},
                   {"--no-headers", "Leave out the table's first line", &no_headers_},
                   {"NAME", "List only these objects", &names_}});
  }

  int run() override {
    const int code = with_status_query(options_, {"wide", "json", "yaml", "name"},
                                       [this](const StatusQuery& query) { return show(query); });
    // A signal is the usual way to end a watch.
    return watch_ && code == kInterrupted ? 0 : code;
  }

 private:
  bool prints_data() const { return options_.output == "json" || options_.output == "yaml"; }

  Task<Result<>> show(const StatusQuery& query) {
    const Loop& loop = co_await ThisLoop();
    CO_TRY(Listing listing, co_await query.provider.list(query.ns));
    for (const std::string& typed : names_) {
      CO_TRY(const auto rows, co_await rows_named(query, listing.rows, typed));
      for (const Json& row : rows) chosen_.emplace(row["namespace"].text(), row["kind"].text(), row["name"].text());
    }
    filter_and_sort(listing);
    const bool beyond_default =
        std::ranges::any_of(listing.rows, [](const Json& row) { return row["namespace"].text() != "default"; });
    StatusTable table{.with_namespace = options_.all_namespaces || (query.ns.empty() && beyond_default),
                      .wide = options_.output == "wide" || sort_by_ != "name",
                      .with_header = !no_headers_};
    print_new_notices(listing.notices);
    if (listing.rows.empty() && !prints_data())
      print_notice(
          fmt::format("No ScaledObjects or ScaledJobs found{}.", query.ns.empty() ? "" : " in namespace " + query.ns));
    if (watch_) co_return co_await watch(query, table, std::move(listing));
    print_out(prints_data() ? as_data(as_list(listing), options_.output) : text_of(listing.rows, table, loop.wall()));
    co_return {};
  }

  // Keeps polling after errors, so that it survives a controller restart or a cluster outage.
  Task<Result<>> watch(const StatusQuery& query, StatusTable& table, Result<Listing> listing) {
    const Loop& loop = co_await ThisLoop();
    std::map<RowKey, Json> known;
    for (Duration took{};;) {
      print_new_notices(listing ? listing->notices
                                : std::vector{"spate: " + listing.error().message + "; still trying"});
      if (listing && !print_out(text_of(changed_rows(listing->rows, known), table, loop.wall()))) co_return {};
      co_await sleep_for(
          std::max(listing && !listing->live ? kStoredPollInterval : kLivePollInterval, kSleepFactor * took));
      const Time began = loop.now();
      listing = co_await query.provider.list(query.ns);
      took = listing ? loop.now() - began : 0s;
      if (listing) filter_and_sort(*listing);
    }
  }

  // Rows with a higher value come first, and those with none come last.
  double sort_value(JsonView row) const {
    if (sort_by_ == "name") return 0;
    const char* field = sort_by_ == "idle"   ? "idleReplicaHours"
                        : sort_by_ == "wait" ? "meanWaitSeconds"
                                             : "replicaHours";
    return row["usage"][field].number().value_or(-1);
  }

  void filter_and_sort(Listing& listing) const {
    std::multimap<std::pair<double, RowKey>, Json> sorted;
    for (Json& row : std::exchange(listing.rows, {})) {
      if (names_.empty() || chosen_.contains({row["namespace"].string(), row["kind"].string(), row["name"].string()}))
        sorted.emplace(std::pair(-sort_value(row), key_of(row)), std::move(row));
    }
    for (auto& [key, row] : sorted) listing.rows.push_back(std::move(row));
  }

  void print_new_notices(const std::vector<std::string>& notices) {
    if (std::exchange(printed_notices_, notices) != notices) std::ranges::for_each(notices, print_notice);
  }

  static Json as_list(const Listing& listing) {
    Json items = Json::array();
    for (const Json& row : listing.rows) items.push(row);
    return Json::object({{"live", listing.live}, {"notices", Json::strings(listing.notices)}, {"items", items}});
  }

  std::string text_of(const std::vector<Json>& rows, StatusTable& table, WallTime now) const {
    if (options_.output.empty() || options_.output == "wide") return table.print(rows, now);
    std::string text;
    for (const Json& row : rows) {
      if (options_.output == "yaml") text += "---\n";
      text += prints_data()
                  ? as_data(row, options_.output)
                  : shown(fmt::format("{}.keda.sh/{}", to_lower(row["kind"].text()), row["name"].text())) + "\n";
    }
    return text;
  }

  QueryOptions options_;
  std::string sort_by_ = "name";
  bool watch_ = false;
  bool no_headers_ = false;
  std::vector<std::string> names_;
  std::set<std::tuple<std::string, std::string, std::string>> chosen_;
  std::vector<std::string> printed_notices_;
};

}  // namespace

void status(Commands& all) { all.push_back(std::make_unique<Status>()); }

}  // namespace spate::commands
