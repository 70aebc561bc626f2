#include "faults/drills.h"

#include <array>

#include "faults/referee/outcome.h"

namespace spate::faults {
namespace {

// A light load needs at most 5 replicas, which is below every maximum.
constexpr int kLightLoad = 25;
constexpr int kHeavyLoad = 130;

}  // namespace

void Drills::run(uint64_t number) {
  using Drill = std::pair<const char*, void (Drills::*)()>;
  static constexpr std::array kDrills{
      Drill{"a rise under strain", &Drills::rise_under_strain},
      Drill{"a rise beside hung writes", &Drills::rise_beside_hung_writes},
      Drill{"leaders die in turn", &Drills::leaders_die_in_turn},
      Drill{"a restore", &Drills::restore},
      Drill{"a freeze", &Drills::freeze},
      Drill{"a cap", &Drills::cap},
      Drill{"a target is recreated", &Drills::recreate_target},
      Drill{"a late write", &Drills::late_write},
      Drill{"an object is added to old workers", &Drills::add_object_to_old_workers},
      Drill{"a ScaledJob is edited", &Drills::edit_scaled_job},
      Drill{"a floor and a ceiling", &Drills::hold},
  };
  const auto& [name, drill] = kDrills.at(number % kDrills.size());
  world_.tell("drill: {}", name);
  (this->*drill)();
  world_.pass_until_expectations_are_met();
}

void Drills::settle(int fewest_items, int most_items) {
  // Long enough for a delayed write to arrive, and for the longest retry backoff to end.
  constexpr Duration kAftermath = 1min;
  people_.unblock_scaling();
  for (App& app : cluster_.apps) {
    app.cpu_load = 0;
    if (!app.drains()) people_.fill(app, dice_.count(fewest_items, most_items));
  }
  faults_.end_all();
  world_.pass(kAftermath);
  wait_until([this] { return world_.leader() == nullptr ? "nobody leads" : unsettled(cluster_); });
  world_.tell("all has come right");
}

void Drills::fall_quiet() {
  constexpr Duration kQuietFor = 70s;
  wait_until([&]() -> std::string {
    if (world_.loop.now() < world_.referee.last_write() + kQuietFor) return "it still writes";
    const JsonView checkpoints =
        cluster_.server.find("leases", "spate")["metadata"]["annotations"]["spate.sh/checkpoints"];
    return checkpoints.is_null() ? unsettled(cluster_) : "the Lease still holds " + checkpoints.string();
  });
}

void Drills::wait_until(const std::function<std::string()>& still_wrong) {
  constexpr Duration kLongestSettling = 20min;
  for (const Time limit = world_.loop.now() + kLongestSettling;; world_.pass(5s)) {
    const std::string wrong = still_wrong();
    if (wrong.empty()) return;
    if (world_.loop.now() > limit)
      throw RuleBroken(wrong + ", against the rule: all comes right once the faults have ended");
  }
}

void Drills::raise(App& app) { people_.fill(app, app.runs_jobs ? 10 : kHeavyLoad); }

// Returns once the next leader has taken over.
void Drills::kill_leader() {
  if (world_.leader() != nullptr) faults_.kill(*world_.leader());
  const Time limit = world_.loop.now() + 90s;
  while (world_.leader() == nullptr) {
    world_.pass(100ms);
    if (world_.loop.now() > limit) throw RuleBroken("nobody leads, against the rule: a standby takes over");
  }
}

void Drills::rise_under_strain() {
  settle(0, kLightLoad);
  const Duration round_trip = faults_.choose_round_trip();
  faults_.set_round_trip(round_trip);
  // spate needs a few renewals to lengthen its Lease for a slow API server.
  world_.pass(30s + 4 * round_trip);
  App& app = dice_.pick(cluster_.apps);
  if (!dice_.one_in(3)) faults_.churn(app, 5min);
  world_.pass(dice_.span(0s, 1s) + round_trip);
  raise(app);
  liveness_.expect_rise(app, {round_trip}, "while the API server is slow");
  world_.pass_until_expectations_are_met();
  cluster_.stop_churn();
}

void Drills::rise_beside_hung_writes() {
  // More than spate's limit on concurrent requests to /scale.
  constexpr int kHungObjects = 70;
  settle(0, kLightLoad);
  people_.fill_hung_namespace(kHungObjects);
  world_.pass(dice_.span(1s, 5s));
  App& app = dice_.pick(cluster_.apps);
  raise(app);
  liveness_.expect_rise(app, {}, "while another namespace's writes hang");
  world_.pass_until_expectations_are_met();
  people_.fill_hung_namespace(0);
}

void Drills::leaders_die_in_turn() {
  constexpr Duration kLongestLife = 12s;
  constexpr Duration kLongestTerm = kLongestLife + 8s;
  constexpr int kFewestDeaths = 4;
  settle(10, 30);
  for (App& app : cluster_.apps) {
    // The first takeover starts a timer again, and the timer may run out while there is no leader.
    if (!app.drains()) start_timer(app, {.extra = 2 * kLongestTerm});
    if (!app.has_wait_target()) continue;
    raise(app);
    liveness_.expect_rise(app, {.extra = 2 * kLongestTerm}, "while leaders keep dying");
  }
  // Without leader election there is no Lease to carry checkpoints, so the process is killed only once.
  if (!world_.flags.elects) {
    world_.pass(dice_.span(4s, kLongestLife));
    return kill_leader();
  }
  for (int deaths = 0; deaths < kFewestDeaths || liveness_.waiting(); ++deaths) {
    world_.pass(dice_.span(4s, kLongestLife));
    kill_leader();
  }
  for (App& app : cluster_.apps) app.queue.faulty_until = kLongAgo;
}

void Drills::start_timer(App& app, Liveness::Delay delay) {
  constexpr std::string_view kCircumstances = "while leaders keep dying";
  const int replicas = cluster_.replicas(app);
  // An HPA keeps its own windows, and cannot always get an answer from a process that is starting.
  if (app.min == 0 && (app.through_hpa || dice_.one_in(3))) {
    people_.fill(app, 0);
    liveness_.expect_rest(app, delay, kCircumstances);
  } else if (app.through_hpa) {
    raise(app);
  } else if (app.fallback > replicas) {
    faults_.break_queue(app, Queue::Fault::refuses, 4min);
    // The failure is first seen at the next read, and the scale-up window starts only once fallback has begun.
    liveness_.expect_fallback(app, {.extra = 2 * delay.extra}, kCircumstances);
  } else if (replicas > std::max(app.min, 1) && !dice_.one_in(3)) {
    people_.fill(app, 1);
    liveness_.expect_fall(app, delay, kCircumstances);
  } else {
    raise(app);
    liveness_.expect_rise(app, delay, kCircumstances);
  }
}

// The app is resumed only after the restore, so spate can answer the rise only if it hears of that edit.
void Drills::restore() {
  settle(0, kLightLoad);
  App& app = dice_.pick(cluster_.apps);
  people_.set_paused(app, true);
  world_.pass(1s);
  faults_.back_up();
  people_.edit_maximum(app, choose_maximum(app, dice_));
  world_.pass(dice_.span(1s, 70s));
  world_.pass(faults_.restore());
  people_.set_paused(app, false);
  raise(app);
  liveness_.expect_rise(app, {.extra = 30s}, "after a restore");
}

void Drills::freeze() {
  settle(1, kLightLoad);
  App& invalid = scaled_app();
  if (dice_.one_in(2)) people_.set_invalid(invalid, true);
  world_.pass(dice_.span(0s, 5s));
  // Requests that are waiting out a 429 when the freeze comes must be held back too.
  const bool is_throttled = dice_.one_in(2);
  if (is_throttled) {
    world_.tell("writes of Jobs are throttled");
    (*world_.leader())->link.throttled_until = world_.loop.now() + 1s;
    people_.add_schedule(cluster_.apps.back(), this_second(), json("{{'jobs': 5}}"));
    world_.pass(dice_.span(0s, 1s));
  }
  people_.set_frozen(true);
  world_.pass(is_throttled ? 12s : 2s);
  world_.referee.brake_is_due();
  for (App& app : cluster_.apps) {
    dice_.one_in(4) ? people_.fill(app, 0) : raise(app);
    app.cpu_load = 20 * kCpuTarget;
  }
  world_.pass(dice_.span(20s, 60s));
  people_.unblock_scaling();
  for (App& app : cluster_.apps) {
    if (app.queue.length > 0) liveness_.expect_rise(app, {.extra = 1s}, "after a freeze");
  }
}

void Drills::cap() {
  settle(0, kLightLoad);
  people_.set_capped(true);
  world_.pass(2s);
  world_.referee.brake_is_due();
  // A write whose answer is lost must still count.
  if (dice_.one_in(2)) faults_.make_flaky(**world_.leader(), 20s);
  for (App& app : cluster_.apps) {
    if (app.uses_cpu && app.queue.length > 0 && dice_.one_in(2)) {
      world_.tell("{} uses the cpu of 20 pods", app.name);
      app.cpu_load = 20 * kCpuTarget;
    } else {
      raise(app);
    }
    // Others may use up the first minute. An HPA's reservation can lapse, and then waits for as long again.
    liveness_.expect_rise(app, {.extra = app.through_hpa ? 240s : 165s}, "under the cap");
  }
  world_.pass(dice_.span(0s, 70s));
  // The second leader may die before it has renewed the Lease.
  for (int deaths = world_.flags.elects ? dice_.count(1, 2) : 0; deaths > 0; --deaths) {
    kill_leader();
    world_.pass(dice_.span(0s, 3s));
  }
  world_.pass(70s);
}

// Recreates the target four times, because spate would back off at the third if it mistook this for a rival writer.
void Drills::recreate_target() {
  settle(kLightLoad, kLightLoad);
  App& app = scaled_app();
  for (int time = 0; time < 4; ++time) {
    people_.delete_target(app);
    world_.pass(dice_.span(0s, 2s));
    people_.create_target(app, 0);
    liveness_.expect_rise(app, {}, "after the target is created again");
    world_.pass_until_expectations_are_met();
    world_.pass(dice_.span(0s, 2s));
  }
}

// Delays a leader's scale-out until its successor has scaled out and back in, to exactly the count that the delayed
// write tests for. The Deployment's status keeps changing, so the write has no resourceVersion precondition.
void Drills::late_write() {
  settle(6, kLightLoad);
  App& app = scaled_app();
  const int load = cluster_.replicas(app) * kItemsPerReplica;
  faults_.churn(app, 1s + kPollInterval);
  faults_.delay_next_scale(app);
  world_.pass(100ms);
  raise(app);
  world_.pass(app.queue.pushes ? 100ms : kPollInterval);
  if (!dice_.one_in(4)) faults_.stop(*world_.leader());
  for (int second = 0; second < 20 && cluster_.replicas(app) * kItemsPerReplica == load; ++second) world_.pass(1s);
  people_.fill(app, load);
  world_.pass(1min);
}

void Drills::add_object_to_old_workers() {
  settle(1, kLightLoad);
  App& app = scaled_app();
  people_.delete_object(app);
  people_.fill(app, 0);
  world_.pass(dice_.span(1s, 10s));
  people_.add_object(app);
  if (app.min == 0) liveness_.expect_rest(app, {}, "for an object that is added to old workers");
}

void Drills::edit_scaled_job() {
  settle(0, kLightLoad);
  App& app = cluster_.apps.back();
  raise(app);
  liveness_.expect_rise(app, {}, "on a quiet cluster");
  world_.pass_until_expectations_are_met();
  people_.edit_maximum(app, 9);
  world_.pass(dice_.span(0s, 1s));
  people_.edit_template(app);
  if (app.rollout == "immediate") liveness_.expect_rollout(app);
}

// The backlog has had its replicas for a while, so a new leader that knows nothing of the items has little to change.
void Drills::take_over_backlog() {
  constexpr int kReplicas = 6;
  App& app = wait_app();
  world_.tell("drill: a takeover in the middle of a backlog");
  settle(0, kLightLoad);
  people_.edit_maximum(app, 100);
  world_.pass(1s);
  people_.fill(app, static_cast<int>(kReplicas * app.target_wait / app.item_time));
  world_.pass(app.pod_start + kPollInterval + 2s);
  if (world_.flags.elects) {
    faults_.stop(*world_.leader());
  } else {
    kill_leader();
  }
  const int before = cluster_.replicas(app);
  for (const Time end = world_.loop.now() + app.target_wait / 3; world_.loop.now() < end; world_.pass(500ms)) {
    const int replicas = cluster_.replicas(app);
    const bool dips = app.queue.length > 0 && replicas < std::min(before, kReplicas);
    if (dips || replicas > 2 * std::max(before, kReplicas)) {
      throw RuleBroken(fmt::format("{} went from {} to {}, against the rule: a takeover causes no dip and no surge",
                                   app.name, before, replicas));
    }
  }
}

// Few of the replicas are needed now, but some always have an item that has only just started.
void Drills::trickle() {
  constexpr int kItems = 12;
  App& app = wait_app();
  world_.tell("drill: a trickle after a backlog");
  wait_until([&] { return app.queue.length == 0 ? "" : "items still wait"; });
  const int fatal_item = dice_.count(1, 2 * kItems);
  for (int item = 1; item <= kItems; ++item) {
    people_.fill(app, 1);
    world_.pass(dice_.span(0s, app.item_time / 2));
    if (item == fatal_item) kill_leader();
  }
}

void Drills::hold() {
  settle(0, kLightLoad);
  const App& app = scaled_app();
  people_.add_schedule(app, this_second(), json("{{'floor': 7, 'duration': '60s'}}"));
  liveness_.expect_hold(app, 7);
  world_.pass_until_expectations_are_met();
  const int ceiling = dice_.count(app.min, 4);
  people_.add_schedule(app, this_second(), json("{{'ceiling': {}, 'duration': '30s'}}", ceiling));
  liveness_.expect_hold(app, ceiling);
  world_.pass(2min);
}

}  // namespace spate::faults
