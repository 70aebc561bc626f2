#include "simulate/workers.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <random>

#include "policy/readings/busy.h"
#include "simulate/deployment.h"
#include "support/await.h"

namespace spate::simulate {
namespace {

TEST(Workers, CountWaitsCostAndInterruptions) {
  for (const Duration grace : {0s, 30s}) {
    VirtualLoop loop;
    const std::vector<Item> items{{0s, 10s}, {0s, 10s}};
    Workers workers(loop, loop.now(), items, {.start_time = 5s, .grace = grace});
    workers.add_pod();
    workers.add_pod();
    loop.advance(8s);
    workers.remove_pod();
    loop.advance(22s);
    const Figures figures = workers.figures();
    // Without grace, the second item begins again when the first is done, at 15 s.
    EXPECT_EQ(figures.interrupted, grace == 0s ? 1 : 0);
    EXPECT_EQ(figures.mean_wait, grace == 0s ? 10 : 5);
    EXPECT_EQ(figures.replica_seconds, grace == 0s ? 38 : 45);
    EXPECT_EQ(figures.unfinished, 0);
  }
}

TEST(Workers, AShortItemOvertakesALongOne) {
  VirtualLoop loop;
  const std::vector<Item> items{{0s, 60s}, {0s, 1s}, {0s, 1s}};
  Workers workers(loop, loop.now(), items, {.concurrency = 2});
  workers.add_pod(/*started_already=*/true);
  loop.advance(2s);
  EXPECT_EQ(workers.finished(), 2);
  EXPECT_EQ(workers.figures().longest_wait, 1);
}

TEST(Workers, APrefetchedItemIsInFlightButStillWaits) {
  VirtualLoop loop;
  const std::vector<Item> items(4, {0s, 10s});
  Workers workers(loop, loop.now(), items, {.start_time = 1s, .prefetch = 2});
  workers.add_pod(/*started_already=*/true);
  workers.add_pod();
  loop.advance(15s);
  // The second pod has done the one item that was left in the queue, and cannot help with the first pod's.
  EXPECT_EQ(workers.waiting(), 0);
  EXPECT_EQ(workers.in_flight(), 2);
  EXPECT_THAT(workers.busy_since(), testing::ElementsAre(testing::Pair(0, Time())));
  EXPECT_EQ(workers.figures().open_wait, 15);
  loop.advance(15s);
  EXPECT_EQ(workers.figures().mean_wait, (0 + 10 + 20 + 1) / 4.0);
}

TEST(Workers, UnfinishedItemsCountWithTheirWaitSoFar) {
  VirtualLoop loop;
  const std::vector<Item> items{{0s, 1s}, {0s, 1h}, {0s, 1s}, {10s, 1s}, {1h, 1s}};
  Workers workers(loop, loop.now(), items, {.start_time = 5s, .prefetch = 1});
  workers.add_pod();
  loop.advance(100s);
  // One item is finished, one is being worked on, one is prefetched, one is in the queue, and one has not arrived.
  const Figures figures = workers.figures();
  EXPECT_EQ(figures.mean_wait, (5 + 6 + 100 + 90) / 4.0);
  EXPECT_EQ(figures.longest_wait, 100);
  EXPECT_EQ(figures.unfinished, 3);
}

TEST(Workers, ARemovedPodIsPaidForWhileItsGracePasses) {
  VirtualLoop loop;
  const std::vector<Item> items{{0s, 1h}};
  Workers workers(loop, loop.now(), items, {.grace = 30s});
  workers.add_pod(/*started_already=*/true);
  loop.advance(1s);
  workers.remove_pod();
  loop.advance(9s);
  EXPECT_EQ(workers.figures().replica_seconds, 10);
  loop.advance(90s);
  EXPECT_EQ(workers.figures().replica_seconds, 31);
  EXPECT_EQ(workers.timeline().mean_replicas().at(30s / workers.timeline().step()), 1);
}

TEST(Timeline, TheAreaIsTheMeanCostAtEveryLength) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Timeline all;
    double cost = 0;
    for (int run = 0; run < 3; ++run) {
      Timeline timeline;
      Duration now{};
      for (auto changes = 1 + random() % 300; changes > 0; --changes) {
        const Timeline::Levels levels{.replicas = static_cast<int>(random() % 50)};
        const Duration held = 1ms * static_cast<int64_t>(1 + random() % (uint64_t{2} << seed % 26));
        timeline.at(now += held, levels);
        cost += levels.replicas * to_seconds(held) / 3;
      }
      all.add_run(timeline, 3, run == 1);
    }
    double area = 0;
    Duration from{};
    for (const double mean : all.mean_replicas()) {
      area += mean * to_seconds(std::min(all.step(), all.length() - from));
      from += all.step();
    }
    EXPECT_NEAR(area, cost, cost * 1e-9) << seed;
  }
}

TEST(Workers, PodsThatPrefetchTakeTurns) {
  VirtualLoop loop;
  const std::vector<Item> items(3, {1s, 10s});
  Workers workers(loop, loop.now(), items, {.prefetch = 5});
  for (int i = 0; i < 3; ++i) workers.add_pod(/*started_already=*/true);
  loop.advance(11s);
  EXPECT_EQ(workers.finished(), 3);
}

TEST(Workers, ARemovedPodGivesBackWhatItPrefetched) {
  VirtualLoop loop;
  const std::vector<Item> items(3, {0s, 10s});
  Workers workers(loop, loop.now(), items, {.prefetch = 2, .grace = 30s});
  workers.add_pod(/*started_already=*/true);
  loop.advance(1s);
  workers.remove_pod();
  loop.advance(29s);
  EXPECT_EQ(workers.finished(), 1);
  EXPECT_EQ(workers.waiting(), 2);
  EXPECT_EQ(workers.figures().interrupted, 0);
}

TEST(Workers, EveryItemIsInOnePlaceAndIsPaidForWhateverPodsComeAndGo) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const auto items = Load{.batches = {{0s, 20}, {0s, 100, 1min}}, .item_spread = below(3) * 0.5}.draw(seed);
    const WorkerModel model{
        .start_time = below(4) * 1s, .concurrency = 1 + below(3), .prefetch = below(4), .grace = below(3) * 2s};
    VirtualLoop loop;
    Workers workers(loop, loop.now(), items, model);
    workers.on_change = [&] {
      ASSERT_EQ(workers.waiting() + workers.in_flight() + workers.finished(), workers.arrived());
      for (const auto& [id, pod] : workers.pods()) {
        const auto held = pod.working + std::ssize(pod.prefetched);
        ASSERT_EQ(pod.working, std::min<int64_t>(held, model.concurrency));
        ASSERT_LE(held, pod.ready ? model.concurrency + model.prefetch : 0);
        ASSERT_TRUE(!pod.ready || workers.waiting() == 0 || held == model.concurrency + model.prefetch);
      }
    };
    for (int step = 0; step < 100; ++step) {
      if (workers.replicas() > 0 && below(2) == 0) {
        workers.remove_pod(std::next(workers.pods().begin(), below(workers.replicas()))->first);
      } else {
        workers.add_pod();
      }
      loop.advance(below(2000) * 1ms);
    }
    workers.add_pod();
    while (workers.finished() < 120 && loop.now() < Time(1h)) loop.advance(1s);
    double work = 0;
    for (const Item& item : items) work += to_seconds(item.takes);
    EXPECT_EQ(workers.finished(), 120);
    EXPECT_GE(workers.figures().replica_seconds * model.concurrency, work);
  }
}

TEST(SimulatedDeployment, RemovesStartingPodsThenSparedOnesThenTheNewest) {
  VirtualLoop loop;
  Workers workers(loop, loop.now(), {}, {.grace = 7s});
  SimulatedDeployment deployment(workers, [] {});
  for (int i = 0; i < 5; ++i) workers.add_pod(/*started_already=*/i < 4);
  const BusyReplicas found{.busy = {"pod-2", "pod-3"}, .idle = {"pod-4", "pod-1", "pod-0"}};
  EXPECT_EQ(deployment.min_count_keeping_busy(found), 2);
  EXPECT_EQ(deployment.state()->value().grace, 7s);
  ASSERT_TRUE(await(loop, deployment.spare(found, 3)));
  for (const Workers::PodId removed : {4, 1, 3}) {
    ASSERT_TRUE(workers.pods().contains(removed));
    ASSERT_TRUE(await(loop, deployment.scale({.replicas = workers.replicas() - 1})));
    EXPECT_FALSE(workers.pods().contains(removed));
  }
}

}  // namespace
}  // namespace spate::simulate
