// When a wait target removes replicas before the scale-down window is over, and when it must not.
#include <gtest/gtest.h>

#include <string_view>

#include "support/wait_bench.h"

namespace spate {
namespace {

using Tells = WorkerPool::Tells;

struct Case {
  const char* name;
  WorkerPool::Settings settings;
  std::string_view annotations = kWait30s;
};

// How long the last replica stays after a batch has been finished.
Duration time_to_zero(const Case& row) {
  WaitBench bench(row.settings, "{}", row.annotations);
  bench.poll = 2s;
  bench.run(4s);
  bench.pool.add(60);
  bench.until_drained();
  bench.poll = 5s;
  const Duration time = bench.until([&] { return bench.pool.replicas() == 0; }, 1h);
  EXPECT_EQ(bench.pool.killed, 0) << row.name;
  return time;
}

TEST(WaitScaleIn, IsEarlyIfTheReadingsShowThatTheWorkIsDone) {
  const Case rows[] = {
      {"brief items", {}},
      {"long items, with none in flight", {.item_time = 60s}},
      {"an unknown grace period, with nothing in flight", {.grace = {}}},
      {"no unfinished item", {.tells = Tells::unfinished, .item_time = 60s}},
      {"the user's brief item time", {.tells = Tells::waiting}, "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}"},
  };
  for (const Case& row : rows) EXPECT_LE(time_to_zero(row), 100s) << row.name;
}

TEST(WaitScaleIn, WaitsForTheWindowIfWorkCouldBeHidden) {
  const Case rows[] = {
      {"only the waiting items are shown", {.tells = Tells::waiting}},
      {"the user's long item time",
       {.tells = Tells::waiting, .item_time = 40s},
       "{spate.sh/target-wait: 30s, spate.sh/item-time: 40s}"},
      {"the user's brief item time, and an unknown grace period",
       {.tells = Tells::waiting, .grace = {}},
       "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}"},
      {"items are acknowledged early", {.item_time = 40s, .acknowledges_early = true}},
      {"the same with no counter", {.tells = Tells::in_flight, .item_time = 40s, .acknowledges_early = true}},
  };
  for (const Case& row : rows) {
    const Duration time = time_to_zero(row);
    EXPECT_GE(time, 200s) << row.name;
    EXPECT_LE(time, 30min) << row.name;
  }
}

TEST(WaitScaleIn, KillsNothingWhenTheLoadFallsToATrickle) {
  const Case rows[] = {
      {"long items", {.rate = 0.4, .item_time = 60s}},
      {"long items and no counter", {.tells = Tells::in_flight, .rate = 0.4, .item_time = 60s}},
      {"long items in the length", {.tells = Tells::counter_and_unfinished, .rate = 0.4, .item_time = 60s}},
      {"several long items in a pod", {.rate = 1, .item_time = 60s, .items_at_once = 4}},
      {"the same, in the length",
       {.tells = Tells::counter_and_unfinished, .rate = 1, .item_time = 60s, .items_at_once = 8}},
      {"long items that the user thinks brief",
       {.rate = 0.4, .item_time = 60s},
       "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}"},
      {"an unknown grace period", {.rate = 5, .grace = {}}},
      {"a short grace period", {.rate = 2, .item_time = 6s, .grace = 3s}},
  };
  for (const Case& row : rows) {
    WaitBench bench(row.settings, "{}", row.annotations);
    bench.poll = 2s;
    bench.run(2min);
    bench.pool.settings.rate /= 5;
    bench.run(150s);
    EXPECT_EQ(bench.pool.killed, 0) << row.name;
  }
}

// Counts show a long item only once the brief ones around it have finished.
TEST(WaitScaleIn, SparesALongItemAtTheEndOfManyBriefOnes) {
  for (const Tells tells : {Tells::counter_and_in_flight, Tells::counter_and_unfinished}) {
    WaitBench bench({.tells = tells, .rate = 4});
    bench.run(1min);
    bench.pool.settings.rate = 0;
    bench.pool.add(1, 3min);
    bench.pool.add(20);
    bench.until_drained();
    EXPECT_EQ(bench.pool.killed, 0) << static_cast<int>(tells);
    bench.poll = 5s;
    EXPECT_LE(bench.until_at_most(0), 15min) << static_cast<int>(tells);
  }
}

TEST(WaitScaleIn, MaxHoldLengthensTheWindowForLongItems) {
  const auto killed = [](std::string_view annotations) {
    WaitBench bench({}, "{}", annotations);
    bench.poll = 10s;
    bench.pool.add(10, 1min);
    bench.pool.add(1, 20min);
    bench.run(30min);
    EXPECT_EQ(bench.pool.replicas(), 0);
    return bench.pool.killed;
  };
  EXPECT_EQ(killed("{spate.sh/target-wait: 30s, spate.sh/max-hold: 25m}"), 0);
  EXPECT_EQ(killed("{spate.sh/target-wait: 30s, spate.sh/max-hold: 6m}"), 1);
}

}  // namespace
}  // namespace spate
