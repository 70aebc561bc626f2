// How each kind's loop shows itself in a snapshot.
#include <algorithm>

#include "engine/jobs/scaler.h"
#include "engine/scaler.h"

namespace spate {
namespace {

bool is_misconfigured(const Problems& problems, const TriggerSet* triggers) {
  return problems.has_errors() || (triggers != nullptr && triggers->misconfigured());
}

Snapshot stopped(Snapshot snapshot, State state, std::string cause) {
  snapshot.state = state;
  snapshot.cause = std::move(cause);
  return snapshot;
}

Snapshot frozen(Snapshot snapshot) {
  return stopped(std::move(snapshot), State::frozen, "all scaling is frozen by the brake");
}

}  // namespace

Snapshot Scaler::snapshot() const {
  Snapshot seen{object_.meta, witness_, status_, triggers_.get(), &object_};
  seen.through_hpa = autoscaler_ != nullptr;
  const auto target = target_->state();
  if (target && *target) {
    seen.replicas = (*target)->replicas;
    seen.ready = (*target)->ready;
  }
  if (!engine_.authority.acting()) return stopped(seen, State::standby, engine_.authority.standby_reason());
  if (const auto blocked = obstacle(target)) {
    const bool taken = !rival_.empty() || (target && !*target && target->error().status == Target::kScaledByAnother);
    const State state = taken ? State::conflict : State::no_target;
    return stopped(seen, is_misconfigured(problems_, triggers_.get()) ? State::invalid : state, blocked->message);
  }
  if (!target || witness_.decision() == nullptr) return seen;
  seen.decision = witness_.decision();
  if (engine_.authority.frozen()) return frozen(seen);
  if (failed_write_) return stopped(seen, State::write_failed, write_failed(object_, failed_write_->error).message);
  if (engine_.loop().now() < contention_.backs_off_until())
    return stopped(seen, State::conflict, contested_condition(object_, (*target)->writer).message);
  if (autoscaler_) {
    if (auto error = autoscaler_->state().error; !error.empty()) return stopped(seen, State::write_failed, error);
  }
  classify(seen);
  return seen;
}

Snapshot JobScaler::snapshot() const {
  Snapshot seen{object_.meta, witness_, status_, triggers_.get(), nullptr, &object_};
  if (listed_) seen.replicas = count_unfinished();
  for (const auto& [name, record] : ledger_.records())
    seen.ready += record.life.started_at != kNever && record.life.ended_at == kNever ? 1 : 0;
  if (!engine_.authority.acting()) return stopped(seen, State::standby, engine_.authority.standby_reason());
  if (const auto blocked = obstacle()) {
    const bool invalid = is_misconfigured(problems_, triggers_.get());
    return stopped(seen, invalid ? State::invalid : State::no_target, blocked->message);
  }
  if (object_.paused) return stopped(seen, State::paused, "paused");
  if (engine_.authority.frozen()) return frozen(seen);
  if (!listed_ || witness_.decision() == nullptr) return seen;
  seen.decision = witness_.decision();
  if (const auto& error = cleaner_.refusal() ? cleaner_.refusal() : starter_.failure())
    return stopped(seen, State::write_failed, "cannot create a Job: " + error->message);
  classify(seen);
  return seen;
}

int JobScaler::count_unfinished() const {
  return static_cast<int>(
      std::ranges::count_if(ledger_.records(), [](const auto& entry) { return entry.second.life.ended_at == kNever; }));
}

// Called once the plan's Jobs have been ordered.
void JobScaler::note_plan(const ScaledJob& held, const JobDemand& demand, const JobPlan& plan, std::string reason,
                          bool capped) {
  Decision decision{.replicas = count_unfinished(),
                    .reason = std::move(reason),
                    .active = demand.active,
                    .review_at = plan.review_at,
                    .wanted = held.min_jobs + demand.jobs};
  if (capped) {
    decision.why = Why::growth_cap;
    decision.reason += "; the brake caps the Jobs added in a minute";
  } else if (demand.jobs > 0 && held.max_jobs && decision.replicas >= *held.max_jobs) {
    decision.why = Why::at_maximum;
  } else if (demand.jobs == 0 && decision.replicas <= held.min_jobs) {
    decision.why = held.min_jobs > 0 ? Why::at_minimum : Why::idle;
  }
  decision.bounds = own_bounds(held);
  witness_.decided(decision, starter_.awaits_first_answer(), triggers_->samples());
}

}  // namespace spate
