// The rules that hold for any ScaledObject also hold for one with a wait target.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "support/wait_bench.h"

namespace spate {
namespace {

// The work keeps 10 replicas busy.
constexpr WorkerPool::Settings kBusy{.rate = 5};

std::string with_behavior(std::string_view behavior) {
  return fmt::format("advanced: {{horizontalPodAutoscalerConfig: {{behavior: {}}}}}", behavior);
}

// Runs until the items are known to be brief, so that only the rule under test keeps replicas. Returns their count.
int warm_up(WaitBench& bench) {
  const int replicas = bench.after(90s);
  EXPECT_GE(replicas, 7);
  return replicas;
}

TEST(WaitLimits, TheCountStaysWithinItsBounds) {
  WaitBench bench(kBusy, "{minReplicaCount: 2, maxReplicaCount: 6}");
  EXPECT_EQ(bench.run(1min).high, 6);
  EXPECT_EQ(bench.decision.why, Why::at_maximum);
  EXPECT_EQ(bench.report().obstacle, WaitReport::Obstacle::maximum);
  bench.pool.settings.rate = 0;
  EXPECT_EQ(bench.run(2min).low, 2);
}

TEST(WaitLimits, ItRestsAtTheIdleCount) {
  WaitBench bench(kBusy, "{idleReplicaCount: 0, minReplicaCount: 3}");
  EXPECT_GE(bench.run(1min).low, 3);
  bench.pool.settings.rate = 0;
  EXPECT_EQ(bench.after(90s), 0);
}

TEST(WaitLimits, APauseHoldsTheCountAndItsEndCausesNoSurge) {
  WaitBench bench(kBusy);
  warm_up(bench);
  bench.object.annotations.paused = true;
  bench.object.annotations.paused_replicas = 12;
  const CountRange paused = bench.run(5min);
  EXPECT_EQ(paused.low, 12);
  EXPECT_EQ(paused.high, 12);
  bench.object = scaled_object("{}", kWait30s);
  const CountRange resumed = bench.run(1min);
  EXPECT_GE(resumed.low, 7);
  EXPECT_LE(resumed.high, 16);
}

TEST(WaitLimits, APauseOfOneDirectionLeavesTheOther) {
  WaitBench in(kBusy, "{}", "{spate.sh/target-wait: 30s, autoscaling.keda.sh/paused-scale-in: 'true'}");
  const int peak = warm_up(in);
  in.pool.settings.rate = 0;
  EXPECT_GE(in.run(2min).low, peak);

  WaitBench out(kBusy);
  const int before = warm_up(out);
  out.object.annotations.scale_out_paused = true;
  out.pool.add(200);
  EXPECT_LE(out.run(30s).high, before);
  out.pool.settings.rate = 0;
  EXPECT_EQ(out.after(3min), 0);
}

TEST(WaitLimits, ASchedulesCeilingHoldsAndItsFloorEndsThroughTheWindow) {
  WaitBench bench(kBusy);
  bench.schedules.ceiling = {4, "night"};
  EXPECT_EQ(bench.run(40s).high, 4);
  bench.schedules = {.floor = {{15, "sale"}}};
  bench.pool.settings.rate = 0;
  EXPECT_GE(bench.run(2min).low, 15);
  bench.schedules = {};
  bench.poll = 5s;
  EXPECT_EQ(bench.after(290s), 15);
  EXPECT_EQ(bench.after(20s), 0);
}

TEST(WaitLimits, AFreezeHoldsBothDirections) {
  WaitBench bench(kBusy);
  const int before = warm_up(bench);
  bench.brake.frozen = true;
  bench.pool.add(200);
  bench.pool.settings.rate = 0;
  const CountRange frozen = bench.run(2min);
  EXPECT_EQ(frozen.low, before);
  EXPECT_EQ(frozen.high, before);
  bench.brake.frozen = false;
  EXPECT_EQ(bench.after(5s), 0);
}

TEST(WaitLimits, TheGrowthCapAndAScaleUpPolicyHold) {
  GrowthCap cap;
  cap.set(3);
  WaitBench capped(kBusy);
  capped.brake.cap = &cap;
  WaitBench limited(kBusy, with_behavior("{scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}}"));
  EXPECT_EQ(capped.run(55s).high, 3);
  EXPECT_EQ(capped.run(55s).high, 6);
  EXPECT_EQ(limited.run(55s).high, 3);
  EXPECT_EQ(limited.run(55s).high, 5);
}

TEST(WaitLimits, AScaleUpWindowHolds) {
  WaitBench bench(kBusy, with_behavior("{scaleUp: {stabilizationWindowSeconds: 40}}"));
  EXPECT_EQ(bench.run(38s).high, 1);
  EXPECT_GT(bench.after(20s), 5);
}

TEST(WaitLimits, AScaleDownBehaviorHoldsAsWritten) {
  WaitBench window(kBusy, with_behavior("{scaleDown: {stabilizationWindowSeconds: 120}}"));
  warm_up(window);
  window.pool.settings.rate = 0.2;
  EXPECT_GE(window.run(110s).low, 8);
  EXPECT_LE(window.after(80s), 3);

  WaitBench policy(kBusy, with_behavior("{scaleDown: {stabilizationWindowSeconds: 0, "
                                        "policies: [{type: Pods, value: 1, periodSeconds: 60}]}}"));
  const int before = warm_up(policy);
  policy.pool.settings.rate = 0.2;
  const int after = policy.after(110s);
  EXPECT_GE(after, before - 2);
  EXPECT_LT(after, before);
}

TEST(WaitLimits, ACooldownInTheManifestKeepsTheLastReplica) {
  WaitBench bench(kBusy, "cooldownPeriod: 120");
  warm_up(bench);
  bench.pool.settings.rate = 0;
  bench.until_drained();
  EXPECT_EQ(bench.after(115s), 1);
  EXPECT_EQ(bench.after(10s), 0);
}

TEST(WaitLimits, TheInitialCooldownHolds) {
  WaitBench bench({}, "initialCooldownPeriod: 120");
  bench.pool.scale(2);
  EXPECT_GE(bench.run(115s).low, 1);
  EXPECT_EQ(bench.after(10s), 0);
}

TEST(WaitLimits, NothingIsRemovedWhileBlindAndTheEndOfThatCausesNoSurge) {
  WaitBench bench(kBusy);
  bench.run(1min);
  bench.pool.settings.rate = 2;
  bench.failing_since = bench.pool.now();
  const int before = bench.pool.replicas();
  const CountRange blind = bench.run(10min);
  EXPECT_EQ(blind.low, before);
  EXPECT_EQ(blind.high, before);
  EXPECT_EQ(bench.decision.why, Why::blind);
  bench.failing_since.reset();
  EXPECT_LE(bench.run(30s).high, before);
}

TEST(WaitLimits, AHigherFallbackAppliesAndALowerOneWaitsForTheWindow) {
  WaitBench higher(kBusy, "fallback: {failureThreshold: 2, replicas: 40}");
  warm_up(higher);
  higher.failing_since = higher.pool.now();
  EXPECT_EQ(higher.after(40s), 40);

  WaitBench lower(kBusy, "fallback: {failureThreshold: 2, replicas: 2}");
  warm_up(lower);
  lower.failing_since = lower.pool.now();
  lower.poll = 5s;
  EXPECT_GE(lower.run(290s).low, 7);
  EXPECT_EQ(lower.after(1min), 2);
}

TEST(WaitLimits, ItemsBelowTheActivationThresholdWakeNothing) {
  WaitBench bench;
  bench.activation = 5;
  bench.pool.add(5);
  EXPECT_EQ(bench.run(2min).high, 0);
  bench.pool.add(1);
  EXPECT_GE(bench.after(1s), 1);
}

TEST(WaitLimits, AnotherTriggerKeepsItsOwnWindowAndCooldown) {
  WaitBench bench(kBusy, "triggers: [{type: queue}, {type: cron}]");
  bench.by_cron = 4;
  warm_up(bench);
  bench.pool.settings.rate = 0;
  EXPECT_EQ(bench.after(1min), 4);
  bench.by_cron = 0;
  bench.poll = 5s;
  EXPECT_EQ(bench.after(290s), 4);
  EXPECT_EQ(bench.after(20s), 0);
}

}  // namespace
}  // namespace spate
