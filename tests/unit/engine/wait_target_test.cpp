// A wait target in the whole engine: with probes of the workers, edits of the object, and restarts.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/engine_bench.h"
#include "support/wait_bench.h"

namespace spate {
namespace {

// The engine in a closed loop with a WorkerPool.
class Farm final : private Pods {
 public:
  explicit Farm(const WorkerPool::Settings& settings, std::string_view annotations = kWait30s)
      : object(scaled_object("{}", annotations)), pool(settings) {
    engine.services().provide<Pods>(*this);
    engine.grace = settings.grace;
    engine.on_write = [this](int /*from*/, int to) { pool.scale(to, engine.chosen); };
    queue().pushes = false;
    queue().interval = 2s;
    show_pool();
  }

  EngineBench::Queue& queue() { return engine.queues["q"]; }
  void start() { engine.apply(object); }
  // Lets the trigger tell which workers are busy. With a `gap`, it sees none of them and says so.
  void add_probe(const std::string& gap) { queue().probe = std::make_shared<Probe>(pool, gap); }

  CountRange run(Duration duration) {
    CountRange counts;
    for (const Time end = pool.now() + duration; pool.now() < end;) {
      pool.tick();
      show_pool();
      engine.after(WorkerPool::kTick);
      counts.add(engine.replicas);
    }
    return counts;
  }

  ScaledObject object;
  WorkerPool pool;
  EngineBench engine;

 private:
  struct Probe final : WorkerProbe {
    Probe(const WorkerPool& its_pool, std::string its_gap) : pool(its_pool), gap(std::move(its_gap)) {}
    Task<Result<WorkerReport>> ask(Duration /*held_for*/) override {
      WorkerReport report{.gap = gap, .ask_again_in = 5s};
      for (const auto& pod : pool.pods()) {
        if (gap.empty() && !pod.left.empty()) report.workers.push_back({.name = pod.name, .busy = true});
      }
      co_return report;
    }
    bool expects_workers() const override { return true; }

    const WorkerPool& pool;
    std::string gap;
  };

  struct PoolPods final : WatchedPods {
    explicit PoolPods(const WorkerPool& its_pool) : pool(its_pool) {}
    Task<Result<std::vector<Pod>>> list() override {
      std::vector<Pod> pods;
      for (const auto& pod : pool.pods()) {
        const bool ready = pod.ready_at <= pool.now();
        pods.push_back({.name = pod.name,
                        .phase = ready ? Pod::Phase::running : Pod::Phase::pending,
                        .terminating = pod.removed(),
                        .ready = ready});
      }
      co_return pods;
    }
    Task<Result<UsageSamples>> usage() override { co_return fail("not measured"); }
    Duration usage_interval() const override { return 1s; }

    const WorkerPool& pool;
  };

  std::unique_ptr<WatchedPods> of_target(const ObjectKey&) override { return std::make_unique<PoolPods>(pool); }
  std::unique_ptr<WatchedPods> selected(const std::string&, const LabelSelector&, std::function<void()>) override {
    return nullptr;
  }

  void show_pool() {
    const QueueState before = queue().state.value_or(QueueState());
    const QueueState state = pool.state();
    queue().state = state;
    if (std::exchange(engine.started, pool.ready()) != pool.ready()) engine.set_replicas(engine.replicas);
    if (state.length != before.length || state.in_flight != before.in_flight || state.arrivals != before.arrivals)
      engine.fill(pool.value());
  }
};

// Gives many replicas an item that outlasts the grace period, and one of them a far longer one. Returns when only that
// one is left.
void leave_one_long_item(Farm& farm) {
  farm.start();
  farm.pool.add(1, 6min);
  farm.pool.add(29, 45s);
  while (farm.pool.waiting() + farm.pool.in_flight() > 1 && farm.pool.now() < Time(4min)) farm.run(1s);
  ASSERT_EQ(farm.pool.in_flight(), 1);
}

TEST(WaitTarget, IsMetOnAPolledQueueAndOnOneThatPushes) {
  for (const bool pushes : {false, true}) {
    Farm farm({.rate = 2, .item_time = 5s});
    farm.queue().pushes = pushes;
    farm.start();
    farm.run(2min);
    farm.pool.settings.rate = 0;
    farm.run(1min);
    EXPECT_LE(farm.pool.usual_wait(), 30) << pushes;
    EXPECT_LE(farm.pool.cost(), 1.7) << pushes;
    EXPECT_EQ(farm.engine.replicas, 0) << pushes;
  }
}

TEST(WaitTarget, RemovesIdleReplicasBesideALongItemOnlyIfItCanTellWhichTheyAre) {
  const struct {
    const char* name;
    const char* gap;  // Null for no probe.
    std::string_view annotations;
    bool early;
  } rows[] = {
      {"a probe", "", kWait30s, true},
      {"no probe", nullptr, kWait30s, false},
      {"a probe with a gap", "the command is denied", kWait30s, false},
      {"a probe that is turned off", "", "{spate.sh/target-wait: 30s, spate.sh/max-hold: 0s}", false},
  };
  for (const auto& row : rows) {
    Farm farm({}, row.annotations);
    if (row.gap != nullptr) farm.add_probe(row.gap);
    leave_one_long_item(farm);
    farm.run(1min);
    EXPECT_EQ(farm.engine.replicas == 1, row.early) << row.name << ": " << farm.engine.replicas;
    EXPECT_EQ(farm.pool.killed, 0) << row.name;
  }
}

TEST(WaitTarget, ScalesInByStepsWhileIdleReplicasTakeItemsInTurn) {
  // At each question, two other replicas are busy.
  struct RoundRobin final : WorkerProbe {
    explicit RoundRobin(const WorkerPool& its_pool) : pool(its_pool) {}
    Task<Result<WorkerReport>> ask(Duration /*held_for*/) override {
      WorkerReport report;
      for (int i = 0; i < 2 && !pool.pods().empty(); ++i)
        report.workers.push_back({.name = pool.pods()[(turn += 7) % pool.pods().size()].name, .busy = true});
      co_return report;
    }
    bool expects_workers() const override { return true; }

    const WorkerPool& pool;
    size_t turn = 0;
  };
  Farm farm({.rate = 1}, "{spate.sh/target-wait: 30s, spate.sh/item-time: 2s}");
  farm.queue().probe = std::make_shared<RoundRobin>(farm.pool);
  farm.engine.spare_time = 250ms;
  farm.pool.scale(40);
  farm.engine.set_replicas(40);
  farm.start();
  // The replicas that were there at the start stay for the window, and are then all due to go at once.
  farm.run(5min);
  farm.run(1min);
  EXPECT_LE(farm.engine.replicas, 6);
}

TEST(WaitTarget, AnEditOrARestartKillsNothing) {
  const struct {
    const char* name;
    std::string_view annotations;
    bool restarts;
  } rows[] = {
      {"the annotation is removed", "{}", false},
      {"the target is changed", "{spate.sh/target-wait: 10m}", false},
      {"KEDA's pace is asked for", "{spate.sh/target-wait: 30s, spate.sh/pace: keda}", false},
      {"a restart", kWait30s, true},
  };
  for (const auto& row : rows) {
    Farm farm({});
    leave_one_long_item(farm);
    const int before = farm.engine.replicas;
    const ScaledObject edited = scaled_object("{}", row.annotations);
    row.restarts ? farm.engine.restart(edited) : farm.engine.apply(edited);
    EXPECT_EQ(farm.run(1min).low, before) << row.name;
    EXPECT_EQ(farm.pool.killed, 0) << row.name;
  }
}

TEST(WaitTarget, ARestartInTheMiddleOfABacklogCausesNoDipAndNoSurge) {
  using Tells = WorkerPool::Tells;
  for (const Tells tells : {Tells::counter_and_in_flight, Tells::counter_and_unfinished, Tells::in_flight}) {
    SCOPED_TRACE(static_cast<int>(tells));
    Farm farm({.tells = tells, .rate = 5}, "{spate.sh/target-wait: 1m}");
    farm.start();
    farm.run(150s);
    const int before = farm.engine.replicas;
    tells == Tells::counter_and_in_flight ? farm.engine.fail_over(farm.object, 0s) : farm.engine.restart(farm.object);
    farm.pool.reset_results();
    const CountRange counts = farm.run(90s);
    EXPECT_GE(counts.low, std::min(before, 9));
    EXPECT_LE(counts.high, 2 * before);
    EXPECT_LE(farm.pool.usual_wait(), 60);
  }
}

TEST(WaitTarget, AWorkloadThatHasNotStartedIsSizedAsFromZeroAndKeepsNoReplicaForTheWindow) {
  Farm farm({.item_time = 2s});
  farm.engine.held_back = true;
  farm.engine.set_replicas(1);
  farm.pool.add(40);
  farm.run(1s);
  farm.start();
  farm.run(1s);
  EXPECT_EQ(farm.engine.replicas, 8);
  farm.run(2min);
  EXPECT_EQ(farm.engine.replicas, 0);
}

TEST(WaitTarget, PodsThatBecomeReadyBetweenTwoPollsCauseNoSurge) {
  Farm farm({.item_time = 25s, .start_time = 1s}, "{spate.sh/target-wait: 30s, spate.sh/item-time: 25s}");
  farm.queue().interval = 10s;
  farm.pool.add(12);
  farm.run(1s);
  farm.start();
  EXPECT_LE(farm.run(1min).high, 12);
  EXPECT_EQ(farm.pool.waiting(), 0);
}

TEST(WaitTarget, DoesNoMoreAtRestThanAnyObject) {
  const auto reads_at_rest = [](std::string_view annotations) {
    Farm farm({}, annotations);
    farm.queue().pushes = true;
    farm.start();
    farm.pool.add(20);
    farm.run(1min);
    EXPECT_EQ(farm.engine.after(10min), 0);
    const int reads = farm.queue().reads;
    const int status_writes = farm.engine.status_writes;
    EXPECT_EQ(farm.engine.after(30min), 0);
    EXPECT_EQ(farm.engine.status_writes, status_writes);
    return farm.queue().reads - reads;
  };
  EXPECT_LE(reads_at_rest(kWait30s), reads_at_rest("{}"));
}

TEST(WaitTarget, LeavesATriggerThatIsNoQueueAsItWas) {
  EngineBench bench;
  bench.fill(50);
  bench.apply(scaled_object("triggers: [{type: gauge}]", "{spate.sh/target-wait: 1h, spate.sh/item-time: 1s}"));
  EXPECT_EQ(bench.after(1min), 10);
  bench.fill(0);
  EXPECT_EQ(bench.after(290s), 10);
  EXPECT_EQ(bench.after(20s), 0);
}

TEST(WaitTarget, AddsUpSeveralQueues) {
  const auto replicas_for = [](double first, double second) {
    EngineBench bench;
    bench.started = 0;
    bench.fill(first);
    bench.fill(second, "other");
    bench.apply(scaled_object("triggers: [{type: queue}, {type: queue, metadata: {name: other}}]",
                              "{spate.sh/target-wait: 1m, spate.sh/item-time: 2s}"));
    return bench.after(1s);
  };
  EXPECT_NEAR(replicas_for(300, 300), replicas_for(600, 0), 2);
  EXPECT_GT(replicas_for(300, 300), replicas_for(300, 0) * 3 / 2);
}

}  // namespace
}  // namespace spate
