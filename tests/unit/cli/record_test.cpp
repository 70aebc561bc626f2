#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <tuple>

#include "cli/record/counter_series.h"
#include "simulate/load.h"

namespace spate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr WallTime kStart = simulate::Load::kDefaultStart;

std::map<WallTime, double> samples(std::initializer_list<std::pair<int, double>> values) {
  std::map<WallTime, double> by_time;
  for (const auto& [seconds, value] : values) by_time[kStart + seconds * 1s] = value;
  return by_time;
}

std::vector<double> items_of(const std::vector<Traffic::Row>& rows) {
  std::vector<double> items;
  items.reserve(rows.size());
  for (const Traffic::Row& row : rows) items.push_back(std::round(row.items * 1000) / 1000);
  return items;
}

TEST(CounterSeries, CountsRisesAcrossRestartsAndNotTheFirstValue) {
  const Series series{{{{"pod", "a"}}, samples({{0, 500}, {10, 530}, {20, 4}, {30, 4}})}};
  EXPECT_THAT(items_of(rises_of(series)), ElementsAre(30, 4, 0, 0));
}

TEST(CounterSeries, AddsUpSeriesThatAreScrapedAtDifferentTimes) {
  const Series series{{{{"pod", "a"}}, samples({{0, 0}, {10, 10}})}, {{{"pod", "b"}}, samples({{5, 0}, {15, 100}})}};
  EXPECT_THAT(items_of(rises_of(series)), ElementsAre(5, 55, 50, 0));
}

TEST(CounterSeries, ThousandsOfSlowSeriesKeepTheirItemsInTheTrace) {
  Series series;
  for (int pod = 0; pod < 5000; ++pod) {
    const WallTime first = kStart + pod * 1ms;
    series[{{"pod", std::to_string(pod)}}] = {{first, 0}, {first + 10s, pod < 4 ? 1 : 0}, {first + 20s, 0}};
  }
  const Traffic traffic{.rows = rises_of(series)};
  EXPECT_EQ(simulate::parse_trace(traffic.to_csv()).value().items(), 4);
  EXPECT_EQ(traffic.rows[traffic.rows.size() - 2].items, 0);
}

TEST(CounterSeries, TellsAHandoverFromTwoScrapesOfOneLeader) {
  Series series{{{{"job", "x"}, {"pod", "a"}}, samples({{0, 0}, {10, 1}, {20, 2}, {90, 2}, {100, 3}})},
                {{{"job", "x"}, {"pod", "b"}}, samples({{15, 0}, {25, 1}, {35, 2}, {45, 3}, {55, 4}})}};
  EXPECT_THAT(labels_of_overlap(series), ElementsAre());
  EXPECT_EQ(longest_gap(series), 35s);
  series[{{"job", "y"}, {"pod", "b"}}] = samples({{18, 0}, {28, 1}, {38, 2}, {48, 3}, {58, 4}});
  EXPECT_THAT(labels_of_overlap(series), ElementsAre("job"));
}

TEST(CounterSeries, LeavesOutSamplesThatAreNoCounts) {
  Series series;
  const auto reply = Json::parse(R"({"data":{"resultType":"matrix","result":[
      {"metric":{"a":"b"},"values":[[1800000000,"1"],[1800000001,"NaN"],[1800000002,"-4"],[1800000003.5,"3"]]},
      {"metric":{"a":"c"},"values":[[1800000000,"+Inf"]]}]}})");
  ASSERT_TRUE(add_series(reply.value(), series));
  EXPECT_EQ(series.size(), 1U);
  EXPECT_THAT(items_of(rises_of(series)), ElementsAre(2, 0));
  EXPECT_FALSE(add_series(Json::object(), series));
}

TEST(Traffic, IsCutInProportion) {
  Traffic traffic{.rows = {{kStart, 7}, {kStart + 10s, 100}, {kStart + 20s, 1}, {kStart + 30s}}};
  traffic.cut_before(kStart + 14s);
  EXPECT_THAT(items_of(traffic.rows), ElementsAre(60, 1, 0));
  EXPECT_EQ(traffic.rows.front().at, kStart + 14s);
}

TEST(Traffic, ANameStaysInsideItsComment) {
  const Traffic traffic{.title = "a,=1+1;\"b\n5,5", .rows = {{kStart, 7}, {kStart + 1s}}};
  EXPECT_THAT(traffic.to_csv(), HasSubstr("# a =1+1  b\\"));
  EXPECT_EQ(simulate::parse_trace(traffic.to_csv()).value().items(), 7);
}

TEST(Traffic, SimulateReadsBackWhatIsRecorded) {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    std::mt19937 random(seed);
    Traffic traffic{.title = "Traffic", .item_time = 412ms, .start_time = 5200ms, .items_at_once = 4};
    traffic.note_basis("Estimate");
    WallTime at = kStart;
    for (unsigned row = 0; row <= random() % 40; ++row) {
      traffic.rows.push_back({at, row > 0 && random() % 2 == 0 ? 0 : 1 + static_cast<double>(random() % 100'000) / 8});
      at += std::array<Duration, 5>{0ms, 300us, 100ms, 7s, 3h}.at(random() % 5);
    }
    traffic.rows.push_back({at});
    const auto load = simulate::parse_trace(traffic.to_csv());
    ASSERT_TRUE(load) << load.error().message << "\n" << traffic.to_csv();
    EXPECT_NEAR(load->items(), traffic.items(), 0.51) << traffic.to_csv();
    EXPECT_NEAR(to_seconds(load->length()), to_seconds(at - kStart), 0.002) << traffic.to_csv();
    EXPECT_EQ(load->start, kStart);
    EXPECT_EQ(std::tuple(load->recorded.item_time, load->recorded.start_time, load->recorded.concurrency,
                         load->recorded.notes),
              std::tuple(traffic.item_time, traffic.start_time, std::optional(4), traffic.notes));
  }
}

}  // namespace
}  // namespace spate
