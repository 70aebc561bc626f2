#include "faults/world.h"

namespace spate::faults {
namespace {

constexpr Duration kCheckInterval = 500ms;

}  // namespace

World::World(uint64_t seed) : dice(seed), has_wait_target(seed % 5 == 4) {
  log::configure(
      {.clock = [this] { return loop.wall(); }, .sink = [this](std::string_view line) { story.emplace_back(line); }});
  tell("spate runs {} with the {} driver", flags.elects ? "as two replicas" : "alone",
       flags.through_hpas ? "hpa" : "direct");
}

World::~World() { log::configure({}); }

void World::start(std::optional<Process>& process) {
  const int id = static_cast<int>(links.size()) + 1;
  Link& link = links.emplace_back(loop, timing, cluster.server, strain, referee.views, id);
  if (process) link.flaky_until = process->link.flaky_until;
  process.emplace(id, flags, clocks, link, timing, cluster, referee);
  tell("process {} starts", id);
}

std::optional<Process>* World::leader() {
  const auto found = std::ranges::find_if(
      processes, [this](const auto& process) { return !flags.elects || process->id == referee.terms.holder(); });
  return found == processes.end() ? nullptr : &*found;
}

void World::pass(Duration duration) {
  for (const Time end = loop.now() + duration; loop.now() < end;) {
    clocks.advance(std::min(end - loop.now(), kCheckInterval));
    if (!referee.broken().empty()) throw RuleBroken(referee.broken());
    if (const std::string overdue = liveness.overdue(); !overdue.empty()) throw RuleBroken(overdue);
  }
}

void World::pass_until_expectations_are_met() {
  while (liveness.waiting()) pass(kCheckInterval);
}

}  // namespace spate::faults
