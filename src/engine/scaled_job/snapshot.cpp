// How a ScaledJob appears in the live API and the metrics.

#include "engine/scaled_job/reconciler.h"

namespace spate {

Snapshot ScaledJobReconciler::snapshot() const {
  Snapshot seen{object_.meta, recorder_, status_, triggers_.get(), nullptr, &object_};
  seen.health = health_.current();
  if (listed_) seen.replicas = tracker_.count_unfinished();
  for (const auto& [name, record] : tracker_.records())
    seen.ready += record.life.started_at != kNever && record.life.ended_at == kNever ? 1 : 0;
  if (!engine_.write_gate.acting()) return stopped(seen, State::standby, engine_.write_gate.standby_reason());
  if (const auto blocked = obstacle())
    return stopped(seen, configuration_error() ? State::invalid : State::no_target, blocked->message);
  if (object_.paused) return stopped(seen, State::paused, "paused");
  if (engine_.write_gate.frozen()) return stopped(seen, State::frozen, "all scaling is frozen by the brake");
  if (!listed_ || recorder_.decision() == nullptr) return seen;
  seen.decision = recorder_.decision();
  if (const auto error = create_error()) return stopped(seen, State::write_failed, *error);
  classify(seen);
  return seen;
}

}  // namespace spate
