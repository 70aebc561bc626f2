#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "engine/ports/counters.h"
#include "engine/telemetry/decision_recorder.h"
#include "observe/explanation.h"
#include "observe/metrics.h"
#include "support/engine_bench.h"

namespace spate {
namespace {

using testing::HasSubstr;

const DecisionRecorder& only_recorder(EngineBench& bench) {
  ObjectMeta place;
  return *bench.services().get<ObjectRegistry>().next(place, 1).at(0);
}

std::string story(EngineBench& bench) {
  const Snapshot seen = only_recorder(bench).snapshot();
  const Explanation told = explain(seen, bench.loop.now(), bench.loop.wall());
  return fmt::format("{}: {} | {} | {} | {}", name_of(seen.state), told.summary, join(told.why, " "),
                     join(told.next, " "), describe_trigger(seen, 0, bench.loop.now()));
}

TEST(Insight, EachStateHasItsReasonAndItsClock) {
  using Act = void (*)(EngineBench&);
  const Act nothing = [](EngineBench&) {};
  const struct {
    const char* spec;
    const char* annotations;
    int load;  // For a minute. Then `act`, and 10 s more.
    Act act;
    std::vector<std::string> words;
  } rows[] = {
      {"{}", "{}", 0, nothing, {"Idle: At 0 replicas", "as soon as a trigger is active"}},
      {"{}",
       "{}",
       31,
       nothing,
       {"Steady: At 7 replicas", "q is 31 at 5 a replica, which needs 7", "s ago, and again as soon as it changes"}},
      {"{maxReplicaCount: 3}", "{}", 31, nothing, {"AtMaximum: At 3 replicas", "asks for 7"}},
      {"{minReplicaCount: 2}", "{}", 0, nothing, {"AtMinimum: At 2 replicas", "minReplicaCount"}},
      {"{}",
       "{}",
       31,
       [](EngineBench& b) { b.fill(6); },
       {"Stabilizing: Held at 7", "In 4 min 50 s", "fall towards 2"}},
      {"{cooldownPeriod: 60}",
       "{}",
       31,
       [](EngineBench& b) { b.fill(0); },
       {"CoolingDown: At 7", "In 50 s the cooldown ends"}},
      {"{}",
       "{}",
       31,
       [](EngineBench& b) { b.set_failing(true); },
       {"Blind: Held at 7", "queue q: down", "Failing for 10 s"}},
      {"{pollingInterval: 1, fallback: {failureThreshold: 3, replicas: 9}}",
       "{}",
       31,
       [](EngineBench& b) { b.set_failing(true); },
       {"Fallback: At 9", "fallback applies above 3"}},
      {"{}",
       "{}",
       31,
       [](EngineBench& b) { b.started = 4, b.set_replicas(7); },
       {"Pending: At 7", "3 of them are not ready"}},
      {"{}", "{autoscaling.keda.sh/paused: 'true'}", 31, nothing, {"Paused: Held at 0", "keda.sh/paused is removed"}},
      {"{}",
       "{autoscaling.keda.sh/paused-scale-out: 'true'}",
       31,
       nothing,
       {"Paused: Held at 0", "paused-scale-out is"}},
      {"{}",
       "{autoscaling.keda.sh/paused-scale-in: 'true'}",
       31,
       [](EngineBench& b) { b.fill(6); },
       {"Paused: Held at 7", "paused-scale-in is"}},
      {"{advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleUp: {policies: [{type: Pods, value: 2, "
       "periodSeconds: 100}]}}}}}",
       "{}",
       500,
       nothing,
       {"RateLimited: At 3 replicas, moving towards 100", "In 30 s the next step"}},
      {"{triggers: [{type: queue, name: a}], advanced: {scalingModifiers: {formula: a * 2, target: '5', "
       "activationTarget: '9'}}}",
       "{}",
       4,
       nothing,
       {"BelowActivation: At 0", "activationTarget, which is 9", "goes into the formula"}},
      {"{}",
       "{}",
       31,
       [](EngineBench& b) { b.services().get<WriteGate>().set_brake(true, {}); },
       {"Frozen: Held at 7"}},
      {"{}",
       "{}",
       31,
       [](EngineBench& b) { b.services().get<WriteGate>().stand_by("KEDA holds its lease"); },
       {"Standby: ", "KEDA holds its lease"}},
  };
  for (const auto& row : rows) {
    EngineBench bench;
    bench.fill(row.load);
    bench.apply(scaled_object(row.spec, row.annotations));
    bench.after(1min);
    row.act(bench);
    bench.after(10s);
    for (const auto& words : row.words) EXPECT_THAT(story(bench), HasSubstr(words));
  }
}

TEST(Insight, RemembersOwnAndForeignChanges) {
  EngineBench bench;
  bench.apply(scaled_object());
  bench.fill(10);
  bench.after(1s);
  bench.set_replicas(4);
  const auto past = only_recorder(bench).decisions();
  ASSERT_GE(past.size(), 2U);
  EXPECT_EQ(std::pair(past[0].from, past[0].to), std::pair(0, 2));
  EXPECT_EQ(std::tuple(past[1].from, past[1].to, past[1].reason), std::tuple(2, 4, "set by field manager \"gitops\""));
  EXPECT_EQ(bench.services().get<ObjectRegistry>().reactions().out.count, 1);
}

TEST(Insight, AChartGrowsOnlyWithChangeAndWithinItsBound) {
  EngineBench bench;
  bench.services().get<ObjectRegistry>().keep_charts();
  bench.queues["q"].pushes = false;
  bench.apply(scaled_object("{maxReplicaCount: 1}"));
  bench.after(10min);
  EXPECT_EQ(only_recorder(bench).chart().size(), 1U);
  for (int load = 1; load <= 4000; ++load) {
    bench.fill(load);
    bench.after(1s);
  }
  const auto points = only_recorder(bench).chart();
  EXPECT_EQ(points.size(), ObjectRegistry::kMaxPointsPerObject + 1);
  EXPECT_EQ(points.back().load, 4000);
}

TEST(History, ABusyTrailLeavesTheOthersAlone) {
  History<int> history(100, 10);
  HistoryList quiet;
  HistoryList busy;
  history.append(quiet, 7);
  for (int i = 0; i < 1000; ++i) history.append(busy, i);
  EXPECT_EQ(history.read(quiet), std::vector{7});
  EXPECT_EQ(history.read(busy).front(), 990);
  EXPECT_EQ(history.slots(), 11U);
}

TEST(History, EachKeepsItsNewestRecordsInOrderWithinTheBound) {
  std::mt19937 random(1);
  History<size_t> history(40, 12);
  std::array<HistoryList, 9> all{};
  std::array<std::vector<size_t>, 9> written;
  for (size_t step = 0; step < 5000; ++step) {
    const size_t which = random() % all.size();
    history.append(all.at(which), step);
    written.at(which).push_back(step);
    ASSERT_EQ(*history.newest(all.at(which)), step);
    if (random() % 50 == 0) history.clear(all.at(which));
    const size_t checked = random() % all.size();
    const auto kept = history.read(all.at(checked));
    ASSERT_TRUE(std::equal(kept.rbegin(), kept.rend(), written.at(checked).rbegin()));
  }
  EXPECT_EQ(history.slots(), 40U);
}

TEST(Insight, AScrapeComesInPiecesAndSurvivesChanges) {
  EngineBench bench;
  ScaledObject object = scaled_object();
  for (int i = 100; i < 350; ++i) {
    object.meta.name = object.target.name = fmt::format("app-{}", i);
    bench.apply(object);
  }
  const BodyPieces pieces = metrics_pieces(bench.services());
  std::string text = pieces().value();
  EXPECT_THAT(text, HasSubstr("app-199"));
  EXPECT_THAT(text, testing::Not(HasSubstr("app-200")));
  bench.fleet().remove(object.meta.ns, "app-199");
  bench.fleet().remove(object.meta.ns, "app-200");
  while (const auto piece = pieces()) text += *piece;
  const auto lines = split(text, '\n');
  const auto count = [&](std::string_view start) {
    return std::ranges::count_if(lines, [&](const std::string& line) { return line.starts_with(start); });
  };
  EXPECT_EQ(count("keda_scaler_active{"), 249);
  EXPECT_EQ(count("spate_replicas_current{"), 248);
  EXPECT_EQ(count("# TYPE spate_replicas_current "), 1);
}

// A ScaledJob skips cpu and memory triggers, so a trigger's position among the running ones may not be its index.
TEST(Insight, AMetricIsNamedAfterItsTriggersIndexInTheManifest) {
  EngineBench bench;
  ScaledObject object = scaled_object();
  object.triggers.front().index = 1;
  bench.apply(object);
  const auto counters = bench.services().get<Counters>().of(only_recorder(bench).snapshot().specs().front());
  counters->replies[200] = 1;
  const BodyPieces pieces = metrics_pieces(bench.services());
  std::string text;
  while (const auto piece = pieces()) text += *piece;
  EXPECT_THAT(text, HasSubstr(R"(metric="s1-q")"));
  EXPECT_THAT(text, HasSubstr(R"(metric_name="s1-q")"));
}

TEST(Insight, ScalersHaveKedasNames) {
  EXPECT_EQ(keda_scaler_name("aws-sqs-queue"), "awsSqsQueueScaler");
  EXPECT_EQ(keda_scaler_name("rabbitmq"), "rabbitMQScaler");
}

}  // namespace
}  // namespace spate
