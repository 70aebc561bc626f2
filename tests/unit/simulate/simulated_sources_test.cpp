#include "simulate/simulated_sources.h"

#include <gmock/gmock.h>

#include <chrono>
#include <memory>
#include <tuple>
#include <utility>

#include "policy/readings/queue_state.h"
#include "support/await.h"
#include "support/simulated_variants.h"

namespace spate::simulate {
namespace {

// The simulated source of a real trigger, beside one pod that takes 10 s for each item.
struct SourceBench {
  SourceBench(std::string_view trigger, std::chrono::seconds target_wait, std::vector<Item> load)
      : items(std::move(load)), variant(variant_of(trigger)), owner{.target_wait = target_wait} {
    workers.add_pod(/*started_already=*/true);
    const auto& object = std::get<ScaledObject>(variant.object);
    source = queue_source_type(variant.trigger_model, workers, &object, use).make();
    EXPECT_TRUE(source->start({services, owner, object.triggers.front(), [this] { ++pushes; }}));
  }
  Reading read() { return await(loop, source->read()).value(); }

  std::vector<Item> items;
  Variant variant;
  TriggerOwner owner;
  VirtualLoop loop;
  ServiceLocator services{loop};
  Workers workers{loop, loop.now(), items, {}};
  SourceUse use;
  std::unique_ptr<Source> source;
  int pushes = 0;
};

TEST(SimulatedSource, TellsAWaitTargetWhatTheRealTypeWouldAndNoMore) {
  const struct {
    std::string_view trigger;
    std::optional<QueueState> want;
    bool has_probe = false;
  } rows[] = {
      {kList, std::nullopt},
      {kStream, QueueState{.length = 4, .length_includes_taken = true, .arrivals = 5}},
      {kGroup, QueueState{.length = 3, .in_flight = 1, .arrivals = 5, .oldest_wait = 15s}, true},
      {kSqs, QueueState{.length = 3, .in_flight = 1}},
      {"{type: kafka, metadata: {lagThreshold: '7'}}",
       QueueState{.length = 4, .length_includes_taken = true, .arrivals = 5, .may_hide_work = true}},
  };
  const auto fields = [](const QueueState& state) {
    return std::tuple(state.length, state.length_includes_taken, state.in_flight, state.arrivals, state.oldest_wait,
                      state.may_hide_work);
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.trigger);
    for (const auto target_wait : {0s, 30s}) {
      SourceBench bench(row.trigger, target_wait, std::vector<Item>(5, {0s, 10s}));
      bench.loop.advance(15s);
      const Reading reading = bench.read();
      EXPECT_EQ(bench.source->worker_probe() != nullptr, row.has_probe);
      ASSERT_EQ(reading.queue != nullptr, row.want && target_wait > 0s);
      if (reading.queue) {
        EXPECT_EQ(fields(*reading.queue), fields(*row.want));
      }
    }
  }
}

TEST(SimulatedSource, PushesEveryChangeToAWaitTarget) {
  for (const auto target_wait : {0s, 30s}) {
    // The second item arrives as the first ends, so only the count of arrivals changes.
    SourceBench bench(kStream, target_wait, {{0s, 10s}, {10s, 10s}});
    bench.loop.advance(5s);
    bench.read();
    bench.pushes = 0;
    bench.loop.advance(10s);
    EXPECT_EQ(bench.pushes, target_wait > 0s ? 1 : 0);
  }
}

TEST(SimulatedSource, SkipsAWaitTargetsPollsOnlyFarFromAnyWork) {
  SourceBench bench(kSqs, 30s, {{0s, 10s}, {1h, 10s}});
  for (int minute = 5; minute < 60; minute += 10) {
    bench.loop.advance(Time(minute * 1min) - bench.loop.now());
    bench.read();
    EXPECT_EQ(bench.source->pushes(), minute > 10 && minute < 50) << minute;
  }
}

}  // namespace
}  // namespace spate::simulate
