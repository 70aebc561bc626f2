#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace spate {

// What a trigger type declares about itself, so that no other code has to know it by name. What its reads cost is
// declared through `Source::metering`, because that depends on the account.
struct TriggerTraits {
  // Where the trigger's value comes from.
  enum class Reads : uint8_t {
    service,          // A queue, a database or another server.
    clock,            // Only the time.
    cluster_objects,  // Objects in the Kubernetes API.
    pod_resources,    // The cpu or memory of the target's own pods.
    pod_endpoint,     // A port of the target's own pods.
    gateway,          // The connections that reach spate's gateway.
  };
  // Which items the value counts, for a trigger that measures a queue.
  enum class Counts : uint8_t { waiting, unfinished, in_progress, rate };
  // What a queue's trigger tells a wait target, besides the queue's length.
  struct Queue {
    bool arrivals = false;      // It has a counter of the items that came.
    bool in_flight = false;     // It counts the items that workers have taken apart from those that wait.
    bool oldest_wait = false;   // It knows how long the first item has waited.
    bool busy_workers = false;  // Its WorkerProbe tells which replicas are at work.
  };

  bool reads_pod_resources() const { return reads == Reads::pod_resources; }
  // A trigger that measures the target's own pods has nothing to read at zero replicas.
  bool can_wake() const { return !reads_pod_resources() && reads != Reads::pod_endpoint; }
  // Whether it can be taken to show that a service has no requests. A queue, a clock or a cpu's usage cannot.
  bool measures_traffic() const { return reads == Reads::pod_endpoint || (reads == Reads::service && !queue); }

  Reads reads = Reads::service;
  Counts counts = Counts::unfinished;
  bool pushes = false;                // The source is notified of every change, if its server supports that.
  bool keda_hears_pushes = false;     // KEDA uses the notifications too, so they also apply at KEDA's pace.
  bool partitioned = false;           // It reads a topic, whose partitions bound the replicas that get work.
  std::string_view unit;              // For explanations, in the singular: "message". Empty for a plain number.
  std::string_view target_parameter;  // If the type has several target parameters, the one that applies.
  std::optional<Queue> queue;         // Empty if the trigger is no queue, so that a wait target does not apply to it.
};

}  // namespace spate
