#include <gtest/gtest.h>

#include "policy/recommender/draft.h"
#include "policy/replicas/hpa_cycle.h"
#include "policy/replicas/rate_limit.h"
#include "policy/replicas/surge.h"

namespace spate {
namespace {

TEST(RateLimit, CountsTheChangesWithinEachPolicysPeriod) {
  using enum ScalingRules::Select;
  const struct {
    const char* name;
    ScalingRules::Select select;
    std::vector<RateLimit::Change> changes;
    int lowest, highest;
  } rows[] = {
      {"the larger change", most_change, {}, 10, 30},
      {"the smaller change", least_change, {}, 16, 24},
      {"disabled", disabled, {}, 20, 20},
      {"a scale-out uses up its policy, and the other direction starts from before it",
       least_change,
       {{3, Time(50s)}},
       13,
       21},
      {"a presumed one makes no room in the other direction", least_change, {{3, Time(50s), true}}, 16, 21},
      {"a scale-in", least_change, {{-4, Time(50s)}}, 20, 28},
      {"a change as old as the period", least_change, {{3, Time(40s)}}, 16, 24},
  };
  for (const auto& row : rows) {
    const ScalingRules rules{.select = row.select,
                             .policies = {{RatePolicy::Unit::pods, 4, 60s}, {RatePolicy::Unit::percent, 50, 60s}}};
    RateLimit limit;
    for (const auto& change : row.changes) limit.record(change, {.up = rules, .down = rules});
    EXPECT_EQ(limit.lowest(rules, 20, Time(100s)).replicas, row.lowest) << row.name;
    EXPECT_EQ(limit.highest(rules, 20, Time(100s)).replicas, row.highest) << row.name;
  }
}

TEST(RateLimit, AnUnknownHistoryBlocksOnlyAScaleDownPolicyThatLimits) {
  const RateLimit limit(RateLimit::History{.unknown_until = Time()});
  const ScalingRules rules{.policies = {{RatePolicy::Unit::pods, 4, 60s}}};
  EXPECT_EQ(limit.lowest(rules, 20, Time(59s)).replicas, 20);
  EXPECT_EQ(limit.lowest(rules, 20, Time(59s)).eases_at, Time(60s));
  EXPECT_EQ(limit.lowest(rules, 20, Time(60s)).replicas, 16);
  EXPECT_EQ(limit.highest(rules, 20, Time()).replicas, 24);
  EXPECT_EQ(limit.lowest(ScalingRules::default_down(), 20, Time()).replicas, 0);
}

TEST(Surge, TakesOneStepAndThenTheRestUnlessTheBacklogDrains) {
  const struct {
    const char* name;
    int backlog;
    Duration now, read_at;
    int want;
    Why why;
  } rows[] = {
      {"too soon to tell", 100, 1s, 1s, 6, Why::first_step},
      {"the reading is old", 100, 1500ms, 1s, 6, Why::first_step},
      {"the backlog stays", 100, 1500ms, 1500ms, 100, Why::load},
      {"it drains too slowly", 95, 1500ms, 1500ms, 95, Why::load},
      {"it will be gone soon", 80, 1500ms, 1500ms, 6, Why::draining},
      {"it fits the first step", 5, 1s, 1s, 5, Why::load},
  };
  for (const auto& row : rows) {
    Surge surge;
    ASSERT_EQ(surge.allow(2, 100, 100, Time(), Time()).replicas, 6);
    const auto allowed = surge.allow(2, row.backlog, row.backlog, Time(row.now), Time(row.read_at));
    EXPECT_EQ(allowed.replicas, row.want) << row.name;
    EXPECT_EQ(allowed.why, row.why) << row.name;
  }
}

TEST(HpaCycle, SyncsOnceAPeriodOnFreshReadings) {
  using enum HpaCycle::Step;
  const struct {
    const char* name;
    Duration now, read_at;
    HpaCycle::Step want;
    Duration due;
  } rows[] = {
      {"within the period", 14s, 14s, wait, 15s},
      {"due, with an old reading", 15s, 13s, read_first, 15s},
      {"due", 15s, 14s, sync, 15s},
      {"a slow read", 20s, 15s, sync, 15s},
      {"a whole period was missed", 31s, 15s, read_first, 31s},
  };
  for (const auto& row : rows) {
    HpaCycle cycle(Time(15s));
    EXPECT_EQ(cycle.next_step({.now = Time(row.now)}, {.replicas = 1, .read_at = Time(row.read_at)}), row.want)
        << row.name;
    EXPECT_EQ(cycle.due(), Time(row.due)) << row.name;
  }
}

TEST(HpaCycle, AResultStandsUntilItIsCarriedOutOrOutdated) {
  const struct {
    const char* name;
    int result, current;
    bool complete, stands;
  } rows[] = {
      {"a scale-in", 2, 5, true, true},
      {"a scale-in while a trigger fails", 2, 5, false, false},
      {"a scale-out while a trigger fails", 8, 5, false, true},
      {"the count has changed", 8, 6, true, false},
  };
  for (const auto& row : rows) {
    HpaCycle cycle;
    cycle.synced({}, 5, {.replicas = row.result});
    EXPECT_EQ(cycle.pending(row.current, {.complete = row.complete}) != nullptr, row.stands) << row.name;
    cycle.carried_out();
    EXPECT_EQ(cycle.pending(row.current, {}), nullptr) << row.name;
  }
}

TEST(DecisionDraft, NamesTheRuleThatSetTheCount) {
  const struct {
    int demand, stabilized, busy, want;
    Why why;
  } rows[] = {
      {7, 7, 0, 7, Why::load},   {30, 10, 0, 10, Why::at_maximum}, {0, 2, 0, 2, Why::at_minimum},
      {3, 5, 0, 5, Why::window}, {3, 3, 4, 4, Why::busy},          {3, 3, 9, 5, Why::busy},
  };
  const ScaledObject object{};
  for (const auto& row : rows) {
    const Situation situation{.replicas = 5, .busy = {.min_count = row.busy}};
    DecisionDraft draft{object, situation, {0, 2, 10}, 2, 5, {.replicas = row.demand}};
    draft.choose_stabilized(row.stabilized);
    BusyHold hold;
    draft.spare_busy(hold);
    EXPECT_EQ(draft.decision.replicas, row.want) << draft.decision.reason;
    EXPECT_EQ(draft.decision.why, row.why) << draft.decision.reason;
  }
}

}  // namespace
}  // namespace spate
