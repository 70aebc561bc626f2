#pragma once

#include "policy/readings/queue_state.h"
#include "policy/replicas/decision.h"
#include "spec/objects/scaled_object.h"

namespace spate {

// Figures beyond any real queue's are a server's mistake, and would overflow the arithmetic.
QueueState within_limits(QueueState queue);
// The sum tells only what both queues tell.
QueueState add_queues(const QueueState& a, const QueueState& b);

// The readings of all of an object's queues, added up, because the same replicas work on all of them.
struct QueueSum {
  QueueState state;
  int queues = 0;
  Time read_at = kLongAgo;       // Of the newest reading.
  double items_per_replica = 1;  // The lowest of the triggers' own targets.
  int replicas_for_taken = 0;    // What the triggers' own targets ask for on account of the items in flight.
};

// Empty if no queue has a reading. `ready` is the number of replicas that may have taken items.
std::optional<QueueSum> sum_queues(std::span<const Sample> samples, int ready = 0);

// All that a wait target's size depends on, apart from what it has learnt.
struct WaitInput {
  const ScaledObject& object;
  const Situation& situation;
  QueueSum queue;
  Duration clock{};  // A value of ReadingClocks::scale_in().
  int most = 0;      // The highest count that the bounds allow.
};

}  // namespace spate
