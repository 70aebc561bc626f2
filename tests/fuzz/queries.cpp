// Fuzz targets for the code that analyses users' PromQL, LogQL and NRQL queries, and reads range query results.

#include <algorithm>
#include <tuple>

#include "cli/record/counter_series.h"
#include "fuzz/target.h"
#include "sources/no_data/history.h"
#include "sources/no_data/logql.h"
#include "sources/no_data/nrql.h"
#include "sources/no_data/promql.h"
#include "sources/no_data/tokens.h"

namespace spate::fuzz {
namespace {

void query_text(std::string_view query) {
  std::string joined;
  for (const QueryToken& token : tokenize_query(query)) joined.append(token.space_before).append(token.text);
  require(query.starts_with(joined) && tokenize_query(query.substr(joined.size())).empty(),
          "the tokens hold all of a query but the space and comments at its end");
  require(promql_history(query).query.contains(query), "a history query holds the user's query unchanged");
  const std::string streams = logql_traits(query).all_streams;
  require(streams.empty() || query.contains('{'), "only a query with a selector names streams");
  require(nrql_history(query, WallTime()).ends_with("\nSINCE 0 TIMESERIES 1 minute"), "a history has its own range");
  std::ignore = nrql_is_empty_when_idle(query);
}

void range_result(std::string_view body) {
  const RangeResult result = parse_range_result(Json::parse(body).value_or(Json()));
  require(!result.newest || result.newest->at >= WallTime(), "a point's time is in range");
}

void counter_series(std::string_view body) {
  Series series;
  if (!add_series(Json::parse(body).value_or(Json()), series)) return;
  const Traffic traffic{.rows = rises_of(series)};
  require(std::ranges::all_of(traffic.rows, [](const Traffic::Row& row) { return row.items >= 0; }),
          "no rise is negative");
  require(traffic.rows.empty() || traffic.rows.back().items == 0, "the last row only marks the end");
  require(series.size() > 1 || labels_of_overlap(series).empty(), "one series overlaps with none");
  std::ignore = traffic.to_csv();
}

}  // namespace

std::vector<Target> query_targets() {
  return {
      {"query_text",
       query_text,
       {R"(sum(a{b!="}"} > 0 and on(c) d unless absent(e)) / count by (f) (ALERTS{g='h'}) # i)",
        R"(last_over_time({app="a"} | json | b >= 1 | unwrap c [1m]) > bool 2)",
        "SELECT latest(a) FROM Metric SINCE 5 minutes ago WHERE b IN (SELECT c FROM Log) FACET `d`"}},
      {"counter_series",
       counter_series,
       {R"({"data":{"resultType":"matrix","result":[{"metric":{"a":"b"},"values":[[1800000000.5,"2"],[1800000001,"1"]]}]}})"}},
      {"range_result",
       range_result,
       {R"({"data":{"resultType":"matrix","result":[{"values":[[1800000000.5,"2"],[1800000001,"NaN"]]}]}})"}},
  };
}

}  // namespace spate::fuzz
