#include <gtest/gtest.h>

#include <cmath>

#include "base/encoding.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/time.h"
#include "support/random_text.h"

namespace spate {
namespace {

TEST(Json, WritesNumbersAsPeopleDo) {
  EXPECT_EQ(Json::array({14.5, -0.025, 7.0, 7, 1e300, "\"1E2"}).dump(), R"([14.5,-0.025,7.0,7,1e+300,"\"1E2"])");
  EXPECT_EQ(Json(0.5).dump(), "0.5");
}

TEST(Parsers, Quantities) {
  for (const auto& [text, want] :
       {std::pair("250m", 0.25), {"1.5", 1.5}, {"10Mi", 10485760}, {"1e3", 1000}, {"+2k", 2000}}) {
    EXPECT_EQ(parse_quantity(text), want) << text;
  }
  for (const char* text : {"", "m", "1 Mi", "1MB", "1K", "+-1", "inf", "1e308Ei"})
    EXPECT_FALSE(parse_quantity(text)) << text;
}

TEST(Parsers, Durations) {
  for (const auto& [text, want] : {std::pair("250", 250ms), {"1.5s", 1500ms}, {"1h30m", 90min}, {"0", 0ms}}) {
    EXPECT_EQ(parse_duration(text), want) << text;
  }
  for (const char* text : {"", "s", "-1", "1.5", "5 s", "1d", "1m30", "9999999h"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Parsers, Times) {
  EXPECT_EQ(parse_rfc3339("1970-01-01T01:00:01.5+01:00"), WallTime(1500ms));
  for (const char* text :
       {"", "2024-01-02", "2024-02-30T00:00:00Z", "9999-01-01T00:00:00Z", "infinite-future", "2-03-28T02:30:00Z"}) {
    EXPECT_FALSE(parse_rfc3339(text)) << text;
  }
}

TEST(Parsers, Base64) {
  EXPECT_EQ(from_base64("aGk=\n"), "hi");
  for (const char* text : {"aGk", "a-b=", "<base64>", "aGk=aGk="}) EXPECT_FALSE(from_base64(text)) << text;
}

TEST(Parsers, JsonNestingIsLimited) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(Json::parse(nested(Json::kMaxDepth)));
  EXPECT_FALSE(Json::parse(nested(Json::kMaxDepth + 1)));
}

TEST(ParsersProperty, EachReadsBackWhatWasWritten) {
  RandomText random(5);
  for (int round = 0; round < 1000; ++round) {
    const std::string bytes = random.bytes(200);
    ASSERT_EQ(from_base64(to_base64(bytes)), bytes);
    const WallTime time(std::chrono::milliseconds(random.below(4'000'000'000'000)));
    ASSERT_EQ(parse_rfc3339(format_rfc3339(time, 3)), time);
    const auto count = static_cast<int64_t>(random.below(1'000'000));
    ASSERT_EQ(parse_integer(std::to_string(-count)), -count);
    ASSERT_EQ(parse_duration(fmt::format("{}m{}ms", count / 60'000, count % 60'000)), count * 1ms);
    const double thousandths = static_cast<double>(count) / 1000;
    ASSERT_EQ(parse_quantity(fmt::format("{}m", count)), thousandths);
    ASSERT_EQ(parse_number(format_number(thousandths)), thousandths);
  }
}

TEST(ParsersProperty, AnyTextGivesASoundValueOrNone) {
  RandomText random(6);
  for (int round = 0; round < 3000; ++round) {
    const std::string text = random.from({"0", "9", "99999999", "e", "-", "+", ".", "h", "ms", "Ei", "nan", "inf"}, 5);
    ASSERT_TRUE(std::isfinite(parse_number(text).value_or(0))) << text;
    ASSERT_TRUE(std::isfinite(parse_quantity(text).value_or(0))) << text;
    ASSERT_GE(parse_duration(text).value_or(0s), 0s) << text;
  }
}

TEST(ParsersProperty, AnyBytesBecomeOneShortLineOfUtf8) {
  RandomText random(7);
  for (int round = 0; round < 1000; ++round) {
    const std::string shown = printable(random.bytes(100), 50);
    ASSERT_LE(shown.size(), 62);  // The last escape and the ellipsis may pass the limit.
    ASSERT_EQ(shown.find_first_of("\n\r\x1b"), std::string::npos);
    ASSERT_TRUE(Json::parse(Json(shown).dump())) << shown;
  }
}

}  // namespace
}  // namespace spate
