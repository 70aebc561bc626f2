#pragma once

#include "simulate/trigger_model.h"
#include "simulate/workers.h"

// The sources that take the place of a manifest's triggers in `spate simulate`.
namespace spate::simulate {

inline constexpr std::string_view kQueueSourceType = "load";
inline constexpr std::string_view kZeroSourceType = "quiet";

// The source type that measures the simulated queue. It tells what the real type would, and nothing more. To save time,
// it skips reads that could change no decision. `plain` is the ScaledObject if that only divides the value by an
// average target, and otherwise null.
SourceType queue_source_type(const TriggerModel& model, Workers& workers, const ScaledObject* plain);
// The source type that replaces the manifest's other triggers. It always reads 0.
SourceType zero_source_type();

}  // namespace spate::simulate
