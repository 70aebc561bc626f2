#include <gtest/gtest.h>

#include <string>

#include "spec/objects/annotations.h"
#include "spec/yaml/yaml.h"

namespace spate {
namespace {

TEST(WaitAnnotations, AreDurationsWithAUnitAndWithinARange) {
  const struct {
    const char* text;
    Duration target_wait;  // Zero if the text is refused, like `item_time`.
    Duration item_time;
  } rows[] = {
      {"30s", 30s, 30s},
      {" 1m30s ", 90s, 90s},
      {"1.5s", 1500ms, 1500ms},
      {"100ms", 100ms, 100ms},
      {"24h", 24h, 24h},
      {"5ms", 0s, 5ms},
      {"25h", 0s, 0s},
      {"0s", 0s, 0s},
      {"0", 0s, 0s},
      {"30", 0s, 0s},
      {"-5s", 0s, 0s},
      {"soon", 0s, 0s},
      {"", 0s, 0s},
      {"99999999999999h", 0s, 0s},
  };
  for (const auto& row : rows) {
    Problems problems;
    const Annotations parsed = parse_annotations(
        Json::object({{"spate.sh/target-wait", row.text}, {"spate.sh/item-time", row.text}}), problems);
    EXPECT_EQ(parsed.target_wait, row.target_wait) << row.text;
    EXPECT_EQ(parsed.item_time, row.item_time) << row.text;
    EXPECT_EQ(problems.error_text().contains("target-wait"), row.target_wait == 0s) << row.text;
    EXPECT_EQ(problems.error_text().contains("item-time"), row.item_time == 0s) << row.text;
  }
}

TEST(WaitAnnotations, GetAWarningWhereTheyHaveNoEffect) {
  const struct {
    const char* annotations;
    bool applies;
    std::string warned_of;
  } rows[] = {
      {"{}", false, ""},
      {"{spate.sh/target-wait: 30s, spate.sh/item-time: 2s, spate.sh/pace: fast}", true, ""},
      {"{spate.sh/target-wait: 30s, spate.sh/pace: keda}", false, "metadata.annotations.spate.sh/target-wait"},
      {"{spate.sh/item-time: 2s}", false, "metadata.annotations.spate.sh/item-time"},
      {"{spate.sh/targetWait: 30s}", false, "metadata.annotations.spate.sh/targetWait"},
  };
  for (const auto& row : rows) {
    Problems problems;
    EXPECT_EQ(parse_annotations(parse_yaml(row.annotations).value(), problems).has_wait_target(), row.applies)
        << row.annotations;
    EXPECT_FALSE(problems.has_errors()) << row.annotations;
    std::string fields;
    for (const Problem& problem : problems.all()) fields += problem.field;
    EXPECT_EQ(fields, row.warned_of) << row.annotations;
  }
}

}  // namespace
}  // namespace spate
