#pragma once

#include "observe/explanation.h"

namespace spate {

// Adds what is wrong with the workers or with the last edit. If that is the object's state, it becomes the summary, and
// the sentence about the size moves to `why`.
void explain_health(const Snapshot& snapshot, WallTime now, Explanation& explanation);

// The same in a few words, for a row of a table. Empty if the state says all that there is to say.
std::string short_note(const Snapshot& snapshot);

// The live API's `health`.
Json health_view(const WorkerHealth* health);

}  // namespace spate
