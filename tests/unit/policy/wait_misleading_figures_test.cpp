// A wait target on servers whose figures lag behind the queue, or count items that no replica takes.
#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <functional>
#include <string_view>

#include "policy/wait/occupancy.h"
#include "support/wait_bench.h"

namespace spate {
namespace {

using Tells = WorkerPool::Tells;

// Runs the pool for `seconds`. Once a second, `server` turns the true state of the queue into the one that spate reads.
CountRange run(WorkerPool& pool, std::string_view annotations, int seconds,
               const std::function<QueueState(QueueState, int second)>& server) {
  const ScaledObject object = scaled_object("maxReplicaCount: 1000", annotations);
  Recommender recommender;
  CountRange counts;
  for (int second = 0; second < seconds; ++second) {
    for (Duration passed{}; passed < 1s; passed += WorkerPool::kTick) pool.tick();
    const std::array samples{queue_sample(server(pool.state(), second), pool.now())};
    const Decision decision = recommender.decide(
        object,
        {.now = pool.now(), .replicas = pool.replicas(), .ready = pool.ready(), .grace = 30s, .samples = samples});
    if (decision.replicas != pool.replicas()) recommender.scaled(object, decision, pool.now());
    pool.scale(decision.replicas);
    counts.add(pool.replicas());
  }
  return counts;
}

TEST(WaitMisleadingFigures, ABacklogThatIsShownForMinutesAfterItHasGoneGetsItsReplicasOnce) {
  WorkerPool pool({.tells = Tells::unfinished});
  pool.add(1000);
  std::deque<QueueState> history;
  const auto two_minutes_late = [&](QueueState state, int /*second*/) {
    state.staleness = 3min;
    history.push_back(state);
    if (history.size() > 120) history.pop_front();
    return history.front();
  };
  const CountRange counts = run(pool, "{spate.sh/target-wait: 1m, spate.sh/item-time: 2s}", 400, two_minutes_late);
  // 2,000 s of work, in the 40 s or so that are left once the pods have started.
  EXPECT_GE(counts.high, 40);
  EXPECT_LE(counts.high, 60);
  EXPECT_LE(pool.usual_wait(), 60);
  EXPECT_EQ(pool.replicas(), 0);
}

TEST(WaitMisleadingFigures, OffsetsThatAreCommittedEveryFewSecondsAreNotTakenForSlowItems) {
  WorkerPool pool({.tells = Tells::counter_and_unfinished, .rate = 40, .item_time = 250ms, .partitions = 200});
  double committed = 0;
  const auto commits_every_5s = [&](QueueState state, int second) {
    if (second % 5 == 0) committed = pool.arrivals - state.length;
    state.length = pool.arrivals - committed;
    state.may_hide_work = true;
    return state;
  };
  run(pool, "{spate.sh/target-wait: 30s, spate.sh/item-time: 250ms}", 600, commits_every_5s);
  // The load keeps 10 replicas busy.
  EXPECT_LE(pool.replicas(), 16);
  EXPECT_LE(pool.cost(), 2);
  EXPECT_LE(pool.usual_wait(), 30);
}

TEST(WaitMisleadingFigures, AnItemThatNoReplicaTakesGetsFewReplicas) {
  const auto with_stale_row = [](QueueState state, int /*second*/) {
    state.length += 1;
    return state;
  };
  for (const Tells tells : {Tells::waiting, Tells::in_flight, Tells::counter_and_in_flight}) {
    for (const auto* annotations :
         {"{spate.sh/target-wait: 5s}", "{spate.sh/target-wait: 5s, spate.sh/item-time: 1s}"}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(tells) << annotations);
      WorkerPool pool({.tells = tells, .start_time = 1s});
      EXPECT_LE(run(pool, annotations, 600, with_stale_row).high, 3);
      EXPECT_EQ(pool.replicas(), 1);
    }
  }
}

TEST(WaitMisleadingFigures, ItemsThatSeemStuckKeepWhatTheTriggersOwnTargetAsksFor) {
  WorkerPool pool({.tells = Tells::in_flight, .item_time = 1h, .items_at_once = 5});
  pool.add(20);
  const auto as_it_is = [](QueueState state, int /*second*/) { return state; };
  run(pool, "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}", 900, as_it_is);
  EXPECT_GE(pool.replicas(), 4);
}

TEST(WaitMisleadingFigures, ABacklogThatWasNotTakenAtFirstCountsAgainOnceItemsAreTaken) {
  Occupancy occupancy;
  Time now;
  QueueState state{.length = 50, .in_flight = 0, .arrivals = 50};
  occupancy.observe(state, 10, 0, now);
  for (int second = 0; second < 70; ++second) occupancy.observe(state, 10, 10, now += 1s);
  EXPECT_EQ(occupancy.untaken(), 50);

  // As many items arrive as are taken, so the length never falls.
  Occupancy::Counts counts;
  for (int second = 0; second < 20; ++second) {
    state = {.length = 50, .in_flight = 10, .arrivals = 60 + 10 * second};
    counts = occupancy.observe(state, 10, 10, now += 1s);
  }
  EXPECT_EQ(counts.waiting, 50);
}

}  // namespace
}  // namespace spate
