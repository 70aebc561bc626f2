// How well a wait target sizes a pool of workers. The bounds are loose, so that the policy can be tuned.
#include <gtest/gtest.h>

#include <limits>
#include <string_view>

#include "support/wait_bench.h"

namespace spate {
namespace {

using Tells = WorkerPool::Tells;
using Obstacle = WaitReport::Obstacle;

constexpr std::string_view kWithItemTime = "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}";

TEST(WaitSizing, MeetsTheTargetAtACostNearTheWork) {
  const struct {
    const char* name;
    Tells tells;
    std::string_view annotations;
    double most_cost;
  } rows[] = {
      {"a counter and the items in flight", Tells::counter_and_in_flight, kWait30s, 1.4},
      {"a counter and the unfinished items", Tells::counter_and_unfinished, kWait30s, 1.4},
      {"the items in flight and the user's item time", Tells::in_flight, kWithItemTime, 1.6},
      {"a length and the user's item time", Tells::waiting, kWithItemTime, 1.6},
      // These two can only guess the item time, and mostly keep spare replicas for the whole window.
      {"only the items in flight", Tells::in_flight, kWait30s, 3.5},
      {"only a length", Tells::waiting, kWait30s, 5},
  };
  for (const auto& row : rows) {
    WaitBench bench({.tells = row.tells}, "{}", row.annotations);
    for (const double rate : {3.0, 8.0, 1.0, 0.0}) {
      bench.pool.settings.rate = rate;
      bench.run(2min);
    }
    EXPECT_LE(bench.pool.usual_wait(), 30) << row.name;
    EXPECT_LE(bench.pool.cost(), row.most_cost) << row.name;
    EXPECT_EQ(bench.pool.killed + bench.pool.waiting(), 0) << row.name;
  }
}

TEST(WaitSizing, ALongerTargetNeedsFewerReplicasForABatch) {
  const auto replicas_for = [](std::string_view annotations, double target) {
    WaitBench bench({}, "{}", annotations);
    bench.run(5s);
    bench.pool.add(300);
    const int most = bench.run(2min).high;
    bench.until_drained();
    EXPECT_LE(bench.pool.usual_wait(), target);
    return most;
  };
  EXPECT_GT(replicas_for(kWithItemTime, 30),
            2 * replicas_for("{spate.sh/target-wait: 3m, spate.sh/item-time: 2s}", 180));
}

TEST(WaitSizing, ReportsWhatItHasMeasured) {
  WaitBench bench({.rate = 5, .item_time = 3s, .start_time = 8s}, "{}", kWithItemTime);
  bench.run(2min);
  const WaitReport report = bench.report();
  EXPECT_EQ(report.evidence, WaitReport::Evidence::counters);
  EXPECT_NEAR(to_seconds(report.item_time.value_or(0s)), 3, 0.6);
  EXPECT_NEAR(report.arrival_rate, 5, 1.5);
  EXPECT_NEAR(to_seconds(report.start_time), 8, 1.5);
  EXPECT_NEAR(report.load, 15, 5);
  EXPECT_LE(report.expected_wait.value_or(1h), 30s);
  EXPECT_EQ(report.obstacle, Obstacle::none);
}

TEST(WaitSizing, UsesTheTriggersOwnTargetUntilTheItemTimeIsKnown) {
  WaitBench bench;
  bench.pool.add(40);
  EXPECT_EQ(bench.after(2s), 8);
  EXPECT_EQ(bench.report().evidence, WaitReport::Evidence::none);
}

TEST(WaitSizing, FollowsAChangeOfItemTime) {
  for (const Tells tells : {Tells::counter_and_in_flight, Tells::counter_and_unfinished}) {
    SCOPED_TRACE(static_cast<int>(tells));
    WaitBench bench({.tells = tells, .rate = 3});
    bench.run(90s);
    for (const Duration item_time : {8s, 2s}) {
      bench.pool.settings.item_time = item_time;
      bench.run(90s);
      bench.pool.reset_results();
      bench.run(90s);
      EXPECT_LE(bench.pool.usual_wait(), 30) << to_seconds(item_time);
      EXPECT_LE(bench.pool.cost(), 1.6) << to_seconds(item_time);
    }
  }
}

TEST(WaitSizing, NeedsFewerPodsIfEachWorksOnSeveralItems) {
  for (const Tells tells : {Tells::counter_and_in_flight, Tells::counter_and_unfinished, Tells::in_flight}) {
    SCOPED_TRACE(static_cast<int>(tells));
    WaitBench bench({.tells = tells, .rate = 10, .item_time = 4s, .items_at_once = 8}, "{}",
                    tells == Tells::in_flight ? "{spate.sh/target-wait: 30s, spate.sh/item-time: 4s}" : kWait30s);
    bench.run(2min);
    bench.pool.reset_results();
    bench.run(2min);
    EXPECT_LE(bench.pool.usual_wait(), 30);
    // With no counter, the items may as well be prefetched, and spate keeps room for that.
    EXPECT_LE(bench.pool.cost(), tells == Tells::in_flight ? 2 : 1.6);
  }
}

TEST(WaitSizing, KeepsTheBusyReplicasIfItemsTakeLongerThanTheTarget) {
  WaitBench bench({.rate = 1, .item_time = 20s, .start_time = 3s, .grace = 2min}, "{}", "{spate.sh/target-wait: 15s}");
  bench.run(2min);
  bench.pool.reset_results();
  EXPECT_GE(bench.run(3min).low, 8);
  EXPECT_LE(bench.pool.usual_wait(), 15);
  EXPECT_LE(bench.pool.cost(), 1.6);
}

TEST(WaitSizing, KeepsPodsReadyThatStartTooSlowlyAndSaysSo) {
  WaitBench bench({.start_time = 60s});
  for (int wave = 0; wave < 5; ++wave) {
    if (wave == 2) bench.pool.reset_results();
    bench.pool.settings.rate = 4;
    bench.run(1min);
    bench.pool.settings.rate = 0.5;
    bench.run(90s);
  }
  EXPECT_LE(bench.pool.usual_wait(), 30);
  EXPECT_EQ(bench.report().obstacle, Obstacle::slow_start);
  EXPECT_LE(bench.pool.replicas(), 16);
  bench.pool.settings.rate = 0;
  bench.poll = 10s;
  EXPECT_EQ(bench.after(30min), 0);
}

TEST(WaitSizing, StopsAddingPodsAtABottleneckUntilItIsGone) {
  WaitBench bench({.rate = 8, .capacity = 10}, "maxReplicaCount: 300", kWithItemTime);
  bench.run(3min);
  EXPECT_EQ(bench.report().obstacle, Obstacle::throughput);
  EXPECT_LE(bench.run(1min).high, 100);

  bench.pool.settings.capacity = std::numeric_limits<double>::infinity();
  EXPECT_LT(bench.until([&] { return bench.pool.waiting() < 200; }), 8min);
  bench.run(1min);
  bench.pool.reset_results();
  bench.pool.settings.rate = 30;
  bench.run(1min);
  EXPECT_EQ(bench.report().obstacle, Obstacle::none);
  EXPECT_GE(bench.pool.replicas(), 55);
}

TEST(WaitSizing, AsksForNoMoreReplicasThanThereArePartitions) {
  WaitBench bench({.tells = Tells::counter_and_unfinished, .rate = 8, .partitions = 6});
  EXPECT_EQ(bench.run(1min).high, 6);
  EXPECT_EQ(bench.report().obstacle, Obstacle::partitions);
}

TEST(WaitSizing, ACounterThatStartsAgainCausesNoDipAndNoSurge) {
  WaitBench bench({.rate = 5});
  bench.pool.arrivals = 1e9;
  bench.run(2min);
  bench.pool.arrivals = 0;
  const CountRange counts = bench.run(1min);
  EXPECT_GE(counts.low, 7);
  EXPECT_LE(counts.high, 16);
  EXPECT_LE(bench.pool.usual_wait(), 30);
}

TEST(WaitSizing, EntriesThatAreNeverAcknowledgedAreNotTakenForSlowItems) {
  WaitBench bench({.rate = 2});
  bench.run(1min);
  bench.pool.settings.rate = 0;
  bench.pool.settings.never_acknowledged = 20;
  bench.poll = 5s;
  EXPECT_LE(bench.after(8min), 2);
  bench.poll = 1s;
  bench.pool.settings.rate = 2;
  bench.pool.reset_results();
  EXPECT_LE(bench.run(2min).high, 12);
  EXPECT_LE(bench.pool.usual_wait(), 30);
}

TEST(WaitSizing, AsksForNoReviewAtRest) {
  WaitBench bench({.rate = 5});
  bench.run(1min);
  EXPECT_LT(bench.decision.review_at, bench.pool.now() + 30s);
  bench.pool.settings.rate = 0;
  bench.poll = 5s;
  EXPECT_EQ(bench.after(5min), 0);
  EXPECT_EQ(bench.decision.review_at, kNever);
}

}  // namespace
}  // namespace spate
