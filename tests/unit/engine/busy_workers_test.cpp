// How the engine asks about workers before a scale-in, and holds the scale-in for those that are busy.
#include <gmock/gmock.h>

#include "support/engine_bench.h"

namespace spate {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kHasty =
    "{cooldownPeriod: 2, advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: "
    "{stabilizationWindowSeconds: 0}}}}}";

struct Probe final : WorkerProbe {
  Task<Result<WorkerReport>> ask(Duration /*held_for*/) override {
    ++asked;
    Result<WorkerReport> now = answer;
    if (takes > 0s) co_await sleep_for(takes);
    co_return now;
  }
  bool expects_workers() const override { return expects; }

  Result<WorkerReport> answer;
  Duration takes{};
  bool expects = false;
  int asked = 0;
};

// Three replicas, of which w-2 is the newest, with the load for all three.
class BusyWorkers : public testing::Test, private Pods {
 protected:
  BusyWorkers() {
    bench_.services().provide<Pods>(*this);
    bench_.queues["q"].probe = probe_;
    bench_.fill(15);
  }

  void start(std::string_view annotations = "{}", std::string_view spec = kHasty) {
    bench_.apply(scaled_object(spec, annotations));
    ASSERT_EQ(bench_.after(1min), 3);
  }
  void set_busy(std::initializer_list<const char*> names, Duration age = 1min) {
    probe_->answer = WorkerReport();
    for (const char* name : names) probe_->answer->workers.push_back({.name = name, .busy = true, .busy_for = age});
  }

  std::shared_ptr<Probe> probe_ = std::make_shared<Probe>();
  EngineBench bench_{3};

 private:
  struct ThreePods final : WatchedPods {
    Task<Result<std::vector<Pod>>> list() override {
      std::vector<Pod> pods;
      pods.reserve(3);
      for (int i = 0; i < 3; ++i) {
        pods.push_back({.name = fmt::format("w-{}", i),
                        .phase = Pod::Phase::running,
                        .started_at = WallTime(i * 1s),
                        .ready = true});
      }
      co_return pods;
    }
    Task<Result<UsageSamples>> usage() override { co_return fail("not measured"); }
    Duration usage_interval() const override { return 1s; }
  };

  std::unique_ptr<WatchedPods> of_target(const ObjectKey&) override { return std::make_unique<ThreePods>(); }
  std::unique_ptr<WatchedPods> selected(const std::string&, const LabelSelector&, std::function<void()>) override {
    return nullptr;
  }
};

TEST_F(BusyWorkers, AreAskedOnlyWhileAScaleInIsDue) {
  start();
  bench_.fill(30);
  EXPECT_EQ(bench_.after(1h), 6);
  EXPECT_EQ(probe_->asked, 0);
  bench_.fill(5);
  EXPECT_EQ(bench_.after(1h), 1);
  EXPECT_EQ(probe_->asked, 1);
}

TEST_F(BusyWorkers, KeepTheirReplicaWhileTheIdleOnesGo) {
  start();
  set_busy({"w-2"});
  bench_.fill(0);
  EXPECT_EQ(bench_.after(1h), 1);
  EXPECT_THAT(bench_.chosen, ElementsAre("w-1", "w-0"));
  set_busy({});
  EXPECT_EQ(bench_.after(2s), 0);
  const int asked = probe_->asked;
  bench_.after(1h);
  EXPECT_EQ(probe_->asked, asked);
}

TEST_F(BusyWorkers, AReplicaThatTakesAJobWhileItIsBeingChosenStays) {
  start();
  bench_.spare_time = 250ms;
  set_busy({"w-0"});
  bench_.fill(10);
  bench_.after(100ms);
  ASSERT_THAT(bench_.chosen, ElementsAre("w-2"));
  set_busy({"w-0", "w-2"});
  EXPECT_EQ(bench_.after(200ms), 3);
  EXPECT_EQ(bench_.after(1s), 2);
  EXPECT_THAT(bench_.chosen, ElementsAre("w-1"));
}

TEST_F(BusyWorkers, HoldNoLongerThanTheBound) {
  start("{spate.sh/max-hold: 10m}");
  set_busy({"w-0", "w-1", "w-2"});
  bench_.fill(5);
  EXPECT_EQ(bench_.after(599s), 3);
  EXPECT_EQ(bench_.after(2s), 1);
  EXPECT_THAT(bench_.logged, Contains(HasSubstr("held it for as long as they may")));
}

TEST_F(BusyWorkers, WithOnlyBriefJobsHoldForFiveMinutes) {
  start();
  set_busy({"w-0", "w-1", "w-2"}, 1s);
  bench_.fill(5);
  EXPECT_EQ(bench_.after(299s), 3);
  EXPECT_EQ(bench_.after(2s), 1);
}

TEST_F(BusyWorkers, ALongJobThatShowsOnlyInTheLastAnswerStillHolds) {
  start();
  set_busy({"w-0", "w-1", "w-2"}, 1s);
  probe_->answer->ask_again_in = 29s;
  bench_.fill(5);
  bench_.after(295s);
  set_busy({"w-0", "w-1", "w-2"}, 20s);
  EXPECT_EQ(bench_.after(1h), 3);
}

TEST_F(BusyWorkers, ThatAreCutOffByAnOutageGetTimeToComeBack) {
  start();
  set_busy({"w-0"});
  bench_.fill(0);
  ASSERT_EQ(bench_.after(1min), 1);
  bench_.set_failing(true);
  bench_.after(3s);
  probe_->answer = WorkerReport{.lists_idle_workers = true};
  bench_.set_failing(false);
  EXPECT_EQ(bench_.after(55s), 1);
  EXPECT_EQ(bench_.after(10s), 0);
}

TEST_F(BusyWorkers, AreNotAskedIfTheBoundIsZero) {
  start("{spate.sh/max-hold: 0s}");
  set_busy({"w-0"});
  bench_.fill(0);
  EXPECT_EQ(bench_.after(3s), 0);
  EXPECT_EQ(probe_->asked, 0);
}

TEST_F(BusyWorkers, GiveWayToALowerMaximumAndToAPause) {
  start();
  set_busy({"w-0", "w-1", "w-2"});
  bench_.apply(scaled_object("{maxReplicaCount: 2}"));
  EXPECT_EQ(bench_.after(1s), 2);
  bench_.apply(scaled_object("{}", "{autoscaling.keda.sh/paused-replicas: '0'}"));
  EXPECT_EQ(bench_.after(1s), 0);
}

TEST_F(BusyWorkers, AFailedQuestionHoldsAndARefusedOneOnlySaysSo) {
  start();
  probe_->answer = fail("no route");
  bench_.fill(5);
  EXPECT_EQ(bench_.after(1h), 3);
  probe_->answer = unless_denied(fail(ErrorKind::denied, "NOPERM"));
  EXPECT_EQ(bench_.after(3s), 1);
  const auto warns_of = [](const char* cause) {
    return testing::AllOf(HasSubstr("cannot see which"), HasSubstr(cause));
  };
  EXPECT_THAT(bench_.logged, Contains(warns_of("no route")).Times(1));
  EXPECT_THAT(bench_.logged, Contains(warns_of("NOPERM")).Times(1));
}

TEST_F(BusyWorkers, FallbackWaitsOnlyForAQueueThatIsKnownToHaveWorkers) {
  start("{}", "{fallback: {failureThreshold: 1, replicas: 1}, " + std::string(kHasty.substr(1)));
  probe_->answer = fail("down");
  probe_->expects = true;
  bench_.set_failing(true);
  EXPECT_EQ(bench_.after(1h), 3);
  probe_->expects = false;
  EXPECT_EQ(bench_.after(3s), 1);
}

TEST_F(BusyWorkers, WorkThatComesDuringTheQuestionCancelsTheScaleIn) {
  start();
  probe_->takes = 500ms;
  bench_.fill(0);
  bench_.after(100ms);
  bench_.fill(15);
  bench_.after(10s);
  EXPECT_THAT(bench_.writes, testing::IsEmpty());
}

TEST_F(BusyWorkers, AHoldDelaysNoScaleOutAndSurvivesAnEditOfTheTriggers) {
  start();
  set_busy({"w-0", "w-1", "w-2"});
  probe_->takes = 5s;
  bench_.fill(5);
  bench_.after(8s);
  bench_.apply(scaled_object("{triggers: [{type: queue, name: edited}], " + std::string(kHasty.substr(1))));
  EXPECT_EQ(bench_.after(20s), 3);
  bench_.fill(20);
  EXPECT_EQ(bench_.after(1ms), 4);
}

}  // namespace
}  // namespace spate
