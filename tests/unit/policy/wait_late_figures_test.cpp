// A wait target on servers whose figures lag behind the queue.
#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <functional>
#include <string_view>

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

TEST(WaitLateFigures, ABacklogThatIsShownForMinutesAfterItHasGoneGetsItsReplicasOnce) {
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

TEST(WaitLateFigures, OffsetsThatAreCommittedEveryFewSecondsAreNotTakenForSlowItems) {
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

}  // namespace
}  // namespace spate
