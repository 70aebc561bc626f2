#pragma once

#include <cstdint>

#include "simulate/trigger_model.h"
#include "simulate/workers.h"

// The sources that take the place of a manifest's triggers in `spate simulate`.
namespace spate::simulate {

inline constexpr std::string_view kQueueSourceType = "load";
inline constexpr std::string_view kZeroSourceType = "quiet";

// Counts what the engine asks of the simulated queue, which is most of the computing that a simulation takes.
struct SourceUse {
  int64_t reads = 0;
  int64_t replicas_at_probes = 0;  // The sum over all questions for the busy pods.
};

// The source type that measures the simulated queue. It tells what the real type would, and nothing more. To save time,
// it skips reads that could change no decision. `plain` is the ScaledObject if that only divides the value by an
// average target, and otherwise null.
SourceType queue_source_type(const TriggerModel& model, Workers& workers, const ScaledObject* plain, SourceUse& use);
// The source type that replaces the manifest's other triggers. It always reads 0.
SourceType zero_source_type();

}  // namespace spate::simulate
