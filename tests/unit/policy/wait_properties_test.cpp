// What must hold for a wait target under any readings. The sanitizers catch overflows and bad conversions.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "policy/wait/sizer.h"
#include "support/wait_bench.h"

namespace spate {
namespace {

using Tells = WorkerPool::Tells;

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  int count(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  bool one_in(int tries) { return count(1, tries) == 1; }
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[count(0, static_cast<int>(values.size()) - 1)];
  }

 private:
  std::mt19937 random_;
};

double any_number(Chance& chance) {
  return chance.one_in(4) ? chance.pick({0.0, -5.0, 1e-9, 0.3, 1e6, 1e19, 1e300}) : chance.count(0, 40);
}

// The fields have nothing to do with each other. Those that are present mostly stay so, or little would be learnt.
QueueState next_state(Chance& chance, QueueState state) {
  if (chance.one_in(20)) {
    state = {.length_includes_taken = chance.one_in(3), .pushed = chance.one_in(3)};
    if (!chance.one_in(3)) state.in_flight = 0;
    if (!chance.one_in(3)) state.arrivals = 0;
    if (chance.one_in(4)) state.most_consumers = chance.pick({-1, 0, 3, std::numeric_limits<int>::max()});
    if (chance.one_in(4)) state.staleness = chance.pick<Duration>({5s, 4min});
  }
  if (!chance.one_in(3)) state.length = any_number(chance);
  if (state.in_flight && !chance.one_in(3)) state.in_flight = any_number(chance);
  if (state.arrivals) *state.arrivals += any_number(chance);
  state.oldest_wait.reset();
  if (chance.one_in(5)) state.oldest_wait = chance.pick<Duration>({-1h, 0s, 20s, 24h * 365 * 60});
  return state;
}

void expect_sane(const WaitReport& report) {
  for (const double number :
       {report.waiting, report.in_flight.value_or(0), report.arrival_rate, report.items_at_once, report.load})
    EXPECT_TRUE(std::isfinite(number) && number >= 0) << number;
  for (const Duration time :
       {report.item_time.value_or(0s), report.start_time, report.expected_wait.value_or(0s), report.keeps_idle_for})
    EXPECT_GE(time, 0s);
  EXPECT_GE(std::min({report.needed, report.reserve, report.replicas}), 0);
}

TEST(WaitProperties, AbsurdReadingsBreakNoRule) {
  for (unsigned seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Chance chance(seed);
    ScaledObject object = scaled_object(seed % 2 == 0 ? "{}" : "triggers: [{type: queue}, {type: queue}]");
    object.min_replicas = chance.count(0, 2);
    object.max_replicas = chance.pick({2, 50, 100'000});
    object.annotations.target_wait = chance.pick<Duration>({100ms, 30s, 24h});
    object.annotations.item_time = chance.pick<Duration>({0s, 0s, 1ms, 2s, 24h});
    Recommender recommender;
    std::vector<QueueState> states(object.triggers.size());
    std::vector<Sample> samples(states.size());
    Situation situation{
        .replicas = object.min_replicas, .grace = chance.pick<Duration>({0s, 30s, 1h}), .samples = samples};
    for (int step = 0; step < 100 && !HasFailure(); ++step) {
      const Time now = situation.now += chance.pick<Duration>({0s, 1ns, 200ms, 1s, 1s, 1s, 20s, 10min, 24h * 30});
      if (chance.one_in(2)) situation.ready = std::max(situation.replicas + chance.count(-3, 1), 0);
      for (size_t i = 0; i < states.size(); ++i) {
        states[i] = next_state(chance, states[i]);
        samples[i] = chance.one_in(15) ? Sample{.failing_since = now, .taken_at = now} : queue_sample(states[i], now);
      }
      const Decision decision = recommender.decide(object, situation);
      const bool blind = std::ranges::any_of(samples, [](const Sample& sample) { return !sample.reading; });
      EXPECT_GE(decision.replicas, blind ? situation.replicas : object.min_replicas);
      EXPECT_LE(decision.replicas, object.max_replicas);
      EXPECT_GT(decision.review_at, now);
      if (const WaitReport* report = recommender.wait_report()) expect_sane(*report);
      if (decision.replicas != situation.replicas) recommender.scaled(object, decision, now);
      situation.replicas = decision.replicas;
    }
  }
}

TEST(WaitProperties, MoreArrivalsNeverNeedFewerReplicas) {
  const ScaledObject object = scaled_object("{}", kWait30s);
  for (unsigned seed = 1; seed <= 5 && !HasFailure(); ++seed) {
    Chance chance(seed);
    WorkerPool pool({.item_time = chance.count(1, 10) * 1s, .start_time = chance.count(1, 40) * 1s}, seed);
    WaitSizer sizer;
    const auto propose = [&](WaitSizer& one, int more) {
      QueueState state = pool.state();
      state.length += more;
      state.arrivals = pool.arrivals + more;
      const Situation situation{.now = pool.now(), .replicas = pool.replicas(), .ready = pool.ready(), .grace = 30s};
      one.propose({object,
                   situation,
                   {.state = state, .queues = 1, .read_at = pool.now(), .items_per_replica = 5},
                   pool.now().time_since_epoch(),
                   100});
      return *one.report();
    };
    for (int step = 0; step < 80; ++step) {
      if (step % 20 == 0) pool.settings.rate = chance.count(0, 5);
      for (int tick = 0; tick < 8; ++tick) pool.tick();
      WaitSizer twin = sizer;
      const WaitReport report = propose(sizer, 0);
      EXPECT_GE(propose(twin, chance.pick({1, 10, 1000})).needed, report.needed)
          << "seed " << seed << ", step " << step;
      pool.scale(std::min(report.replicas, 100));
    }
  }
}

// Once the window is over, a scale-in may interrupt an item, as it may without a wait target.
TEST(WaitProperties, NoReplicaGoesEarlyWhileALongItemRuns) {
  for (unsigned seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Chance chance(seed);
    WaitBench bench({.tells = chance.pick({Tells::counter_and_in_flight, Tells::counter_and_unfinished,
                                           Tells::in_flight, Tells::unfinished}),
                     .item_time = chance.count(45, 120) * 1s,
                     .start_time = chance.count(1, 40) * 1s,
                     .items_at_once = chance.pick<size_t>({1, 1, 4})},
                    "maxReplicaCount: 20", fmt::format("{{spate.sh/target-wait: {}s}}", chance.pick({10, 60, 300})),
                    seed);
    bench.poll = 5s;
    Time rose_at = kLongAgo;
    const auto poll = [&] {
      const int before = bench.pool.replicas();
      const int after = bench.after(bench.poll);
      if (after > before) rose_at = bench.pool.now();
      if (after < before && bench.pool.in_flight() > 0) EXPECT_LE(rose_at, bench.pool.now() - 300s);
    };
    for (int step = 0; step < 10; ++step) {
      bench.pool.add(chance.pick({0, 0, 1, 3, 20}));
      bench.failing_since = chance.one_in(6) ? std::optional(bench.pool.now()) : std::nullopt;
      for (int polls = chance.count(1, 30); polls > 0; --polls) poll();
    }
    bench.failing_since.reset();
    bench.until_drained();
    EXPECT_LT(bench.until_at_most(0), 20min);
    EXPECT_EQ(bench.pool.waiting(), 0);
  }
}

}  // namespace
}  // namespace spate
