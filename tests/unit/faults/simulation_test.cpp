#include "faults/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace spate::faults {
namespace {

// Fast seeds that together cover all of kFeatures.
constexpr std::array kSeeds{153, 31, 100, 195, 222, 253, 109};

// Phrases that appear in a run's log only if the run exercised that feature.
constexpr std::array kFeatures{
    "runs alone",
    "as two replicas with the direct driver",
    "with the hpa driver",
    R"("metricType":"Value")",
    R"("type":"cpu")",
    R"("spate.sh/pace":"keda")",
    "the scale-up policy allows",
    "the scale-down policy allows",
    "the stabilization window gives",
    "fallback applies",
    "the HPA scaled",
    "launched Job",
    "outdated by an edit",
    "with the rollout ''",
    "is made invalid",
    "its clock jumps",
    "drill: a rise under strain",
    "drill: a rise beside hung writes",
    "drill: leaders die in turn",
    "drill: a restore",
    "drill: a freeze",
    "drill: a cap",
    "drill: a target is recreated",
    "drill: a late write",
    "drill: an object is added to old workers",
    "drill: a ScaledJob is edited",
    "drill: a floor and a ceiling",
    "to start items within",
    "drill: a takeover in the middle of a backlog",
};

TEST(Faults, NoRuleIsBrokenInSeedsThatHaveEveryFeature) {
  constexpr size_t kLinesShown = 25;
  std::string stories;
  for (const int seed : kSeeds) {
    auto [failure, story] = simulate(seed);
    stories += join(story, "");
    story.erase(story.begin(), story.end() - static_cast<ptrdiff_t>(std::min(story.size(), kLinesShown)));
    EXPECT_TRUE(failure.empty()) << join(story, "") << "Seed " << seed << ": " << failure
                                 << "\nTo replay it: make faults SEEDS=" << seed;
  }
  for (const char* feature : kFeatures) EXPECT_TRUE(stories.contains(feature)) << "No seed has: " << feature;
}

TEST(Faults, NoRuleIsBrokenInSeedsWithARareOrderOfEvents) {
  const std::pair<int, const char*> rows[] = {
      {277, "a leader with a stale watch adds under a cap that was lifted, and a new cap outlives that leader"},
      {536, "a status's reply from before a restore comes after it"},
      {2988, "a write conflicts, and the count is the wanted one all the same"},
      {3627, "a held proposal ends while a write is under way"},
      {4067, "a ScaledJob changes while a delete waits for its turn"},
      {4132, "an object is paused while it is invalid"},
  };
  for (const auto& [seed, what] : rows) EXPECT_EQ(simulate(seed).failure, "") << "Seed " << seed << ": " << what;
}

TEST(Faults, ASeedTellsTheSameStoryEachTime) {
  EXPECT_EQ(simulate(kSeeds.front()).story, simulate(kSeeds.front()).story);
}

}  // namespace
}  // namespace spate::faults
