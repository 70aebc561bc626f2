#include "simulate/load.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace spate::simulate {
namespace {

using testing::HasSubstr;

TEST(Trace, ReadsEveryFormAlike) {
  const std::vector<Batch> want{{0s, 1200, 60s}, {60s, 0, 60s}, {120s, 2.5, 60s}};
  for (const std::string_view text : {
           "0,1200\n60,0\n120,2.5",
           "\ufeffseconds,items\r\n0,1200\r\n\r\n60,0\r\n,\r\n120,2.5\r\n",
           "sep=;\nOrders, by minute;\n2027 export;\n\ntime;items;\n0;1 200;\n60;0;\n120;2,5;\nTotal;1202,5\n",
           "Exported,2027-01-04\n\"time\",\"items\"\r\"0\",\"1,200\"\r\"60\",\"0\"\r\"120\",\"2.5\"\r",
           "# a comment\nitems\tminute\n1200\t0\n0\t1\n2.5\t2\n",
           "time,items\n120,2.5\n60,0\n0,1000\n0,200\n",
           ",time,queue,count\n0,23:59,q,1200\n1,24:00,q,0\n2,24:01:00,q,2.5\n",
           "11:59 AM,1200\n12:00 PM,0\n12:01 PM,2.5\n",
           "2027-01-04T23:59:00Z,1200\n2027-01-05 01:00:00+01:00,0\n2027/1/5 0:01,2.5\n",
           "Date;Time;Orders\n04.01.2027;23:59;1.200,0\n05.01.2027;00:00;0\n05.01.2027;00:01;2,5\n",
           "1800000000000,1.2E+03\n1800000060000,0\n1800000120000,2.5\n",
           "time,items/hour\n0,72000\n60,0\n120,150\n",
       }) {
    const auto load = parse_trace(text);
    ASSERT_TRUE(load) << text << load.error().message;
    EXPECT_EQ(load->batches, want) << text;
  }
}

TEST(Trace, OneColumnListsItemsAndDatesSetTheClock) {
  const Load load = parse_trace("at\n2027-03-01 08:00:01.5\n2027-03-01 08:00:00\n2027-03-01 08:00:00\n").value();
  EXPECT_THAT(load.arrivals(1), testing::ElementsAre(0s, 0s, 1500ms));
  EXPECT_EQ(format_rfc3339(load.start), "2027-03-01T08:00:00Z");
  EXPECT_EQ(parse_trace("t,a,b\n0,1,2\n9,3,4", {.column = "B", .at_once = true})->batches,
            (std::vector<Batch>{{0s, 2}, {9s, 4}}));
}

TEST(Trace, NamesTheLineAndTheCause) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"", "1: there is no row of values"},
      {"time,items\r\n0,5\r\n\r\n60,lots\r\n", "4: \"lots\" is not a number"},
      {"O,5\n60,5\n", "1: \"O\" is not a time"},
      {"0,5\nsoon,5\n9,5", "2: \"soon\" is not a time"},
      {"0,5\n60,\n", "2: the number of items is missing"},
      {"t,n\n0,5\n#DIV/0!,5\n", "3: \"#DIV/0!\" is not a time"},
      {"46391.375,5\n46391.5,5\n", "1: the time may be a spreadsheet's date"},
      {"0,-5\n", "1: the number of items is negative"},
      {"time,items\n0,5\n60,1,200\n", "3: the row has 3 cells"},
      {"0;5\n60;1.200\n", "2: \"1.200\" may be thousands or decimals"},
      {"01/02/2027 09:00,5\n", "1: the order of day and month"},
      {"23:58,5\n23:59,5\n00:00,5\n", "3: the time goes back"},
      {"0,5\n09:00,5\n", "2: the time is written in another form than on line 1"},
      {"time,a,b\n0,1,2\n", "1: there are 3 columns"},
      {"0,1e300\n", "the limit is 10000000"},
      {"0,1\n1e30,1\n", "2: the time is more than a year after"},
      {{"0\0,\0", 4}, "1: this is a workbook or UTF-16"},
  };
  for (const auto& [text, message] : rows) {
    const auto load = parse_trace(text);
    ASSERT_FALSE(load) << text;
    EXPECT_THAT(load.error().message, HasSubstr(std::string(message)));
  }
}

TEST(Trace, AnyTextGivesOrderedArrivalsOrALine) {
  constexpr std::string_view kParts[] = {"0", "12", "7",  ",",    ",", ";",    "\n", "\n", "\"",
                                         ".", ":",  "e3", "time", "-", "rate", " ",  "/",  "2027-01-04"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto parts = random() % 14; parts > 0; --parts) text += kParts[random() % std::size(kParts)];
    const auto load = parse_trace(text);
    if (!load) {
      EXPECT_THAT(load.error().message, testing::ContainsRegex("^[0-9]+: ")) << text;
    } else if (load->items() < 1000) {
      EXPECT_TRUE(std::ranges::is_sorted(load->arrivals(1))) << text;
      EXPECT_EQ(load->arrivals(1).size(), load->items()) << text;
    }
  }
}

TEST(Load, ASpreadKeepsTheMeanAndTheArrivals) {
  for (const double spread : {0.0, 0.3, 1.0}) {
    const Load load{.batches = {{0s, 20'000, 1h}}, .item_time = 2s, .item_spread = spread};
    const auto items = load.draw(1);
    double sum = 0;
    double squares = 0;
    for (const Item& item : items) {
      sum += to_seconds(item.takes);
      squares += std::pow(to_seconds(item.takes) - 2, 2);
    }
    EXPECT_NEAR(sum / 20'000, 2, 0.05 * spread) << spread;
    EXPECT_NEAR(std::sqrt(squares / 20'000) / 2, spread, 0.08 * spread) << spread;
    EXPECT_TRUE(std::ranges::equal(items, load.arrivals(1), {}, &Item::arrives)) << spread;
    EXPECT_EQ(items, load.draw(1)) << spread;
    EXPECT_EQ(items.front().takes == load.draw(2).front().takes, spread == 0);
  }
}

TEST(Load, ASlowdownLengthensTheItemsThatArriveAfterIt) {
  const auto items = find_pattern("slowdown").value().draw(1);
  ASSERT_EQ(items.size(), 1800);
  for (const Item& item : items) ASSERT_EQ(item.takes, item.arrives < 5min ? 1s : 6s);
}

}  // namespace
}  // namespace spate::simulate
