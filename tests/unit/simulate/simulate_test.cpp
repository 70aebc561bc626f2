#include <gmock/gmock.h>

#include <tuple>

#include "simulate/comparison.h"
#include "simulate/simulation.h"
#include "support/simulated_variants.h"

namespace spate::simulate {
namespace {

TEST(TriggerModel, TakesItsModelFromTheRealType) {
  using enum TriggerModel::Counts;
  const struct {
    std::string_view trigger;
    double target, activation;
    TriggerModel::Counts counts;
    bool pushes;
    Duration interval;
  } rows[] = {
      {kList, 5, 0, waiting, true, 1s},
      {kSqs, 5, 0, unfinished, false, 5s},
      {"{type: kafka, metadata: {lagThreshold: '7', activationLagThreshold: '2'}}", 7, 2, unfinished, false, 1s},
      {"{type: rabbitmq, metadata: {host: 'amqp://h', queueName: q, queueLength: '9'}}", 9, 0, waiting, false, 1s},
      {"{type: rabbitmq, metadata: {host: 'http://h', queueName: q}}", 20, 0, unfinished, false, 5s},
      {"{type: redis-streams, metadata: {consumerGroup: g, lagCount: '3'}}", 3, 0, waiting, false, 1s},
      {"{type: redis-streams, metadata: {consumerGroup: g}}", 5, 0, in_progress, false, 1s},
      {"{type: prometheus, metadata: {query: 'sum(rate(x[1m]))', threshold: '4'}}", 4, 0, rate, false, 15s},
  };
  for (const auto& row : rows) {
    const TriggerModel gauge = variant_of(row.trigger).trigger_model;
    EXPECT_EQ(std::tie(gauge.target, gauge.activation, gauge.traits.counts, gauge.traits.pushes, gauge.interval),
              std::tie(row.target, row.activation, row.counts, row.pushes, row.interval))
        << row.trigger;
  }
}

// The six short patterns, each on a list and on SQS: the mean of their waits and the sum of the rest.
Figures all_patterns(Pace pace, unsigned seed, int runs) {
  Figures all;
  for (const std::string_view name : {"burst", "blip", "waves", "steady", "ramp", "long"}) {
    const Load load = find_pattern(name).value();
    const Experiment experiment{.load = load,
                                .variants = {variant_of(kList, name == "long" ? "listLength=1" : "", pace),
                                             variant_of(kSqs, name == "long" ? "queueLength=1" : "", pace)},
                                .duration = 615s,
                                .seed = seed,
                                .runs = runs};
    for (const VariantResult& result : compare(experiment, source_catalog()).results) {
      const Figures& figures = result.figures;
      all.mean_wait += figures.mean_wait / 12;
      all.replica_seconds += figures.replica_seconds;
      all.interrupted += figures.interrupted;
      all.unfinished += figures.unfinished;
    }
  }
  return all;
}

TEST(Simulation, TheDefaultsKeepWaitsShortAtNoMoreThanKedasCost) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    const Figures all = all_patterns(Pace::fast, seed, 1);
    EXPECT_LE(all.mean_wait, 6.5) << seed;
    EXPECT_LE(all.replica_seconds, 90'000) << seed;
    EXPECT_EQ(all.interrupted + all.unfinished, 0) << seed;
  }
}

TEST(Simulation, KedasPaceGivesWhatWasMeasuredOfKeda) {
  const Figures all = all_patterns(Pace::keda, 1, 4);
  EXPECT_NEAR(all.mean_wait, 26.3, 0.2 * 26.3);
  EXPECT_NEAR(all.replica_seconds, 90'600, 0.2 * 90'600);
}

TEST(Simulation, VariantsOnTheirOwnThreadsAgreeAndRunUntilAllAreIdle) {
  const Variant slow = variant_of(kSqs, "cooldownPeriod=900");
  const Experiment experiment{.load = find_pattern("burst").value(), .variants = {slow, variant_of(kList), slow}};
  const Comparison comparison = compare(experiment, source_catalog());
  EXPECT_GT(comparison.duration, 900s);
  EXPECT_EQ(comparison.results[0].figures.replica_seconds, comparison.results[2].figures.replica_seconds);
  for (const auto& result : comparison.results) EXPECT_EQ(result.figures.unfinished, 0);
}

TEST(Simulation, PollsThatAreLeftOutDelayNothing) {
  const Variant variant = variant_of(kSqs, "cooldownPeriod=10");
  const auto wait_of = [&](Duration arrival) {
    const std::vector<Item> items{{arrival, 2s}};
    Simulation world(variant, source_catalog(), items, {}, Load::kDefaultStart, 10s);
    world.settle(arrival);
    return world.workers().figures().mean_wait;
  };
  for (Duration phase = 0s; phase < 5s; phase += 700ms) EXPECT_EQ(wait_of(1h + phase), wait_of(5s + phase));
}

TEST(Simulation, AScaleInSparesBusyPodsOnlyIfTheTriggerNamesThem) {
  // The queue is empty from 5 s on. The newest pod, which would be the first to go, has the long item.
  const std::vector<Item> items{{0s, 1s}, {0s, 1s}, {0s, 10min}};
  for (const auto& [trigger, settings, interrupted] :
       {std::tuple(kGroup, "cooldownPeriod=10", 0), std::tuple(kList, "cooldownPeriod=10,listLength=1", 1)}) {
    const Variant variant = variant_of(trigger, settings);
    Simulation world(variant, source_catalog(), items, {}, Load::kDefaultStart, 10s);
    world.run_until(18s);
    EXPECT_EQ(world.workers().figures().interrupted, interrupted) << trigger;
    EXPECT_EQ(world.workers().pods().contains(2), interrupted == 0) << trigger;
  }
}

TEST(Simulation, RunsUntilAWaitTargetHasFinishedEveryItemAndLetItsPodsGo) {
  const auto items = find_pattern("burst").value().draw(1);
  for (const std::string_view trigger : {kList, kStream, kGroup, kSqs}) {
    const Variant variant = variant_of(trigger, "target-wait=20m,item-time=2s");
    Simulation world(variant, source_catalog(), items, {}, Load::kDefaultStart, 10s);
    world.settle(0s);
    EXPECT_EQ(world.workers().finished(), 200) << trigger;
    EXPECT_EQ(world.workers().replicas(), 0) << trigger;
  }
}

}  // namespace
}  // namespace spate::simulate
