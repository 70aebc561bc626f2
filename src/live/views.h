#pragma once

#include "engine/insight/roster.h"
#include "engine/insight/snapshot.h"

// A snapshot as the live API shows it. docs/live-api.md describes the fields.
namespace spate {

// A row of the list.
Json summary_view(const Snapshot& snapshot, const Loop& loop);
// The same, with its triggers, explanation, conditions and recent decisions.
Json detail_view(const Snapshot& snapshot, const Loop& loop);
Json history_view(const Snapshot& snapshot, const Roster& roster);

}  // namespace spate
