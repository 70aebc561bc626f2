// The classes that turn a wait target's measurements into a count.
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "policy/wait/reserve.h"
#include "policy/wait/staffing.h"
#include "policy/wait/throughput_guard.h"

namespace spate {
namespace {

constexpr Time kNow(1h);

TEST(Staffing, AsksForAboutTheWorkOverTheTimeThatIsLeft) {
  const struct {
    const char* name;
    double waiting;
    Duration waited;
    int ready;
    double items_at_once;
    double arrival_rate;
    int replicas;
  } rows[] = {
      {"nothing to do", 0, 0s, 0, 1, 0, 0},
      {"one item", 1, 0s, 0, 1, 0, 1},
      {"a batch, less the start time", 1000, 0s, 0, 1, 0, 100},
      {"a batch on ready replicas", 1000, 0s, 200, 1, 0, 67},
      {"a batch that has waited", 1000, 10s, 0, 1, 0, 190},
      {"a late batch", 1000, 5min, 0, 1, 0, 333},
      {"several items at once", 1000, 0s, 0, 4, 0, 25},
      {"steady arrivals on top of their usual backlog", 1500, 0s, 200, 1, 50, 100},
  };
  for (const auto& row : rows) {
    Cohorts waiting;
    waiting.add(row.waiting, kNow - row.waited);
    const Staffing model{.now = kNow,
                         .waiting = waiting.oldest_first(),
                         .item_time = 2,
                         .items_at_once = row.items_at_once,
                         .ready = row.ready,
                         .start_time = 10};
    const Staffing::Goal goal{
        .wait = 30, .soonest = 15, .arrival_rate = row.arrival_rate, .horizon = 10, .horizon_wait = 30};
    EXPECT_NEAR(model.fewest_replicas(goal, 10'000), row.replicas, row.replicas * 0.15) << row.name;
    EXPECT_EQ(model.fewest_replicas(goal, 1), std::min(row.replicas, 1)) << row.name;
  }
}

TEST(Staffing, CountsTheReplicasThatAreStarting) {
  Cohorts starting;
  starting.add(10, kNow - 8s);
  const Staffing model{.now = kNow, .item_time = 2, .starting = starting.oldest_first(), .start_time = 10};
  EXPECT_EQ(model.starts_within(1, 20), 0);
  EXPECT_EQ(model.starts_within(2.5, 20), 10);
  EXPECT_EQ(model.starts_within(2.5, 4), 4);
  EXPECT_GT(model.starts_within(10, 20), model.starts_within(10, 10));
}

TEST(Staffing, TellsTheLongestWait) {
  Cohorts waiting;
  waiting.add(100, kNow - 5s);
  const Staffing model{.now = kNow, .waiting = waiting.oldest_first(), .in_flight = 10, .item_time = 2, .ready = 10};
  EXPECT_NEAR(model.longest_wait(10).value_or(0), 25, 3);
  EXPECT_NEAR(model.longest_wait(5).value_or(0), 45, 5);
  EXPECT_EQ(model.longest_wait(0), std::nullopt);
}

// A minute with a backlog, or without one if `throughput` is zero.
struct Minute {
  int replicas;
  double throughput;
};

Time replay(ThroughputGuard& guard, const std::vector<Minute>& minutes, Time now = {}) {
  for (const auto& [replicas, throughput] : minutes) {
    for (int reading = 0; reading < 6; ++reading) {
      guard.observe({.seconds = 10, .finished = 10 * throughput, .backlogged = throughput > 0}, replicas, replicas,
                    now += 10s);
    }
  }
  return now;
}

TEST(ThroughputGuard, CapsTheCountOnlyAfterRepeatedStepsBroughtNothing) {
  const struct {
    const char* name;
    std::vector<Minute> minutes;
    bool caps;
  } rows[] = {
      {"in proportion", {{10, 10}, {20, 20}, {40, 40}, {80, 80}}, false},
      {"less than in proportion", {{10, 10}, {20, 16}, {40, 26}, {80, 42}}, false},
      {"level at one count", {{10, 10}, {10, 10}, {10, 10}, {10, 10}}, false},
      {"items became slower once", {{10, 20}, {20, 10}, {40, 20}, {80, 40}}, false},
      {"one step brought nothing", {{10, 10}, {20, 10}}, false},
      {"level at all counts", {{10, 10}, {20, 10}, {40, 10}, {80, 10}}, true},
      {"ever lower", {{10, 40}, {20, 25}, {40, 15}, {80, 10}}, true},
      {"the limit has gone", {{10, 10}, {20, 10}, {40, 10}, {20, 10}, {20, 20}}, false},
      {"the backlog has gone", {{10, 10}, {20, 10}, {40, 10}, {20, 0}}, false},
  };
  for (const auto& row : rows) {
    ThroughputGuard guard;
    const auto ceiling = guard.ceiling(replay(guard, row.minutes));
    EXPECT_EQ(ceiling.has_value(), row.caps) << row.name;
    EXPECT_GE(ceiling.value_or(10), 10) << row.name;
    EXPECT_LE(ceiling.value_or(10), 20) << row.name;
  }
}

TEST(ThroughputGuard, TriesAHigherCountNowAndThen) {
  ThroughputGuard guard;
  Time now = replay(guard, {{10, 10}, {20, 10}, {40, 10}});
  const int cap = guard.ceiling(now).value_or(0);
  now = replay(guard, std::vector<Minute>(30, {cap, 10}), now);
  const int trial = guard.ceiling(now).value_or(0);
  ASSERT_GT(trial, cap);
  ThroughputGuard lifted = guard;
  EXPECT_EQ(lifted.ceiling(replay(lifted, {{trial, 10.0 * trial / cap}}, now)), std::nullopt);
  EXPECT_EQ(guard.ceiling(replay(guard, {{trial, 10}}, now)), cap);
}

TEST(Reserve, KeepsAPeakForLongerIfItemsStartedLate) {
  const Reserve::Timing timing{.target = 10, .start_time = 60, .item_time = 2};
  const struct {
    const char* name;
    double late_share;
    Duration quiet_for;
    int least;
    int most;
  } rows[] = {
      {"at the peak", 0, 0s, 10, 11},        {"within a start time", 0, 40s, 10, 11},
      {"some time after it", 0, 5min, 0, 0}, {"the same, if items were late", 0.5, 5min, 11, 15},
      {"long after it", 0.5, 1h, 0, 0},
  };
  for (const auto& row : rows) {
    Reserve reserve;
    int replicas = 0;
    for (Duration clock = 1s; clock <= 2min + row.quiet_for; clock += clock < 3min ? 1s : 10s) {
      const double items = clock <= 2min ? 5 : 0;
      reserve.observe({.seconds = 1, .arrived = items, .started = items, .started_late = items * row.late_share},
                      timing, Time(clock));
      replicas = reserve.replicas(timing, Time(clock), clock);
    }
    EXPECT_GE(replicas, row.least) << row.name;
    EXPECT_LE(replicas, row.most) << row.name;
  }
}

}  // namespace
}  // namespace spate
