#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "advise/changes.h"
#include "advise/search.h"
#include "spec/yaml/yaml.h"
#include "support/simulated_variants.h"

namespace spate::advise {
namespace {

using namespace simulate;
using testing::ElementsAre;

Question question_of(std::string_view trigger, std::string_view more_spec, Load load = {{{0s, 100}}}) {
  log::configure({.level = log::Level::error});
  const auto file =
      parse_manifests("f", fmt::format("{{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {{name: a}}, "
                                       "spec: {{scaleTargetRef: {{name: a}}, triggers: [{}], {}}}}}",
                                       trigger, more_spec));
  const Duration duration = load.length() + 10min;
  return {.catalog = source_catalog(),
          .object = file.manifests.at(0),
          .experiment = {.load = std::move(load), .duration = duration},
          .wait = 30s};
}

TEST(CountLeading, FindsEveryBoundaryFromEveryGuessAndTriesNoIndexTwice) {
  for (size_t count = 0; count < 20; ++count) {
    for (size_t boundary = 0; boundary <= count; ++boundary) {
      for (size_t guess = 0; guess <= count; ++guess) {
        std::vector<int> calls(count);
        const auto holds = [&](size_t i) { return ++calls.at(i) == 1 && i < boundary; };
        EXPECT_EQ(count_leading(count, guess, holds), boundary);
        EXPECT_LE(std::ranges::count(calls, 1), guess == boundary ? 2 : 9);
      }
    }
  }
}

TEST(Levers, OfferNoTargetThatOneReplicaCouldNotServeInTime) {
  const struct {
    std::string_view trigger;
    double largest;
  } rows[] = {
      {kList, 15},
      {"{type: redis-streams, metadata: {address: 'r:1', stream: q, consumerGroup: g}}", 1},
      {"{type: prometheus, metadata: {serverAddress: 'http://p', query: 'rate(x[1m])', threshold: '4'}}", 0.5},
  };
  for (const auto& row : rows) {
    const Question question = question_of(row.trigger, "");
    const Variant today = question.variant({}).value();
    EXPECT_EQ(Levers(question, today).targets(30s).back(), row.largest) << row.trigger;
  }
}

TEST(Levers, RemoveTheWindowWithoutLeavingAnEmptyMappingOrDroppingAPolicy) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"{scaleDown: {stabilizationWindowSeconds: 600}}", "advanced="},
      {"{scaleDown: {stabilizationWindowSeconds: 600}, scaleUp: {selectPolicy: Max}}", "scaleDown="},
      {"{scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}",
       "scaleDown.stabilizationWindowSeconds=30"},
      {"{scaleUp: {selectPolicy: Max}}", ""},
  };
  for (const auto& [behavior, settings] : rows) {
    const Question question =
        question_of(kList, fmt::format("advanced: {{horizontalPodAutoscalerConfig: {{behavior: {}}}}}", behavior));
    const Variant today = question.variant({}).value();
    const Edits edits = Levers(question, today).without_delays({});
    EXPECT_EQ(to_settings(edits), settings);
    EXPECT_TRUE(question.variant(edits)) << behavior;
  }
}

TEST(Question, RefusesEditsThatCheckWouldWarnOf) {
  const Question question = question_of(kSqs, "");
  EXPECT_TRUE(question.variant({{"target-wait", "30s"}, {"item-time", "2s"}}));
  EXPECT_FALSE(question.variant({{"item-time", "2s"}}));
  EXPECT_FALSE(question.variant({{"minReplicaCount", "101"}}));
}

TEST(Sample, ExcerptsStandForTheWholeLoad) {
  for (unsigned seed = 1; seed <= 2; ++seed) {
    std::mt19937 random(seed);
    Load load{.item_time = 20s};
    // A quiet night and a busy morning, with a batch every few minutes.
    for (Duration at = 0s; at < 12h; at += 5min) {
      load.batches.push_back({at, at < 8h ? 2 : 10 + static_cast<double>(random() % 10)});
      load.batches.push_back({at, at < 8h ? 0.0 : 20.0, 5min});
    }
    const Question question = question_of(kList, "", load);
    const Variant variant = question.variant({}).value();
    const Sample excerpts = Sample::excerpts(question, 8, 5min);
    ASSERT_FALSE(excerpts.is_whole());
    const Estimate whole = Sample::whole(question, 1).estimate(variant);
    const Estimate part = excerpts.estimate(variant);
    EXPECT_NEAR(part.replica_seconds, whole.replica_seconds, 0.2 * whole.replica_seconds) << seed;
    EXPECT_NEAR(part.wait(), whole.wait(), 0.2 * whole.wait()) << seed;
    EXPECT_LT(part.effort, 0.7 * whole.effort) << seed;
  }
}

TEST(Sample, GivesUpOnlyIfItsEffortIsOverTheLimit) {
  const Question question = question_of(kList, "");
  const Variant variant = question.variant({}).value();
  const Sample sample = Sample::whole(question, 3);
  const Estimate full = sample.estimate(variant);
  EXPECT_FALSE(sample.estimate_within(variant, 0.99 * full.effort));
  EXPECT_EQ(sample.estimate_within(variant, 1.01 * full.effort).value().replica_seconds, full.replica_seconds);
}

TEST(Search, StopsWhenItsEffortIsSpentAndAvoidsWhatWasRejected) {
  const Question question = question_of(kStream, "");
  const Variant today = question.variant({}).value();
  const Levers levers(question, today);
  const Sample sample = Sample::whole(question, 1);
  Search search(question, levers, sample, {.estimate = sample.estimate(today)});
  EXPECT_EQ(search.find(0, /*may_raise_maximum=*/false), nullptr);
  EXPECT_TRUE(search.was_cut_short());

  const Trial* const first = search.find(10, /*may_raise_maximum=*/false);
  ASSERT_NE(first, nullptr);
  search.reject(*first, 40, /*loses_work=*/false);
  const Trial* const second = search.find(10, /*may_raise_maximum=*/false);
  ASSERT_NE(second, nullptr);
  EXPECT_NE(second->edits, first->edits);
  EXPECT_TRUE(second->has_wait_target != first->has_wait_target ||
              second->estimate.wait() < 0.75 * first->estimate.wait());
}

TEST(Changes, NameTheirLinesAndShowNothingElseOfTheManifest) {
  const Manifest before = parse_manifests("f.yaml", R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: a
  generation: 4
spec:
  cooldownPeriod: 900
  triggers:
    - type: rabbitmq
      metadata: {host: "amqp://u:secret@h", value: "5"}
)")
                              .manifests.at(0);
  const Json after = parse_yaml(R"({apiVersion: keda.sh/v1alpha1, kind: ScaledObject,
      metadata: {name: a, generation: 4, namespace: default, annotations: {spate.sh/target-wait: 30s}},
      spec: {triggers: [{type: rabbitmq, metadata: {host: "amqp://u:secret@h", value: "8"}}]}})")
                         .value();
  const auto changes = find_changes(before, after);
  EXPECT_THAT(describe_changes(changes, "f.yaml"),
              ElementsAre("f.yaml:3, in metadata:", "  + annotations:", "  +   spate.sh/target-wait: \"30s\"",
                          "f.yaml:7, in spec:", "  - cooldownPeriod: 900",
                          "f.yaml:10, in spec.triggers[0].metadata:", "  - value: \"5\"", "  + value: \"8\""));
  EXPECT_THAT(
      kubectl_commands(changes, before, {"kubectl", "--context=it's $HOME"}),
      ElementsAre(R"(kubectl '--context=it'\''s $HOME' -n default patch scaledobject.keda.sh a --type=json -p ')"
                  R"([{"op":"test","path":"/metadata/generation","value":4},)"
                  R"({"op":"remove","path":"/spec/cooldownPeriod"},)"
                  R"({"op":"add","path":"/spec/triggers/0/metadata/value","value":"8"}]')",
                  R"(kubectl '--context=it'\''s $HOME' -n default annotate scaledobject.keda.sh a --overwrite )"
                  "spate.sh/target-wait=30s"));
}

}  // namespace
}  // namespace spate::advise
