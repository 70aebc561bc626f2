// The `new-relic` trigger, which scales on the number in the first row of a NRQL query.

#include <set>

#include "base/text.h"
#include "sources/http/graphql.h"
#include "sources/http/json.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/transport.h"
#include "sources/no_data/history.h"
#include "sources/no_data/nrql.h"

namespace spate::sources {
namespace {

constexpr std::string_view kQuery =
    "query($account: Int!, $nrql: Nrql!) { actor { account(id: $account) { nrql(query: $nrql) { results } } } }";

// Collects a row's numbers, including nested ones such as the result of percentile(). It skips the times that NRQL adds
// to a row.
void gather_numbers(JsonView row, std::set<double>& numbers) {
  for (const auto& [name, value] : row.members()) {
    if (name == "timestamp" || name == "beginTimeSeconds" || name == "endTimeSeconds") continue;
    if (const auto number = value.number()) numbers.insert(*number);
    gather_numbers(value, numbers);
  }
}

Result<std::optional<double>> number_in(JsonView row) {
  std::set<double> numbers;
  gather_numbers(row, numbers);
  if (numbers.size() > 1) return fail("the query's first row has several numbers; select only one");
  return numbers.empty() ? std::nullopt : std::optional(*numbers.begin());
}

// The newest of a TIMESERIES query's rows that has a number.
std::optional<DataPoint> newest_in(JsonView rows) {
  std::optional<DataPoint> newest;
  WallTime last_row;
  for (const JsonView row : rows.items()) {
    const auto at = from_unix_seconds(row["endTimeSeconds"].number());
    const auto value = number_in(row).value_or(std::nullopt);
    if (at) last_row = std::max(last_row, *at);
    if (at && value && (!newest || *at > newest->at)) newest = {*at, *value};
  }
  // The query has just given no number, so a 0 for the latest minute only fills an empty row, and proves nothing.
  return newest && newest->at == last_row && newest->value == 0 ? std::nullopt : newest;
}

class NewRelic final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(account_, "account", "The account's id.").from({kAuth, kMetadata}).required().above(0).tenant_may_set();
    params.add(key_, "queryKey", "A New Relic user API key.").from({kAuth, kMetadata}).required();
    params.add(region_, "region", "The account's region.")
        .from({kAuth, kMetadata})
        .one_of({"US", "EU", "JP"})
        .or_default("US")
        .tenant_may_set();
    params.add(nrql_, "nrql", "NRQL whose first row has one number.").required().tenant_may_set();
    params.add(threshold_, "threshold", "Value per replica.").required(!params.in_formula()).above(0);
    params.add(activation_, "activationThreshold", "Active above this value.").or_default("0");
    params
        .add(no_data_fails_, "noDataError",
             "If true, a result without a number is a failure. If false, it reads as 0. If unset, it is a failure only "
             "[for an hour after load](no-data.md).")
        .tenant_may_set();
    // This is not read from metadata, or anyone who may use a shared key could have the key sent to their own server.
    params.add(url_, "nerdGraphURL", "URL of the API, in place of the region's.").from({kAuth});
    declare_query_timeout(params, timeout_);
  }

  void check(Params& params) override {
    check_http_url(params, "nerdGraphURL", url_);
    check_headers(params, "queryKey", {{"api-key", key_.reveal()}});
  }

  std::string describe() const override {
    return fmt::format("{} account {} query {}", shown_url(api_url()), account_, quote(nrql_));
  }

 private:
  std::string api_url() const {
    if (!url_.empty()) return url_;
    return fmt::format("https://api.{}newrelic.com/graphql", region_ == "US" ? "" : to_lower(region_) + ".");
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    NoDataRules rules{
        .parameter = "noDataError", .ignoring_value = false, .activation = activation_, .per_replica = threshold_};
    if (no_data_fails_ || nrql_is_empty_when_idle(nrql_)) rules.ignore = !no_data_fails_.value_or(false);
    no_data_.start(context, describe(), rules);
    TRY(Url url, parse_http_url(api_url()));
    HttpCall call{.request = {.url = std::move(url),
                              .headers = {{"api-key", key_.reveal()}},
                              .timeout = query_timeout(context.services, timeout_)},
                  .quota = "new-relic"};
    meter(call, std::to_string(account_), kCostlyCallsPerMinute);
    return with_query(std::move(call), nrql_);
  }

  HttpCall with_query(HttpCall call, const std::string& nrql) const {
    post_graphql(call, kQuery, Json::object({{"account", account_}, {"nrql", nrql}}));
    return call;
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const HttpResponse reply, co_await requests().fetch(prepared()));
    CO_TRY(const Json data, graphql_data(reply));
    CO_TRY(const auto rows, pick_list(data["actor"]["account"]["nrql"], "results"));
    CO_TRY(const std::optional<double> number, number_in(rows.empty() ? JsonView() : rows.front()));
    if (number) co_return reading_of(no_data_.measured(*number));
    CO_TRY(const double value,
           co_await no_data_.missing("the query gives no number", std::bind_front(&NewRelic::newest_point, this)));
    co_return reading_of(value);
  }

  // A query that cannot be a TIMESERIES gets a reply with an error and no rows, and so has no history.
  Task<NewestPoint> newest_point(WallTime since) const {
    CO_TRY(const Json reply, co_await fetch_history(requests(), with_query(prepared(), nrql_history(nrql_, since))));
    co_return newest_in(reply["data"]["actor"]["account"]["nrql"]["results"]);
  }

  Reading reading_of(double value) const {
    return no_data_.mark_if_history_unknown(simple_reading("new-relic", value, threshold_, activation_));
  }

  int64_t account_ = 0;
  Secret key_;
  std::string region_;
  std::string nrql_;
  double threshold_ = 0;
  double activation_ = 0;
  std::optional<bool> no_data_fails_;
  std::string url_;
  std::optional<Duration> timeout_;
  NoDataGuard no_data_;
};

}  // namespace

void new_relic(SourceCatalog& catalog) {
  catalog.push_back({.name = "new-relic",
                     .summary = "The number in the first row of a NRQL query.\n\n"
                                "Unlike KEDA: a number that [vanishes under load](no-data.md) is a failure for up to "
                                "an hour; a row with different numbers is a failure rather than any one of them, "
                                "and its times do not count as numbers; the nested result of `percentile()` is found.",
                     .interval = 30s,
                     .tested_on = "a stand-in that checks the request",
                     .make = [] { return std::make_unique<NewRelic>(); }});
}

}  // namespace spate::sources
