#include "engine/status/workers_condition.h"

#include <algorithm>

#include "engine/telemetry/health_text.h"
#include "engine/telemetry/state.h"

namespace spate {
namespace {

constexpr Duration kShortestShown = 5s;
constexpr Duration kLongestBetweenMessages = 5min;
// How long a new leader may take to find the trouble again.
constexpr Duration kStoredIsKeptFor = 15s;

}  // namespace

std::optional<Condition> WorkersCondition::wanted_for(const WorkerHealth* health, bool of_jobs) {
  if (health == nullptr || (health->failing == 0 && health->killed == 0)) return std::nullopt;
  // These counts change all the time, and each change would be another write.
  WorkerHealth lasting = *health;
  lasting.draining = lasting.succeeded = 0;
  for (WorkerFailure& failure : lasting.failures) failure.restarts = 0;
  return Condition{std::string(kType), "True",
                   std::string(name_of(health->failing > 0 ? State::failing : State::killed)),
                   describe(lasting, of_jobs)};
}

WorkersCondition::WorkersCondition(Condition shown, Time now, bool is_stored)
    : shown_(std::move(shown)),
      since_(now),
      kept_until_(now + (is_stored ? kStoredIsKeptFor : kShortestShown)),
      message_kept_until_(kept_until_) {}

bool WorkersCondition::admits(const std::optional<Condition>& wanted, Time now, Time& review_at) const {
  const Time due = wanted && wanted->reason == shown_.reason ? message_kept_until_ : kept_until_;
  if (now < due) review_at = std::min(review_at, due);
  return now >= due;
}

void WorkersCondition::show(Condition condition, Time now) {
  shown_ = std::move(condition);
  kept_until_ = now + kShortestShown;
  message_kept_until_ = now + std::clamp<Duration>(now - since_, kShortestShown, kLongestBetweenMessages);
}

}  // namespace spate
