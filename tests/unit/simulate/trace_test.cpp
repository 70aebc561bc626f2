#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <tuple>

#include "simulate/load.h"

namespace spate::simulate {
namespace {

using testing::ElementsAre;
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
           "metric,time,items\njobs_total,0,1200\njobs_total,60,0\njobs_total,120,2.5\n",
           "11:59 AM,1200\n12:00 PM,0\n12:01 PM,2.5\n",
           "2027-01-04T23:59:00Z,1200\n2027-01-05 01:00:00+01:00,0\n2027/1/5 0:01,2.5\n",
           "Date;Time;Orders\n04.01.2027;23:59;1.200,0\n05.01.2027;00:00;0\n05.01.2027;00:01;2,5\n",
           "1800000000000,1.2E+03\n1800000060000,0\n1800000120000,2.5\n",
           "time,items/hour\n0,72000\n60,0\n120,150\n",
           "time,rpm\n0,1200\n60,0\n120,2.5\n",
           "time,orders\n[min],[per hour]\n0,72000\n1,0\n2,150\n",
           "minute,rpm\n-,-\n0,1200\n1,0\n2,2.5\n",
           "minute,rpm\nMonday\n0,1200\n1,0\n2,2.5\n",
           "Orders\n0,1200\n60,0\n120,2.5\n",
           "minute of day,Orders,wait\n540,1200,3\n541,0,4\n542,2.5,5\n",
           "duration_ms,timestamp,items,errors\n9,0,1200,1\n8,60,0,1\n7,120,2.5,1\n",
           "date,items\n202701042359,1200\n202701050000,0\n202701050001,2.5\n",
           "day,time,items\n20270104,23:59,1200\n20270105,00:00,0\n20270105,00:01,2.5\n",
           "1/12/2027 11:59 PM,1200\n1/13/2027 0:00,0\n1/13/2027 0:01,2.5\n",
           "12-01-2027 23:59;1.200\n13-01-2027 0:00;0\n13-01-2027 0:01;2,5\n",
           "1800000000000000000,1200\n1800000060000000000,0\n1800000120000000000,2.5\n",
       }) {
    const auto load = parse_trace(text);
    ASSERT_TRUE(load) << text << load.error().message;
    EXPECT_EQ(load->batches, want) << text;
  }
}

TEST(Trace, OneColumnListsItemsAndDatesSetTheClock) {
  const Load load = parse_trace("at\n2027-03-01 08:00:01.5\n2027-03-01 08:00:00\n2027-03-01 08:00:00\n").value();
  EXPECT_THAT(load.arrivals(1), ElementsAre(0s, 0s, 1500ms));
  EXPECT_EQ(format_rfc3339(load.start), "2027-03-01T08:00:00Z");
  EXPECT_EQ(parse_trace("t,a,b\n0,1,2\n9,3,4", {.column = "B", .at_once = true})->batches,
            (std::vector<Batch>{{0s, 2}, {9s, 4}}));
}

TEST(Trace, NamesTheLineAndTheCause) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"", "1: there is no row of values"},
      {"time,items\r\n0,5\r\n\r\n60,lots\r\n", "4: in \"items\", \"lots\" is not a number"},
      {"O,5\n60,5\n", "1: in column 1, \"O\" is not a time"},
      {"0,5\nsoon,5\n9,5", "2: in column 1, \"soon\" is not a time"},
      {"0,5\n60,\n", "2: in column 2, the number of items is missing"},
      {"t,n\n0,5\n#DIV/0!,5\n", "3: in \"t\", \"#DIV/0!\" is not a time"},
      {"0,-5\n", "1: in column 2, the number of items is negative"},
      {"23:58,5\n23:59,5\n00:00,5\n", "3: the time goes back"},
      {"0,5\n09:00,5\n", "2: the time is written in another form than on line 1"},
      {"time,items\n0,0\n60,0\n", "3: no item arrives, as \"items\" adds up to 0"},
      {"time,rpm\n0,5\n", "2: \"rpm\" is read as a rate per minute, which needs rows at two times"},
      {"rpm\n5\n9\n", "1: no column is known to hold the time"},
      {"time,items\n1.8E+12,5\n1.8E+12,5\n", "2: in \"time\", \"1.8E+12\" has lost its last digits"},
      {"time,items\n0,5,a\n", "2: the row has 3 cells, and line 1 has 2; give each column a heading"},
      {"time,items\n2027-02-30,5\n", "\"2027-02-30\" is not a date"},
      {"minute,items\n1800000000,5\n", "2: as Unix time in minutes, \"minute\" is out of range"},
      {"time,items\n08:00,0\n08:03,12\n08:03,0\n09:00,0\n", "4: the time is that of line 3"},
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

TEST(Trace, ReadsTheRateThatAHeadingNames) {
  const std::pair<std::string_view, double> rows[] = {
      {"Orders", 1},
      {"item(s)", 1},
      {"items per row", 1},
      {"rate", 600},
      {"RequestsPerSecond", 600},
      {"requests_per_sec", 600},
      {"reqpersec", 600},
      {"req/s", 600},
      {"TPS", 600},
      {"rpm", 10},
      {"rate (min)", 10},
      {"items/min", 10},
      {"per 5 min", 2},
      {"ItemsPer5m", 2},
      {"hits/10s", 60},
      {"hourly orders", 1 / 6.0},
      {"sum(rate(size_total{path=/a}[1h]))", 600},
      {"increase(jobs_total[5m])", 2},
  };
  for (const auto& [heading, items] : rows) {
    const auto load = parse_trace(fmt::format("time,{}\n0,6\n600,0\n", heading));
    ASSERT_TRUE(load) << heading << load.error().message;
    EXPECT_DOUBLE_EQ(load->batches.front().items, 6 * items) << heading;
  }
}

TEST(Trace, ReadsTheUnitThatAHeadingNames) {
  const std::pair<std::string_view, Duration> rows[] = {
      {"time", 2s},        {"elapsed (s)", 2s}, {"timeMs", 2ms}, {"t_us", 2us},          {"minute", 2min},
      {"hour of day", 2h}, {"Day", 48h},        {"week", 336h},  {"time (weeks)", 336h},
  };
  for (const auto& [heading, length] : rows)
    EXPECT_EQ(parse_trace(fmt::format("{},items\n1,5\n3,0\n", heading)).value().length(), length) << heading;
}

TEST(Trace, AnUncertainFileNamesAFlagThatSettlesIt) {
  const struct {
    std::string_view text;
    std::string_view message;
    TraceOptions options;
    double items;
    Duration length;
  } rows[] = {
      {"time,items\n20270131,5\n20270201,0", "--time-format ymd", {.time_format = "ymd"}, 5, 24h},
      {"20270131,5\n20270201,0", "column 1 may be a date or a number", {.time_format = "s"}, 5, 70s},
      {"slot,items\n1,5\n3,0", "the unit of \"slot\" is unknown", {.time_format = "min"}, 5, 2min},
      {"month,items\n1,5\n3,0", "--time-format", {.time_format = "day"}, 5, 48h},
      {"5 min slot,items\n1,5\n3,0", "--time-format", {.time_format = "h"}, 5, 2h},
      {"46391.375,5\n46391.5,0", "--time-format spreadsheet", {.time_format = "spreadsheet"}, 5, 3h},
      {"01/02/2027,5\n01/03/2027,0", "--time-format dmy", {.time_format = "dmy"}, 5, 28 * 24h},
      {"1/2/27 9:00,5\n1/3/27 9:00,0", "--time-format dmy, mdy", {.time_format = "mdy"}, 5, 24h},
      {"created,done\n09:00,09:10\n09:01,09:30", "--time-column", {.values = "rows", .time_column = "done"}, 2, 20min},
      {"time,requests,errors\n0,5,1\n9,0,0",
       "\"requests\" or \"errors\"; name one with --column",
       {.column = "3"},
       1,
       9s},
      {"time,duration\n0,250\n9,300", "\"duration\" does not seem to count", {.values = "rows"}, 2, 9s},
      {"time,latency (ms)\n0,250\n9,0", "--values count", {.values = "count"}, 250, 9s},
      {"time,bytes/s\n0,250\n9,300", "--values rows", {.values = "rows"}, 2, 9s},
      {"time,path\n0,/a\n9,/b", "--values rows", {.values = "rows"}, 2, 9s},
      {"time,throughput\n0,5\n120,0", "per-minute", {.values = "per-minute"}, 10, 2min},
      {"time,req/m\n0,5\n120,0", "per-minute", {.values = "per-minute"}, 10, 2min},
      {"time,rate_5m\n0,5\n120,0", "per-second", {.values = "per-second"}, 600, 2min},
      {"time,rate(x[5m]) * 60\n0,5\n120,0", "per-minute", {.values = "per-minute"}, 10, 2min},
      {"time,jobs_total\n0,100\n60,150\n120,20", "--values total", {.values = "total"}, 70, 2min},
      {"time,QueueLength\n0,5\n9,0", "`spate record`", {.values = "count"}, 5, 9s},
      {"time,items\n0,1,200\n60,0", "\"1,200\" in \"items\" is one number", {.decimal = "point"}, 1200, 1min},
      {"time,items\n0,7,200\n60,0", "--decimal comma", {.decimal = "comma"}, 7, 1min},
      {"0,1,200\n60,0", "--decimal", {.decimal = "point"}, 1200, 1min},
      {"0,\"1,200\"\n60,0", "--decimal point", {.decimal = "point"}, 1200, 1min},
      {"0;1.200\n60;0", "\"1.200\" may be thousands or decimals", {.decimal = "comma"}, 1200, 1min},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.text);
    const auto unsettled = parse_trace(row.text);
    ASSERT_FALSE(unsettled);
    EXPECT_THAT(unsettled.error().message, HasSubstr(std::string(row.message)));
    const auto load = parse_trace(row.text, row.options);
    ASSERT_TRUE(load) << load.error().message;
    EXPECT_EQ(load->items(), row.items);
    EXPECT_EQ(load->length(), row.length);
  }
}

TEST(Trace, RefusesAFlagThatTheFileContradicts) {
  const std::tuple<std::string_view, TraceOptions, std::string_view> rows[] = {
      {"time,items\n0,1,20", {.decimal = "point"}, "\"1,20\" is not a number with a decimal point"},
      {"time,items\n0,1", {.time_format = "dmy"}, "--time-format dmy does not fit"},
      {"time,items\n0,1", {.column = "itmes"}, "did you mean \"items\"?"},
      {"time,n,n\n0,1,2", {.column = "n"}, "2 columns are headed \"n\""},
      {"0,1", {.column = "1", .time_column = "1"}, "name the same column"},
      {"time\n0\n1", {.values = "total"}, "--values total needs a column"},
      {"0,1\n0,2\n9,3", {.values = "total"}, "a running total needs one row for each"},
  };
  for (const auto& [text, options, message] : rows) {
    const auto load = parse_trace(text, options);
    ASSERT_FALSE(load) << text;
    EXPECT_THAT(load.error().message, HasSubstr(std::string(message)));
  }
}

TEST(Trace, SaysHowItWasReadAndWhatSpeaksAgainstThat) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"date,rpm\n20270104,1\n20270105,1",
       "Times are read from \"date\" as dates, and items from \"rpm\" as a rate per minute. The rows are 24.0 h apart. "
       "The first is at 2027-01-04 00:00 UTC."},
      {"0,1\n1,2\n2,3\n3,4\n4,5\n5,6", "The numbers in column 2 never fall"},
      {"time,user\n0,17\n3,4\n4,17\n9,5\n11,6", "as in a log"},
      {"0,1\n0,2\n9,3", "Rows with the same time are added up."},
      {"time,Total\n0,5\n1,2\n2,7\n3,1", "\"Total\" as counts"},
      {"# start-time: 09:00\n0,1", "The start-time on line 1 is ignored"},
      {"# item-time: 412\n0,1", "The item-time on line 1 is ignored"},
      {"# concurrency: 0\n0,1", "The concurrency on line 1 is ignored"},
  };
  for (const auto& [text, sentence] : rows)
    EXPECT_THAT(parse_trace(text).value().reading, testing::Contains(HasSubstr(std::string(sentence))));
}

TEST(Trace, ARecordingSurvivesASpreadsheet) {
  for (const std::string_view text : {
           "# Traffic of ScaledObject default/worker\n# item-time: 412ms\n# start-time: 5.2s\n# concurrency: 4\n"
           "# note: One, two.\n# note: Three.\ntime,items\n2027-01-04T08:00:00.000Z,0\n2027-01-04T08:03:10.400Z,12.5\n"
           "2027-01-04T08:03:10.500Z,0\n2027-01-04T14:00:00.000Z,0\n",
           "\ufeff# Traffic of ScaledObject default/worker;\r\n# item-time: 412ms;\r\n# start-time: 5.2s;\r\n"
           "# concurrency: 4;\r\n\"# note: One, two.\";\r\n# note: Three.;\r\ntime;items\r\n04.01.2027 "
           "08:00:00,000;0\r\n"
           "04.01.2027 08:03:10,400;12,5\r\n04.01.2027 08:03:10,500;0\r\n04.01.2027 14:00:00,000;0\r\n",
           "\"# Traffic of ScaledObject default/worker\",\"\"\n\"# item-time: 412ms\",\n\"# start-time: 5.2s\",\n"
           "\"# concurrency: 4\",\n\"# note: One\",\" two.\"\n\"# note: Three.\",\n\"time\",\"items\"\n"
           "2027-01-04 08:00:00,0\n2027-01-04 08:03:10.4,12.5\n2027-01-04 08:03:10.5,0\n2027-01-04 14:00:00,0\n",
       }) {
    SCOPED_TRACE(text);
    const Load load = parse_trace(text).value();
    EXPECT_THAT(load.batches, ElementsAre(Batch{0s, 0, 190'400ms}, Batch{190'400ms, 12.5, 100ms},
                                          Batch{190'500ms, 0, 6h - 190'500ms}, Batch{6h}));
    EXPECT_EQ(format_rfc3339(load.start, 9), "2027-01-04T08:00:00.000000000Z");
    EXPECT_EQ(load.recorded.item_time, 412ms);
    EXPECT_EQ(load.recorded.start_time, 5200ms);
    EXPECT_EQ(load.recorded.concurrency, 4);
    EXPECT_THAT(load.recorded.notes, ElementsAre("One, two.", "Three."));
    EXPECT_EQ(load.reading.size(), 1);
  }
}

TEST(Trace, EachItemOfARecordingArrivesWithinItsRow) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::string text = "time,items\n";
    std::vector<Batch> want;
    Duration at{};
    for (int row = 0; row <= 40; ++row) {
      const bool last = row == 40;
      const Duration span = last ? 0ms : 100ms + 1ms * static_cast<int>(random() % (row % 2 == 0 ? 50 : 10'000'000));
      want.push_back({at, last || row % 2 == 1 ? 0 : static_cast<double>(random() % 9000) / 1000, span});
      text += fmt::format("{},{:.3f}\n", format_rfc3339(Load::kDefaultStart + 123ms + at, 3), want.back().items);
      at += span;
    }
    const Load load = parse_trace(text).value();
    ASSERT_EQ(load.batches, want) << seed;
    for (const Duration arrival : load.arrivals(seed))
      ASSERT_GT(std::prev(std::ranges::upper_bound(want, arrival, {}, &Batch::at))->items, 0) << seed;
  }
}

TEST(Trace, AnyTextGivesOrderedArrivalsOrALine) {
  constexpr std::string_view kParts[] = {"0",  "12",         "7", ",",   ",",     ";",       "\n",   "\n",
                                         "\"", ".",          ":", "e3",  "time",  "-",       "rate", " ",
                                         "/",  "2027-01-04", "#", "per", "total", "20270104"};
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

}  // namespace
}  // namespace spate::simulate
