#include "engine/telemetry/usage_meter.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <random>

#include "simulate/workers.h"

namespace spate {
namespace {

using simulate::Batch;

// What the queue's server tells, and whether it announces changes.
enum class Server : uint8_t {
  stream,   // A counter and the items in flight.
  topic,    // A counter, and a length that includes the items in flight.
  list,     // The waiting items, with a notice of the first change after each read.
  visible,  // The waiting items and those in flight.
  waiting,  // Only the waiting items.
};

// A meter that watches simulated workers, whose true figures are known. There is a replica for every five items that
// wait, and after half a minute with no work there is none.
class MeterBench {
 public:
  struct Settings {
    int least = 0;
    int most = 0;
    double spread = 0;
    Duration stated_item_time{};
  };

  MeterBench(Server server, std::vector<Batch> batches, simulate::WorkerModel model, Settings settings)
      : load{.batches = std::move(batches), .item_time = 2s, .item_spread = settings.spread},
        items(load.draw(1)),
        workers(loop, loop.now(), items, model),
        server_(server),
        settings_(settings) {
    workers.on_change = [this] { on_change(); };
    reading_.soon();
    loop.advance(load.length() + 10min);
  }

  double work_seconds() const {
    double seconds = 0;
    for (const simulate::Item& item : items) seconds += to_seconds(item.takes);
    return seconds / workers.model().concurrency;
  }

  VirtualLoop loop;
  simulate::Load load;
  std::vector<simulate::Item> items;
  simulate::Workers workers;
  UsageTotals totals;
  UsageMeter meter{totals, /*of_jobs=*/false, loop.now()};

 private:
  void on_change() {
    meter.counted({workers.replicas(), workers.ready()}, loop.now());
    const bool changed = std::pair(workers.arrived(), workers.waiting()) != seen_;
    if (server_ != Server::list || !changed || pushed_at_ != kNever) return;
    pushed_at_ = loop.now();
    reading_.no_later_than(std::max(loop.now(), read_at_ + 200ms));
  }

  QueueState state() const {
    QueueState state{.length = static_cast<double>(workers.waiting()), .pushed = server_ == Server::list};
    if (server_ == Server::stream || server_ == Server::visible) state.in_flight = workers.in_flight();
    if (server_ == Server::stream || server_ == Server::topic) state.arrivals = workers.arrived();
    state.length_includes_taken = server_ == Server::topic;
    if (state.length_includes_taken) state.length += workers.in_flight();
    return state;
  }

  void read() {
    const Time now = loop.now();
    const Time pushed_at = std::exchange(pushed_at_, kNever);
    meter.queue_read(0, {state(), read_at_, pushed_at == kNever ? std::nullopt : std::optional(pushed_at - read_at_)},
                     now);
    read_at_ = now;
    seen_ = {workers.arrived(), workers.waiting()};
    if (workers.waiting() + workers.in_flight() > 0) busy_at_ = now;
    while (workers.replicas() < std::clamp((workers.waiting() + 4) / 5, settings_.least, settings_.most))
      workers.add_pod();
    while (now > busy_at_ + 30s && workers.replicas() > settings_.least) workers.remove_pod();
    meter.counted({workers.replicas(), workers.ready()}, now);
    meter.set_item_time(settings_.stated_item_time);
    reading_.after(server_ == Server::list ? 10s : 1s);
  }

  Server server_;
  Settings settings_;
  Time read_at_ = kLongAgo;
  Time pushed_at_ = kNever;
  Time busy_at_ = kLongAgo;
  std::pair<int, int> seen_;
  Alarm reading_{loop, [this] { read(); }};
};

struct Traffic {
  const char* name;
  std::vector<Batch> batches;
  int least = 0;
  int most = 20;
};

// The meter's figures over the true ones. The idle share is given as a difference instead.
struct Accuracy {
  double items;
  double work;
  double idle_share;
  double mean_wait;
  double longest_wait;
};

Accuracy measure(Server server, const Traffic& traffic, double spread, Duration stated_item_time = {}) {
  MeterBench bench(server, traffic.batches, {}, {traffic.least, traffic.most, spread, stated_item_time});
  const simulate::Figures truth = bench.workers.figures();
  const UsageSummary usage = bench.meter.summary(bench.loop.now());
  const UsageMeter::Workers model = bench.meter.workers();
  EXPECT_NEAR(usage.replica_seconds / truth.replica_seconds, 1, 0.001);
  EXPECT_NEAR(to_seconds(model.start_time.value_or(0s)), 5, 0.01);
  // A wait is known only to within the second between two polls.
  return {.items = usage.items.value_or(0) / bench.load.items(),
          .work = usage.items.value_or(0) * to_seconds(model.item_time.value_or(0s)) / bench.work_seconds(),
          .idle_share = (usage.idle_seconds.value_or(-1e9) + bench.work_seconds()) / truth.replica_seconds - 1,
          .mean_wait = (usage.mean_wait.value_or(-1) + 1) / (truth.mean_wait + 1),
          .longest_wait = (usage.longest_wait.value_or(-1) + 1) / (truth.longest_wait + 1)};
}

void expect_close(Server server, const std::vector<Traffic>& traffics, Duration stated_item_time = {}) {
  const bool has_counter = server == Server::stream || server == Server::topic;
  for (const Traffic& traffic : traffics) {
    for (const double spread : {0.05, 1.0}) {
      SCOPED_TRACE(fmt::format("server {}, {}, spread {}", static_cast<int>(server), traffic.name, spread));
      const Accuracy seen = measure(server, traffic, spread, stated_item_time);
      EXPECT_NEAR(seen.items, 1, has_counter ? 0.001 : 0.15);
      EXPECT_NEAR(seen.work, 1, 0.12);
      EXPECT_NEAR(seen.idle_share, 0, 0.04);
      EXPECT_NEAR(seen.mean_wait, 1, 0.15);
      EXPECT_NEAR(seen.longest_wait, 1, has_counter ? 0.25 : 0.5);
    }
  }
}

// In each of these a backlog drains while nothing arrives, which shows how fast the replicas are.
std::vector<Traffic> with_bursts() {
  return {
      {"one burst", {{10s, 1000}}},
      {"small bursts", {{10s, 100}, {3min, 60}, {6min, 200}, {9min, 100}}},
      {"a burst and then steady", {{10s, 400}, {2min, 1500, 5min}}},
      {"a burst and then too many", {{10s, 400}, {2min, 2000, 5min}}, 0, 10},
      {"a burst and then a trickle", {{10s, 300}, {2min, 300, 10min}}, 5, 10},
  };
}

std::vector<Traffic> without_pause() {
  return {
      {"steady", {{10s, 3000, 10min}}},
      {"too many", {{10s, 2000, 5min}}, 0, 10},
      {"fast", {{10s, 6000, 150s}}, 0, 100},
      {"a burst in steady traffic", {{10s, 1000, 5min}, {310s, 600}, {310s, 1000, 5min}}, 0, 12},
  };
}

TEST(UsageMeter, IsCloseToTheTruthWithACounterOrWithNotices) {
  for (const Server server : {Server::stream, Server::topic, Server::list}) {
    expect_close(server, with_bursts());
    expect_close(server, without_pause());
  }
}

TEST(UsageMeter, IsCloseToTheTruthWithNeitherOnceTheItemTimeIsKnown) {
  expect_close(Server::visible, with_bursts());
  expect_close(Server::visible, without_pause(), 2s);
}

TEST(UsageMeter, UntilThenItSeesFewerAndLongerItemsButTheSameWork) {
  for (const Traffic& traffic : without_pause()) {
    const Accuracy seen = measure(Server::visible, traffic, 1);
    EXPECT_NEAR(seen.work, 1, 0.02) << traffic.name;
    EXPECT_NEAR(seen.idle_share, 0, 0.02) << traffic.name;
    EXPECT_GE(seen.mean_wait, 1) << traffic.name;
  }
}

TEST(UsageMeter, ClaimsNoIdleShareWhereItemsCanPassUnseen) {
  MeterBench bench(Server::waiting, {{10s, 300}, {2min, 600, 10min}}, {}, {10, 10});
  const UsageSummary usage = bench.meter.summary(bench.loop.now());
  EXPECT_EQ(bench.meter.basis(), ArrivalBasis::lower_bound);
  EXPECT_LT(usage.items, 400);
  EXPECT_EQ(usage.idle_seconds, std::nullopt);
}

TEST(UsageMeter, AListThatNeverHadABacklogHasItemsButNoItemTime) {
  MeterBench bench(Server::list, {{10s, 6000, 5min}}, {}, {80, 80});
  const UsageSummary usage = bench.meter.summary(bench.loop.now());
  EXPECT_NEAR(usage.items.value_or(0), 6000, 600);
  EXPECT_EQ(bench.meter.workers().item_time, std::nullopt);
  EXPECT_EQ(usage.idle_seconds, std::nullopt);
}

TEST(UsageMeter, TheLastItemsThatLeaveAListAreNoArrivals) {
  MeterBench bench(Server::list, {{10s, 2000}}, {}, {0, 100, 0.5});
  EXPECT_NEAR(bench.meter.arrivals(), 2000, 1);
}

TEST(UsageMeter, CountsItemsThatComeToAListAtEvenIntervals) {
  for (const Duration interval : {700ms, 51ms, 13ms}) {
    std::vector<Batch> batches;
    for (int i = 0; i * interval < 2min; ++i) batches.push_back({10s + i * interval, 1});
    MeterBench bench(Server::list, batches, {}, {200, 200});
    EXPECT_NEAR(bench.meter.arrivals() / bench.load.items(), 1, 0.25) << describe(interval);
  }
}

TEST(UsageMeter, GivesReplicasThatHoldSeveralItemsTheirTrueSpeed) {
  for (const simulate::WorkerModel& model : {simulate::WorkerModel{.concurrency = 4}, {.prefetch = 5}}) {
    MeterBench bench(Server::stream, {{10s, 4000}, {10min, 200, 5min}}, model, {1, 10, 0.5});
    const auto seen = bench.meter.workers();
    EXPECT_NEAR(to_seconds(seen.item_time.value_or(0s)) / seen.items_at_once, 2.0 / model.concurrency, 0.1);
  }
}

// For tests that move the queue by hand.
struct ByHand {
  void read(double length, Duration later = 1s, size_t trigger = 0, std::optional<double> arrivals = {}) {
    read_state({.length = length, .in_flight = 0, .arrivals = arrivals}, later, trigger);
  }
  void read_state(const QueueState& state, Duration later = 1s, size_t trigger = 0) {
    now += later;
    meter.queue_read(trigger, {state, read_at.contains(trigger) ? read_at[trigger] : kLongAgo}, now);
    read_at[trigger] = now;
  }

  bool of_jobs = false;
  Time now;
  std::map<size_t, Time> read_at;
  UsageTotals totals;
  UsageMeter meter{totals, of_jobs, now};
};

TEST(UsageMeter, ItemsThatNobodyTakesHaveALongWait) {
  ByHand queue;
  queue.read(0);
  for (int minute = 0; minute <= 60; ++minute) queue.read(7, 1min);
  const UsageSummary usage = queue.meter.summary(queue.now);
  EXPECT_NEAR(usage.mean_wait.value_or(0), 3600, 60);
  EXPECT_NEAR(usage.longest_wait.value_or(0), 3600, 60);
  EXPECT_NEAR(queue.meter.summary(queue.now + 50s).mean_wait.value_or(0), usage.mean_wait.value_or(0) + 50, 0.1);
}

TEST(UsageMeter, WhatWaitedAtTheStartIsInTheTraceButNotInTheCounter) {
  ByHand queue;
  queue.read(50, 1s, 0, 9000);
  queue.read(52, 1s, 0, 9005);
  EXPECT_EQ(queue.meter.summary(queue.now).items, 55);
  EXPECT_EQ(queue.meter.arrivals(), 5);
}

TEST(UsageMeter, ACounterThatRestartsOrJoinsAddsNoBurst) {
  ByHand queue;
  queue.read(0, 1s, 0, 9000);
  queue.read(0, 1s, 1, 70'000);
  queue.read(0, 1s, 0, 9010);
  queue.read(0, 1s, 1, 70'020);
  queue.read(0, 1s, 1, 0);
  queue.read(0, 1s, 1, 3);
  queue.read_at.clear();
  queue.read(0, 1s, 0, 5'000'000);
  EXPECT_EQ(queue.meter.arrivals(), 33);
}

TEST(UsageMeter, WorkersThatAcknowledgeAtOnceAreNotCalledIdle) {
  ByHand queue;
  queue.meter.counted({.replicas = 2, .ready = 2}, queue.now);
  for (int second = 0; second < 100; ++second) queue.read(0, 1s, 0, 5 * second);
  EXPECT_EQ(queue.meter.summary(queue.now).items, 495);
  EXPECT_EQ(queue.meter.summary(queue.now).idle_seconds, std::nullopt);
}

TEST(UsageMeter, TimeInWhichTheQueueIsNotReadCostsButIsNotCalledIdle) {
  ByHand queue;
  queue.meter.counted({.replicas = 2, .ready = 2, .draining = 1}, queue.now);
  queue.read(0);
  queue.read(0, 1min);
  EXPECT_NEAR(queue.meter.summary(queue.now).idle_seconds.value_or(0), 2 * 61, 1);
  for (const Duration later : {2h, 30h}) {
    const UsageSummary usage = queue.meter.summary(queue.now + later);
    EXPECT_NEAR(usage.replica_seconds, 3 * to_seconds(std::min<Duration>(later + 61s, 24h)), 1);
    EXPECT_EQ(usage.idle_seconds, std::nullopt);
  }
}

TEST(UsageMeter, TheItemsOfAnOutageAreSpreadOverItAndSayNothingOfTheWorkers) {
  ByHand queue;
  const UsageMeter::Counts counts{.replicas = 2, .ready = 2};
  queue.meter.counted(counts, queue.now);
  for (int second = 0; second < 100; ++second) queue.read_state({.length = 9, .in_flight = 2, .arrivals = second});
  const Time began = queue.now;
  for (int minute = 0; minute < 120; ++minute) queue.meter.counted(counts, queue.now += 1min);
  EXPECT_TRUE(queue.meter.has_gap(Time(), queue.now));
  queue.read_state({.length = 9, .in_flight = 2, .arrivals = 99 + 7201});
  queue.read_state({.length = 9, .in_flight = 2, .arrivals = 99 + 7202});

  EXPECT_TRUE(queue.meter.has_gap(began, queue.now));
  EXPECT_NEAR(queue.meter.log().sum(began).items, 7202, 1);
  EXPECT_NEAR(queue.meter.log().sum(queue.now - 1min).items, 60, 1);
  EXPECT_NEAR(to_seconds(queue.meter.workers().item_time.value_or(0s)), 2, 0.1);
  EXPECT_EQ(queue.meter.workers().items_at_once, 1);
  EXPECT_LT(queue.meter.summary(queue.now).longest_wait, 20);
}

TEST(UsageMeter, ItemsThatStayInFlightOrVanishWithNoReplicaSayNothingOfTheWorkers) {
  ByHand queue;
  for (int second = 0; second < 100; ++second) queue.read_state({.length = 500.0 - second, .in_flight = 3});
  EXPECT_EQ(queue.meter.workers().item_time, std::nullopt);
  queue.meter.counted({.replicas = 3, .ready = 3}, queue.now);
  queue.read_state({.length = 400, .in_flight = 3});
  EXPECT_EQ(queue.meter.workers().items_at_once, 1);
}

TEST(UsageMeter, TheReplicasOfATargetThatIsFoundHaveNoStartTime) {
  ByHand queue;
  queue.meter.target_lost(queue.now);
  queue.meter.counted({.replicas = 5, .ready = 5}, queue.now + 1s);
  EXPECT_EQ(queue.meter.workers().start_time, std::nullopt);
}

TEST(UsageMeter, JobsAreTimedOnlyOnceEnoughOfThemHaveFinished) {
  ByHand queue{.of_jobs = true};
  queue.meter.counted({}, queue.now);
  queue.read_state({.length = 20});
  queue.meter.counted({.replicas = 20}, queue.now);
  queue.meter.counted({.replicas = 20, .ready = 20}, queue.now += 4s);
  for (int minute = 0; minute < 60; ++minute) queue.read_state({}, 1min);
  EXPECT_EQ(queue.meter.workers().item_time, std::nullopt);
  queue.meter.counted({}, queue.now);
  queue.read_state({});
  EXPECT_NEAR(to_seconds(queue.meter.workers().item_time.value_or(0s)), 3600, 100);
  EXPECT_EQ(queue.meter.workers().start_time, 4s);
  EXPECT_EQ(queue.meter.summary(queue.now).idle_seconds, std::nullopt);
}

TEST(UsageMeter, GivesFiniteFiguresWhateverTheServerSays) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> figures{0, 1, 50, -3, 1e12, 1e300, Limits::infinity(), Limits::quiet_NaN()};
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random(seed);
    const auto figure = [&] { return figures[random() % figures.size()]; };
    ByHand queue{.of_jobs = seed % 3 == 0};
    for (int step = 0; step < 200; ++step) {
      const int replicas = static_cast<int>(random() % 3) * 5000;
      queue.meter.counted({replicas, replicas}, queue.now);
      const double arrivals = queue.meter.arrivals();
      queue.read_state({.length = figure(), .in_flight = figure(), .arrivals = figure()},
                       std::vector<Duration>{0s, 1s, 9min, 30h}[random() % 4], random() % 2);
      const UsageSummary usage = queue.meter.summary(queue.now);
      ASSERT_TRUE(std::isfinite(queue.meter.arrivals() + usage.items.value_or(0) + usage.idle_seconds.value_or(0) +
                                usage.mean_wait.value_or(0) + usage.longest_wait.value_or(0)))
          << "seed " << seed;
      ASSERT_GE(queue.meter.arrivals(), arrivals) << "seed " << seed;
      ASSERT_GE(queue.meter.workers().item_time.value_or(0s), 0s) << "seed " << seed;
      ASSERT_TRUE(std::ranges::is_sorted(queue.meter.log().periods(kLongAgo), {}, &UsageLog::Period::start));
    }
  }
}

TEST(UsageLog, KeepsTheTotalAndEveryBurstOfADayWithinItsBound) {
  std::mt19937 random(1);
  UsageTotals totals;
  UsageLog log(totals, Time());
  double total = 0;
  for (int second = 2; second <= 86'400; second += 2) {
    const int items = second % 3600 == 0 ? 500 : std::poisson_distribution(6.0)(random);
    total += items;
    log.append(Time() + second * 1s, {.items = static_cast<float>(items)});
    ASSERT_LE(totals.periods, UsageLog::kMostPeriods);
  }
  EXPECT_NEAR(log.sum(Time()).items, total, 1);
  const auto periods = log.periods(Time());
  for (int hour = 1; hour <= 24; ++hour) {
    const auto burst = std::ranges::find(periods, Time() + hour * 1h - 2s, &UsageLog::Period::start);
    ASSERT_NE(burst, periods.end()) << hour;
    EXPECT_EQ(burst->usage.items, 500) << hour;
  }
}

TEST(UsageLog, ForgetsAfterADayAndTakesLittleRoomAtRest) {
  UsageTotals totals;
  UsageLog log(totals, Time());
  log.append(Time() + 1min, {.items = 9, .replica_seconds = 600, .longest_wait = 5});
  for (int minute = 2; minute <= 72 * 60; ++minute) log.append(Time() + minute * 1min, {.replica_seconds = 120});
  const Usage usage = log.sum(log.end() - 24h);
  EXPECT_EQ(std::pair(usage.items, usage.longest_wait), std::pair(0.0F, 0.0F));
  EXPECT_NEAR(usage.replica_seconds, 2 * 86'400, 1);
  EXPECT_LE(totals.periods, 2U);
}

TEST(UsageLog, ManyBusyObjectsShareOneBound) {
  UsageTotals totals;
  {
    std::deque<UsageLog> logs;
    for (int i = 0; i < 200; ++i) logs.emplace_back(totals, Time());
    for (int step = 1; step <= 400; ++step) {
      for (UsageLog& log : logs) log.append(Time() + step * 2s, {.items = static_cast<float>(step % 7)});
      ASSERT_LE(totals.periods, UsageLog::kSharedPeriods + logs.size());
    }
    EXPECT_EQ(logs.back().sum(Time()).items, 1198);
  }
  EXPECT_EQ(std::pair(totals.logs, totals.periods), std::pair(size_t{0}, size_t{0}));
}

}  // namespace
}  // namespace spate
