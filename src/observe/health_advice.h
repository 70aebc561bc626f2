#pragma once

#include <string>
#include <vector>

#include "engine/telemetry/snapshot.h"

namespace spate {

// Sentences that say what to do about an object's failing or killed workers. `snapshot.health` must not be null.
std::vector<std::string> advise_on_health(const Snapshot& snapshot);

}  // namespace spate
