#include "faults/simulation.h"

#include <array>

#include "faults/drills.h"

namespace spate::faults {
namespace {

void run(World& world, uint64_t seed) {
  constexpr int kRounds = 2;
  constexpr int kStepsInARound = 45;
  // Short gaps let faults meet the requests that the last step caused.
  static constexpr std::array<Duration, 4> kGaps{30ms, 500ms, 5s, 25s};
  People people(world);
  Faults faults(world, people);
  Drills drills(world, people, faults);
  people.install();
  for (auto& process : world.processes) world.start(process);
  for (int round = 0; round < kRounds; ++round) {
    for (int step = 0; step < kStepsInARound; ++step) {
      world.dice.one_in(3) ? faults.inject_random() : people.do_something();
      world.pass(world.dice.span(0s, world.dice.pick(kGaps)));
    }
    drills.run(seed * kRounds + round);
  }
  if (world.has_wait_target) {
    drills.take_over_backlog();
    drills.trickle();
  }
  drills.settle(0, 130);
  drills.fall_quiet();
}

}  // namespace

SimulationResult simulate(uint64_t seed) {
  World world(seed);
  try {
    run(world, seed);
  } catch (const std::runtime_error& broken) {
    return {broken.what(), std::move(world.story)};
  }
  return {"", std::move(world.story)};
}

}  // namespace spate::faults
