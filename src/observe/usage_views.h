#pragma once

#include "base/json.h"
#include "base/loop.h"
#include "engine/telemetry/snapshot.h"
#include "engine/telemetry/usage_meter.h"

// What the live API says of an object's cost and traffic. The fields are in docs/reference/live-api.md.
namespace spate {

// Whether one of the object's triggers is a queue, so that its items can be counted.
bool has_queue(const Snapshot& snapshot);
UsageSummary usage_of(const Snapshot& snapshot, Time now);
std::string_view name_of(ArrivalBasis basis);

Json usage_view(const Snapshot& snapshot, Time now);
Json traffic_view(const Snapshot& snapshot, const Loop& loop);

}  // namespace spate
