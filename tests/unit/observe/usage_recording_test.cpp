// What the engine tells an object's UsageMeter through pauses, edits and outages.

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/telemetry/decision_recorder.h"
#include "engine/telemetry/usage_meter.h"
#include "support/engine_bench.h"

namespace spate {
namespace {

constexpr std::string_view kOneQueue = "{minReplicaCount: 2, maxReplicaCount: 2}";
constexpr std::string_view kTwoQueues =
    "{minReplicaCount: 2, maxReplicaCount: 2, triggers: [{type: queue}, {type: queue, metadata: {name: other}}]}";

struct Metered {
  Metered() {
    bench.services().get<ObjectRegistry>().keep_usage();
    for (const char* name : {"q", "other"}) {
      bench.queues[name].pushes = false;
      bench.queues[name].state = {.in_flight = 0};
    }
  }
  void set(const std::string& name, const QueueState& state) {
    bench.queues[name].state = state;
    bench.fill(items_in(state), name);
  }
  const UsageMeter& meter() {
    ObjectMeta first;
    return *bench.services().get<ObjectRegistry>().next(first, 1).at(0)->usage();
  }
  UsageSummary summary() { return meter().summary(bench.loop.now()); }

  EngineBench bench{2};
};

TEST(UsageRecording, TheNoticeThatEndsAnOutageIsNoFloodOfItems) {
  Metered object;
  object.bench.queues["q"].pushes = true;
  object.set("q", {});
  object.bench.apply(scaled_object(kOneQueue));
  object.bench.after(5s);
  object.bench.set_failing(true);
  object.bench.after(5min);
  object.bench.set_failing(false);
  object.bench.after(1s);
  EXPECT_EQ(object.meter().arrivals(), 0);
}

TEST(UsageRecording, ReplicasAreNotCalledIdleWhileOneOfTheirQueuesCannotBeRead) {
  Metered object;
  object.bench.apply(scaled_object(kTwoQueues));
  object.bench.after(10s);
  EXPECT_NEAR(object.summary().idle_seconds.value_or(0), 20, 1);
  object.bench.set_failing(true, "other");
  object.bench.after(2min);
  EXPECT_EQ(object.summary().idle_seconds, std::nullopt);
}

TEST(UsageRecording, APauseIsNotIdleTimeAndItsBacklogIsInTheTrace) {
  Metered object;
  object.set("q", {.in_flight = 2});
  object.bench.apply(scaled_object(kOneQueue));
  object.bench.after(10s);
  object.bench.apply(scaled_object(kOneQueue, "{autoscaling.keda.sh/paused: 'true'}"));
  object.bench.after(5min);
  object.set("q", {.length = 100, .in_flight = 2});
  object.bench.apply(scaled_object(kOneQueue));
  object.bench.after(2s);
  EXPECT_EQ(object.summary().idle_seconds, std::nullopt);
  EXPECT_EQ(object.summary().items, 102);
}

TEST(UsageRecording, AnEditCountsNoItemTwiceAndLeavesNoneWaitingInAQueueThatIsGone) {
  Metered object;
  object.set("q", {.length = 30, .in_flight = 0});
  object.set("other", {.length = 50, .in_flight = 0});
  object.bench.apply(scaled_object(kTwoQueues));
  object.bench.after(5s);
  EXPECT_EQ(object.summary().items, 80);

  object.bench.apply(scaled_object("{minReplicaCount: 2, triggers: [{type: gauge}, {type: queue}]}"));
  object.set("q", {.in_flight = 0});
  object.bench.after(2min);
  EXPECT_EQ(object.summary().items, 80);
  EXPECT_LT(object.summary().longest_wait, 10);

  object.bench.apply(scaled_object("{minReplicaCount: 2, triggers: [{type: gauge}]}"));
  EXPECT_EQ(object.meter().basis(), std::nullopt);
}

}  // namespace
}  // namespace spate
