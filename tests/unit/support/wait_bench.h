#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/recommender/recommender.h"
#include "policy/wait/report.h"
#include "support/objects.h"
#include "support/worker_pool.h"

namespace spate {

inline constexpr std::string_view kWait30s = "{spate.sh/target-wait: 30s}";

// What a queue's trigger with 5 items a replica gives to an object that has a wait target.
inline Sample queue_sample(const QueueState& state, Time at, double activation = 0) {
  const double value = state.length + state.in_flight.value_or(0);
  return {.reading = Reading{.metrics = {{"jobs", value, 5}},
                             .active = value > activation,
                             .queue = std::make_shared<const QueueState>(state)},
          .taken_at = at};
}

// A Recommender in a closed loop with a WorkerPool. It reads the queue, decides and scales once in each `poll`.
class WaitBench {
 public:
  explicit WaitBench(const WorkerPool::Settings& settings = {}, std::string_view spec = "{}",
                     std::string_view annotations = kWait30s, unsigned seed = 1)
      : object(scaled_object(spec, annotations)), pool(settings, seed) {}

  CountRange run(Duration duration) {
    CountRange counts;
    for (const Time end = pool.now() + duration; pool.now() < end;) {
      for (Duration passed{}; passed < poll; passed += WorkerPool::kTick) pool.tick();
      decide();
      counts.add(pool.replicas());
    }
    return counts;
  }
  int after(Duration duration) {
    run(duration);
    return pool.replicas();
  }
  // Runs until `done` returns true, and returns how long that took. Gives up after `limit`.
  template <class Condition>
  Duration until(const Condition& done, Duration limit = 20min) {
    const Time began = pool.now();
    while (!done() && pool.now() < began + limit) run(poll);
    return pool.now() - began;
  }
  Duration until_drained() {
    return until([this] { return pool.waiting() + pool.in_flight() == 0; });
  }
  Duration until_at_most(int replicas) {
    return until([&] { return pool.replicas() <= replicas; });
  }
  WaitReport report() const {
    return recommender_.wait_report() != nullptr ? *recommender_.wait_report() : WaitReport();
  }

  ScaledObject object;
  WorkerPool pool;
  Duration poll = 1s;
  double activation = 0;
  std::optional<Time> failing_since;
  int by_cron = 0;  // The replicas that the object's second trigger asks for, if it has one.
  ScheduleLimits schedules;
  BrakeState brake;
  Decision decision;

 private:
  void decide() {
    const Time now = pool.now();
    std::vector<Sample> samples{failing_since ? Sample{.failing_since = failing_since, .taken_at = now}
                                              : queue_sample(pool.state(), now, activation)};
    if (object.triggers.size() > 1) {
      const Metric metric{.name = "cron", .value = static_cast<double>(by_cron), .exact = true};
      samples.push_back({.reading = Reading{.metrics = {metric}, .active = by_cron > 0}, .taken_at = now});
    }
    const int from = pool.replicas();
    decision = recommender_.decide(object, {.now = now,
                                            .replicas = from,
                                            .ready = pool.ready(),
                                            .grace = pool.settings.grace,
                                            .samples = samples,
                                            .schedules = &schedules,
                                            .brake = brake});
    if (decision.replicas == from) return;
    if (brake.cap != nullptr) brake.cap->spend(decision.replicas - from, now);
    recommender_.scaled(object, decision, now);
    pool.scale(decision.replicas);
  }

  Recommender recommender_;
};

}  // namespace spate
