#pragma once

#include <limits>
#include <list>

#include "base/log.h"
#include "faults/hpa_controller.h"
#include "faults/process.h"
#include "faults/referee/liveness.h"

namespace spate::faults {

// Thrown to end a simulation. The message says what happened and which rule that breaks.
struct RuleBroken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Everything that exists in one simulation: the cluster, spate's processes, the network between them, and the referee.
class World {
 public:
  explicit World(uint64_t seed);
  ~World();

  // Adds a line to the story.
  template <class... Args>
  void tell(fmt::format_string<Args...> format, Args&&... args) {
    log::info("* " + fmt::format(format, std::forward<Args>(args)...));
  }

  // Starts a new process in the slot `process`, killing any process that is there.
  void start(std::optional<Process>& process);
  // The process that holds the Lease, or the one that runs alone. Null if the holder has died.
  std::optional<Process>* leader();

  // These advance virtual time, and throw RuleBroken soon after a rule is broken.
  void pass(Duration duration);
  void pass_until_expectations_are_met();

  std::vector<std::string> story;
  // `dice` picks the users' actions and the faults, and `timing` picks latencies and which requests fail. They are
  // separate so that a change in spate's requests leaves the rest of a seed's run much the same.
  Dice dice;
  Dice timing{static_cast<uint64_t>(dice.roll(0, std::numeric_limits<int>::max()))};
  Flags flags{.elects = !dice.one_in(4), .through_hpas = dice.one_in(3)};
  bool has_wait_target;  // A third ScaledObject has one.
  Clocks clocks;
  Clocks::Machine loop{clocks};
  Cluster cluster{loop, timing, flags.through_hpas, has_wait_target,
                  [this](const std::string& plural, const Change& change, const Call* call) {
                    referee.changed(plural, change, call);
                    liveness.review();
                  }};
  Referee referee{loop, cluster};
  Liveness liveness{loop, cluster};
  ControlPlaneFaults strain;
  std::list<Link> links;  // One for each process that has ever run.
  // One process, or two that elect a leader.
  std::vector<std::optional<Process>> processes{flags.elects ? 2U : 1U};

 private:
  // The Service in front of the metrics API picks any replica.
  HpaController hpa_controller_{loop, timing, cluster, [this](const App& app, std::string metric) {
                                  return timing.pick(processes)->ask_metric(app, std::move(metric));
                                }};
};

}  // namespace spate::faults
