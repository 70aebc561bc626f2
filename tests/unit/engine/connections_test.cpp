// How the engine and the `connections` trigger use the gateway, which a test moves by hand here.
#include <gmock/gmock.h>

#include <algorithm>

#include "engine/ports/service_gateway.h"
#include "engine/schedules/scheduler.h"
#include "sources/types/catalog.h"
#include "support/engine_bench.h"
#include "support/schedules.h"

namespace spate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Duration kSettle = 5s;

struct FakeRoute final : ServiceRoute {
  Task<Result<RouteState>> state() override {
    if (!error.empty()) co_return fail(Error(error));
    co_return now;
  }
  Task<Result<bool>> begin_holding() override {
    calls.emplace_back("begin");
    co_await sleep_for(kSettle);
    co_return holds;
  }
  void end_holding(bool pods_may_stop) override { calls.emplace_back(pods_may_stop ? "pods stop" : "pods stay"); }

  RouteState now;
  std::string error;
  Result<bool> holds = true;
  std::vector<std::string> calls;
};

class Connections : public testing::Test, private ServiceGateway {
 protected:
  Connections() { bench_.add_type(*std::ranges::find(source_catalog(), "connections", &SourceType::name)); }

  // `others` are further triggers, in YAML.
  void start(std::string_view others = "", std::string_view metadata = "", std::string_view advanced = "") {
    bench_.services().provide<ServiceGateway>(*this);
    apply(others, metadata, advanced);
  }
  void apply(std::string_view others = "", std::string_view metadata = "", std::string_view advanced = "") {
    object_ =
        scaled_object(fmt::format("{{cooldownPeriod: 60, advanced: {{{}}}, triggers: [{{type: connections, "
                                  "name: open, metadata: {{serviceName: shop, {}}}}}, {}]}}",
                                  advanced, metadata, others));
    bench_.apply(object_);
  }
  void connect(int connections) {
    route_->now.counts.arrived += connections;
    set_open(connections);
  }
  void set_open(int connections) {
    route_->now.counts.load = static_cast<double>(route_->now.counts.open = connections);
    notify();
  }
  void notify() {
    changed_();
    bench_.loop.advance();
  }
  // Wakes the target, and waits until the gateway is being put in its path.
  void wake_and_cool_down() {
    connect(0);
    ++route_->now.counts.arrived;
    notify();
    ASSERT_EQ(bench_.after(1min + 2s), 1);
    ASSERT_THAT(route_->calls, ElementsAre("begin"));
  }
  std::string gap() const { return bench_.condition("MetricsMissing")["message"].string(); }

  std::shared_ptr<FakeRoute> route_ = std::make_shared<FakeRoute>();
  ScaledObject object_;
  EngineBench bench_;

 private:
  std::shared_ptr<ServiceRoute> open(RouteRequest request, std::function<void()> changed) override {
    route_->now.mode = request.mode;
    changed_ = std::move(changed);
    return route_;
  }

  std::function<void()> changed_;
};

TEST_F(Connections, SizeTheTargetInModeCount) {
  start("{type: queue}");
  EXPECT_EQ(route_->now.mode, GatewayMode::count);
  EXPECT_EQ(bench_.after(1min), 0);
  connect(250);
  EXPECT_EQ(bench_.replicas, 3);
}

TEST_F(Connections, AskForOneReplicaBesideATriggerThatMeasuresTraffic) {
  start("{type: gauge}");
  EXPECT_EQ(route_->now.mode, GatewayMode::wake);
  connect(1000);
  EXPECT_EQ(bench_.after(1h), 1);
}

TEST_F(Connections, AreHeldBeforeTheCountGoesToZero) {
  start();
  bench_.on_write = [this](int, int to) {
    if (to == 0) route_->calls.emplace_back("zero");
  };
  wake_and_cool_down();
  EXPECT_EQ(bench_.after(kSettle), 0);
  EXPECT_THAT(route_->calls, ElementsAre("begin", "zero", "pods stop"));
}

TEST_F(Connections, StartTheCooldownAgainIfOneComesOnTheWayDown) {
  start();
  wake_and_cool_down();
  connect(1);
  EXPECT_THAT(route_->calls, ElementsAre("begin", "pods stay"));
  set_open(0);
  EXPECT_EQ(bench_.after(1min), 1);
  EXPECT_EQ(bench_.after(10s), 0);
}

TEST_F(Connections, DoNotDelayAScaleOutForAnotherTrigger) {
  start("{type: queue}");
  wake_and_cool_down();
  bench_.fill(10);
  EXPECT_EQ(bench_.replicas, 2);
}

TEST_F(Connections, KeepTheLastPodIfAScheduleBeginsOnTheWayDown) {
  Scheduler scheduler{bench_.services(), nullptr};
  start();
  wake_and_cool_down();
  const std::string soon = format_rfc3339(bench_.loop.wall() + 2s);
  scheduler.apply(schedule_of(fmt::format("{{at: '{}', floor: 3, duration: 1h}}", soon), "plan"), {});
  bench_.after(1min);
  EXPECT_THAT(bench_.writes, ElementsAre(1, 3));
}

TEST_F(Connections, KeepTheLastPodIfTheGatewayCannotHoldThem) {
  start();
  route_->holds = fail("the gateway did not get into the path");
  wake_and_cool_down();
  EXPECT_EQ(bench_.after(1h), 1);
  EXPECT_THAT(bench_.condition("Ready")["message"].string(), HasSubstr("the gateway did not get into the path"));
}

TEST_F(Connections, GiveARunningServiceAWholeCooldown) {
  bench_.replicas = route_->now.ready_pods = 1;
  start();
  EXPECT_EQ(bench_.after(1min), 1);
  EXPECT_EQ(bench_.after(10s), 0);
}

TEST_F(Connections, WakeATargetThatTheyCouldNotWakeLater) {
  start("{type: gauge}");
  ASSERT_EQ(bench_.after(1min), 0);
  route_->now.obstacle = "no gateway is running";
  notify();
  EXPECT_EQ(bench_.after(1h), 1);
  EXPECT_THAT(gap(), HasSubstr("nothing could wake it: no gateway is running"));
}

TEST_F(Connections, WakeATargetWhoseServiceCanNoLongerBeRouted) {
  start();
  ASSERT_EQ(bench_.after(1min), 0);
  route_->error = "the Service has no TCP port";
  notify();
  EXPECT_EQ(bench_.after(5s), 0);
  EXPECT_EQ(bench_.after(1h), 1);
  route_->error.clear();
  EXPECT_EQ(bench_.after(2min), 0);
}

TEST_F(Connections, WakeTheTargetWhateverAFormulaMakesOfThem) {
  start("{type: gauge, name: rate}", "", "scalingModifiers: {formula: rate, target: '5'}");
  ASSERT_EQ(bench_.after(1min), 0);
  connect(1);
  EXPECT_EQ(bench_.after(1h), 1);
  set_open(0);
  ASSERT_EQ(bench_.after(2min), 0);
  route_->now.obstacle = "no gateway is running";
  notify();
  EXPECT_EQ(bench_.after(1h), 1);
}

TEST_F(Connections, AreNotHeldForAnObjectThatIsDeletedOnTheWayDown) {
  bench_.replicas = route_->now.ready_pods = 1;
  start("", "", "restoreToOriginalReplicaCount: true");
  wake_and_cool_down();
  bench_.fleet().remove_deleted(object_.meta.ns, object_.meta.name);
  bench_.after(1min);
  EXPECT_THAT(bench_.writes, testing::IsEmpty());
}

TEST_F(Connections, KeepTheTargetRunningWhileTheGatewayIsOff) {
  apply();
  EXPECT_EQ(bench_.after(1h), 1);
  EXPECT_THAT(gap(), HasSubstr("gateway.enabled"));
}

TEST_F(Connections, ThatWereClosedAreShownForFiveMinutes) {
  start("", "holdTimeout: 30s");
  ++route_->now.counts.timed_out;
  notify();
  bench_.after(4min);
  EXPECT_THAT(gap(), HasSubstr("took them within 30 s"));
  bench_.after(2min);
  EXPECT_EQ(gap(), "");
}

}  // namespace
}  // namespace spate
