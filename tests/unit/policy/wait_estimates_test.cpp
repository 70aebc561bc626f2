// The classes with which a wait target measures a queue and its replicas.
#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <vector>

#include "policy/wait/input.h"
#include "policy/wait/queue_estimator.h"
#include "policy/wait/start_timer.h"
#include "support/wait_bench.h"

namespace spate {
namespace {

using Evidence = WaitReport::Evidence;

TEST(Cohorts, GiveUpTheOldestOrTheNewest) {
  const struct {
    const char* name;
    double oldest;
    double newest;
    double ages;
    double size;
    Duration oldest_age;
  } rows[] = {
      {"nothing", 0, 0, 0, 5, 20s},
      {"less than nothing", -1, -1, 0, 5, 20s},
      {"part of the first", 1.5, 0, 30, 3.5, 20s},
      {"beyond the first", 3, 0, 50, 2, 10s},
      {"from the back", 0, 4, 0, 1, 20s},
      {"more than there are", 9, 0, 70, 0, 0s},
  };
  for (const auto& row : rows) {
    Cohorts cohorts;
    cohorts.add(2, Time(0s));
    cohorts.add(-7, Time(5s));
    cohorts.add(3, Time(10s));
    EXPECT_DOUBLE_EQ(cohorts.take_oldest(row.oldest, Time(20s)), row.ages) << row.name;
    cohorts.take_newest(row.newest);
    EXPECT_DOUBLE_EQ(cohorts.size(), row.size) << row.name;
    EXPECT_EQ(cohorts.oldest_age(Time(20s)), row.oldest_age) << row.name;
  }
}

TEST(Cohorts, StayFewAndKeepTheSumOfTheirAges) {
  Cohorts cohorts;
  for (int second = 0; second < 1000; ++second) cohorts.add(1, Time(second * 1s));
  EXPECT_LE(cohorts.oldest_first().size(), 64);
  EXPECT_NEAR(cohorts.count_older_than(Time(500s)), 500, 50);
  EXPECT_NEAR(cohorts.take_oldest(1000, Time(1000s)), 500'500, 1);
}

TEST(Cohorts, LoseNoSmallCountBesideAHugeOne) {
  Cohorts cohorts;
  cohorts.add(1e19, Time(0s));
  cohorts.add(3, Time(1s));
  cohorts.take_oldest(1e19, Time(2s));
  EXPECT_EQ(cohorts.size(), 3);
}

TEST(Cohorts, AreMadeOlderButNeverYounger) {
  Cohorts cohorts;
  cohorts.add(1, Time(90s));
  cohorts.add(1, Time(100s));
  cohorts.stretch_back_to(Time(95s), Time(100s));
  EXPECT_EQ(cohorts.oldest_age(Time(100s)), 10s);
  cohorts.stretch_back_to(Time(50s), Time(100s));
  EXPECT_EQ(cohorts.oldest_age(Time(100s)), 50s);
  EXPECT_EQ(cohorts.oldest_first().back().since, Time(80s));
}

TEST(StartTimer, TimesOnlyTheReplicasThatItSawBeingAskedFor) {
  struct Counts {
    Duration at;
    int replicas;
    int ready;
  };
  const struct {
    const char* name;
    std::vector<Counts> history;
    std::optional<Duration> start_time;
    double starting;
  } rows[] = {
      {"still starting", {{0s, 0, 0}, {1s, 3, 0}, {9s, 3, 0}}, {}, 3},
      {"started", {{0s, 0, 0}, {1s, 3, 0}, {9s, 3, 3}}, 8s, 0},
      {"the first asked for are the first ready", {{0s, 0, 0}, {1s, 2, 0}, {5s, 5, 0}, {9s, 5, 2}}, 8s, 3},
      {"the last asked for are taken back", {{0s, 0, 0}, {1s, 2, 0}, {5s, 5, 0}, {6s, 2, 0}, {9s, 2, 2}}, 8s, 0},
      {"asked for before a restart", {{0s, 3, 0}, {2s, 3, 3}}, {}, 0},
      {"unready for a while", {{0s, 3, 3}, {1s, 3, 1}, {90s, 3, 3}}, {}, 0},
      {"more ready than asked for", {{0s, 5, 5}, {1s, 2, 5}, {2s, 2, 2}}, {}, 0},
  };
  for (const auto& row : rows) {
    StartTimer timer;
    for (const Counts& counts : row.history) timer.observe(counts.replicas, counts.ready, Time(counts.at));
    EXPECT_EQ(timer.start_time(), row.start_time) << row.name;
    EXPECT_EQ(timer.starting().size(), row.starting) << row.name;
  }
}

TEST(StartTimer, FollowsStartsThatBecomeSlower) {
  StartTimer timer;
  Time now;
  for (int round = 0; round < 20; ++round) {
    timer.observe(0, 0, now);
    timer.observe(5, 0, now);
    timer.observe(5, 5, now += round < 10 ? 5s : 40s);
  }
  EXPECT_NEAR(to_seconds(timer.start_time().value_or(0s)), 40, 5);
}

TEST(ItemTimer, TrustsItsMeanOnlyAfterEnoughItemsAndFollowsAChange) {
  ItemTimer timer;
  timer.add(1, 2, 50);
  EXPECT_EQ(timer.mean(), std::nullopt);
  timer.add(5, 10, 50);
  EXPECT_NEAR(timer.mean().value_or(0), 2, 0.01);
  EXPECT_EQ(timer.reliable_mean(), std::nullopt);
  for (const double seconds : {2.0, 10.0, 0.5}) {
    for (int item = 0; item < 200; ++item) timer.add(1, seconds, 1);
    EXPECT_NEAR(timer.reliable_mean().value_or(0), seconds, seconds / 10);
  }
}

TEST(DrainTimer, GoesByTheFastestRecentDrain) {
  DrainTimer timer;
  for (int reading = 0; reading < 50; ++reading) timer.add(-3, 4, 4);
  EXPECT_EQ(timer.estimate(), std::nullopt) << "a growing queue tells nothing";
  for (int reading = 0; reading < 50; ++reading) timer.add(2, 4, 4);
  EXPECT_NEAR(timer.estimate().value_or(0), 2.4, 0.4);
  timer.add(20, 2000, 4);
  EXPECT_LT(timer.estimate().value_or(99), 6) << "one slow drain may only mean more arrivals";
}

TEST(Occupancy, LearnsHowTheReplicasHoldTheirItems) {
  const struct {
    const char* name;
    QueueState state;  // Of 4 ready replicas, for a long time.
    double waiting;
    std::optional<double> in_flight;
    double items_at_once;
    bool is_proven;
  } rows[] = {
      {"one item each", {.length = 10, .in_flight = 4}, 10, 4, 1, true},
      {"several each", {.length = 10, .in_flight = 32}, 10, 32, 8, true},
      {"idle replicas with no backlog", {.in_flight = 1}, 0, 1, 1, true},
      {"idle replicas beside a backlog", {.length = 10, .in_flight = 1}, 10, 1, 0.25, false},
      {"early acknowledgement", {.length = 10, .in_flight = 0}, 10, {}, 1, false},
      {"a length with the work", {.length = 10, .length_includes_taken = true}, 6, 4, 1, false},
      {"a short one", {.length = 3, .length_includes_taken = true}, 0, 3, 1, false},
      {"a bare length", {.length = 10}, 10, {}, 1, false},
  };
  for (const auto& row : rows) {
    Occupancy occupancy;
    Occupancy::Counts counts;
    for (int reading = 0; reading < 60; ++reading) counts = occupancy.observe(row.state, 4, 4);
    EXPECT_EQ(counts.waiting, row.waiting) << row.name;
    EXPECT_EQ(counts.in_flight, row.in_flight) << row.name;
    EXPECT_NEAR(occupancy.items_at_once(), row.items_at_once, 0.05) << row.name;
    EXPECT_EQ(occupancy.count_is_proven(), row.is_proven) << row.name;
  }
}

TEST(Occupancy, LeavesOutWhatWasInFlightWithNoReplica) {
  Occupancy occupancy;
  EXPECT_EQ(occupancy.observe({.in_flight = 7}, 0, 0).in_flight, 0);
  EXPECT_EQ(occupancy.observe({.in_flight = 9}, 2, 2).in_flight, 2);
  EXPECT_EQ(occupancy.observe({.in_flight = 0}, 2, 2).in_flight, 0);
  EXPECT_EQ(occupancy.observe({.in_flight = 2}, 2, 2).in_flight, 2);
}

// The count may be out of date, as when the answer to a scale-out was lost.
TEST(Occupancy, CountsWhatIsTakenWhileThereSeemsToBeNoReplica) {
  Occupancy occupancy;
  occupancy.observe({.in_flight = 0}, 0, 0);
  occupancy.observe({.length = 50, .in_flight = 7}, 0, 0);
  EXPECT_EQ(occupancy.observe({.length = 40, .in_flight = 7}, 7, 7).in_flight, 7);
}

TEST(QueueEstimator, MeasuresWithWhatTheReadingsHold) {
  using Tells = WorkerPool::Tells;
  const struct {
    const char* name;
    Tells tells;
    double rate;
    double hint;
    Evidence evidence;
  } rows[] = {
      {"a counter and the items in flight", Tells::counter_and_in_flight, 4, 0, Evidence::counters},
      {"a counter overrules the user", Tells::counter_and_in_flight, 4, 60, Evidence::counters},
      {"a counter and the unfinished items", Tells::counter_and_unfinished, 4, 0, Evidence::counters},
      {"the user's item time", Tells::in_flight, 4, 2, Evidence::annotation},
      {"a drain", Tells::waiting, 0, 0, Evidence::draining},
      {"a drain that is far quicker than the user said", Tells::in_flight, 0, 60, Evidence::draining},
  };
  for (const auto& row : rows) {
    WorkerPool pool({.tells = row.tells, .rate = row.rate, .start_time = 0s});
    pool.scale(8);
    pool.add(400);
    QueueEstimator estimator;
    estimator.configure({.target = 30s, .hint = row.hint, .rate_memory = 15});
    while (pool.now() < Time(1min)) {
      pool.tick();
      estimator.observe(pool.state(), 8, 8, pool.now());
    }
    EXPECT_EQ(estimator.evidence(), row.evidence) << row.name;
    EXPECT_NEAR(estimator.item_time().value_or(0), 2, 0.7) << row.name;
    EXPECT_NEAR(estimator.arrival_rate(pool.now()), row.rate, 1.8) << row.name;
    EXPECT_NEAR(estimator.waiting().size(), pool.waiting(), 0.01) << row.name;
  }
}

TEST(QueueEstimator, ComparesOnlyReadingsThatBelongTogether) {
  const struct {
    const char* name;
    QueueState second;
    bool interrupted;
    double arrived;
  } rows[] = {
      {"a counter that rose", {.length = 9, .in_flight = 0, .arrivals = 104}, false, 4},
      {"a counter that fell", {.length = 9, .in_flight = 0, .arrivals = 3}, false, 0},
      {"a counter that is gone", {.length = 9, .in_flight = 0}, false, 0},
      {"a gap", {.length = 9, .in_flight = 0, .arrivals = 9000}, true, 0},
  };
  for (const auto& row : rows) {
    QueueEstimator estimator;
    EXPECT_EQ(estimator.observe({.length = 5, .in_flight = 0, .arrivals = 100}, 0, 0, Time(1s)).arrived, 0);
    if (row.interrupted) estimator.interrupt();
    EXPECT_EQ(estimator.observe(row.second, 0, 0, Time(2s)).arrived, row.arrived) << row.name;
    EXPECT_EQ(estimator.waiting().size(), 9) << row.name;
  }
}

TEST(QueueEstimator, BelievesTheServersAgeOfTheFirstItem) {
  QueueEstimator estimator;
  estimator.observe({.length = 5, .oldest_wait = 40s}, 0, 0, Time(1h));
  EXPECT_EQ(estimator.waiting().oldest_age(Time(1h)), 40s);
}

TEST(SumQueues, TellsOnlyWhatAllQueuesTell) {
  const QueueState first{.length = 10, .in_flight = 2, .arrivals = 50, .oldest_wait = 3s, .most_consumers = 4};
  const struct {
    const char* name;
    QueueState second;
    QueueState sum;
  } rows[] = {
      {"alike", first, {.length = 20, .in_flight = 4, .arrivals = 100, .most_consumers = 8}},
      {"a length with the work",
       {.length = 5, .length_includes_taken = true},
       {.length = 17, .length_includes_taken = true}},
      {"a bare length", {.length = 5, .staleness = 5s}, {.length = 15, .staleness = 5s}},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.name);
    const std::array samples{queue_sample(first, Time(2s)), Sample(), queue_sample(row.second, Time(1s))};
    const QueueSum sum = sum_queues(samples).value_or(QueueSum());
    EXPECT_EQ(sum.queues, 2);
    EXPECT_EQ(sum.state.length, row.sum.length);
    EXPECT_EQ(sum.state.length_includes_taken, row.sum.length_includes_taken);
    EXPECT_EQ(sum.state.in_flight, row.sum.in_flight);
    EXPECT_EQ(sum.state.arrivals, row.sum.arrivals);
    EXPECT_EQ(sum.state.most_consumers, row.sum.most_consumers);
    EXPECT_EQ(sum.state.staleness, row.sum.staleness);
    EXPECT_EQ(sum.state.oldest_wait, 3s);
  }
}

TEST(SumQueues, IsEmptyIfNoQueueHasAReading) {
  const std::array samples{Sample(), Sample{.reading = Reading{.metrics = {{"cpu", 50, 80}}}}};
  EXPECT_FALSE(sum_queues(samples));
}

}  // namespace
}  // namespace spate
