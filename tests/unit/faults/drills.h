#pragma once

#include "faults/faults.h"

namespace spate::faults {

// Scripted scenarios for the fault simulation. Random faults seldom leave spate alone long enough to show that it is
// slow, and seldom come in the order that a rare race needs. A drill waits until the cluster is healthy, sets up one
// hard situation, and gives spate a time limit.
class Drills {
 public:
  Drills(World& world, People& people, Faults& faults)
      : world_(world),
        dice_(world.dice),
        cluster_(world.cluster),
        liveness_(world.liveness),
        people_(people),
        faults_(faults) {}

  // Consecutive numbers run the drills in turn.
  void run(uint64_t number);
  // These two run in this order, in a world that has an app with a wait target.
  void take_over_backlog();
  void trickle();
  // Ends all faults, gives each ScaledObject a random load in the range, and waits until counts and statuses are right.
  void settle(int fewest_items, int most_items);
  // Waits until spate has stopped writing, and its Lease holds no checkpoints for a successor.
  void fall_quiet();

 private:
  void rise_under_strain();
  void rise_beside_hung_writes();
  void leaders_die_in_turn();
  void start_timer(App& app, Liveness::Delay delay);
  void restore();
  void freeze();
  void cap();
  void recreate_target();
  void late_write();
  void add_object_to_old_workers();
  void edit_scaled_job();
  void hold();

  void raise(App& app);
  void kill_leader();
  void wait_until(const std::function<std::string()>& still_wrong);
  WallTime this_second() const { return std::chrono::floor<std::chrono::seconds>(world_.loop.wall()); }
  App& scaled_app() { return cluster_.apps[dice_.count(0, 1)]; }
  App& wait_app() { return *std::ranges::find_if(cluster_.apps, &App::has_wait_target); }

  World& world_;
  Dice& dice_;
  Cluster& cluster_;
  Liveness& liveness_;
  People& people_;
  Faults& faults_;
};

}  // namespace spate::faults
