#pragma once

#include "engine/telemetry/state.h"
#include "policy/replicas/decision.h"
#include "spec/objects/scaled_job.h"
#include "spec/objects/scaled_object.h"

namespace spate {

class StatusKeeper;
class TriggerSet;
class DecisionRecorder;
struct WaitReport;
struct WorkerHealth;

// The metric that asks for the most replicas, or the result of the object's formula.
struct LeadingMetric {
  Metric metric;
  bool alone = true;  // The object has no other metric.
};

// A read-only view of one ScaledObject or ScaledJob at this moment, from which the live API and /metrics are answered.
// It is cheap to take, and points into the reconciler, so it is valid only until the event loop next runs.
struct Snapshot {
  const ObjectMeta& meta;
  const DecisionRecorder& recorder;
  const StatusKeeper& status;
  const TriggerSet* triggers;  // Null while the triggers are not running.
  const ScaledObject* object = nullptr;
  const ScaledJob* job = nullptr;  // Exactly one of `object` and `job` is set.

  State state = State::starting;
  State sizing = State::starting;      // What `state` would be if the workers were well and no edit had been refused.
  std::string cause;                   // Why scaling is stopped or limited, if the decision does not say.
  std::optional<int> replicas;         // For a ScaledJob, its unfinished Jobs.
  int ready = 0;                       // How many of `replicas` are ready or running.
  const Decision* decision = nullptr;  // The last decision, if it still applies.
  bool through_hpa = false;
  std::string_view busy_workers;         // What the last check before a scale-in found.
  std::string_view unseen_workers;       // Why that check could not see which workers are busy.
  const WaitReport* wait = nullptr;      // Null unless a wait target applies, and the queue has been read.
  const WorkerHealth* health = nullptr;  // Null while there is nothing to tell.
  std::string_view refused_edit;         // The errors for which `spate run` has refused the object's last edit.

  const std::vector<TriggerSpec>& specs() const { return object != nullptr ? object->triggers : job->triggers; }
  // The bounds in the manifest, before any Schedule narrows them.
  CountBounds manifest_bounds() const { return object != nullptr ? own_bounds(*object) : own_bounds(*job); }
  std::span<const Sample> samples() const;
  std::optional<LeadingMetric> leading_metric() const;
  // What is wrong with the gateway's route to the target. Empty if nothing is, or if there is no such route.
  std::string_view gateway_error() const;
};

// Fills in `state` and `cause`. The object must be valid and have a decision.
void classify(Snapshot& snapshot);

// Sets `sizing`, and lets trouble with the workers, an edit or the gateway take the place of a calmer state.
void put_trouble_first(Snapshot& snapshot);

// Marks the snapshot of an object that cannot scale at present.
inline Snapshot stopped(Snapshot snapshot, State state, std::string cause) {
  snapshot.state = state;
  snapshot.cause = std::move(cause);
  return snapshot;
}

}  // namespace spate
