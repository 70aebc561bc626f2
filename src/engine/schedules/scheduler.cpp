#include "engine/schedules/scheduler.h"

#include "engine/authority.h"
#include "engine/schedules/runner.h"

namespace spate {
namespace {

// Alarms go by the steady clock, so they know nothing of a wall clock that is set, or of a machine that slept.
constexpr Duration kBetweenClockChecks = 5s;
constexpr Duration kLeastJump = 250ms;

Duration clock_offset(const Loop& loop) { return loop.wall().time_since_epoch() - loop.now().time_since_epoch(); }

}  // namespace

Scheduler::Scheduler(Services& services, ScheduleStore* store)
    : services_(services),
      store_(store),
      clock_check_(services.loop(), [this] { check_clock(); }),
      following_authority_(services.get<Authority>().follow([this] { review_all(); })) {}

Scheduler::~Scheduler() = default;

void Scheduler::apply(Schedule schedule, const Problems& problems, JsonView status, std::string version) {
  auto& runner = runners_[{schedule.meta.ns, schedule.meta.name}];
  if (runner && runner->schedule().meta.uid != schedule.meta.uid) runner.reset();
  if (!runner) runner = std::make_unique<ScheduleRunner>(*this, schedule.meta);
  runner->update(std::move(schedule), problems, status, std::move(version));
  watch_clock();
}

void Scheduler::remove(const std::string& ns, const std::string& name) { runners_.erase({ns, name}); }

void Scheduler::clear() { runners_.clear(); }

std::string Scheduler::version(const std::string& ns, const std::string& name) const {
  const auto found = runners_.find({ns, name});
  return found == runners_.end() ? "" : found->second->version();
}

void Scheduler::targets_listed() {
  targets_listed_ = true;
  review_all();
}

void Scheduler::review_all() {
  for (const auto& [name, runner] : runners_) runner->review_soon();
}

void Scheduler::watch_clock() {
  if (clock_check_.pending()) return;
  clock_offset_ = clock_offset(services_.loop());
  clock_check_.after(kBetweenClockChecks);
}

void Scheduler::check_clock() {
  if (runners_.empty()) return;
  clock_check_.after(kBetweenClockChecks);
  const Duration offset = clock_offset(services_.loop());
  if (std::chrono::abs(offset - clock_offset_) < kLeastJump) return;
  clock_offset_ = offset;
  review_all();
}

}  // namespace spate
