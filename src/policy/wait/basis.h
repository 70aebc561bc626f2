#pragma once

#include <string>

#include "policy/wait/report.h"

namespace spate {

// Puts a wait target's arithmetic into the words of a decision's reason. `items_per_replica` is the trigger's own
// target.
std::string describe_basis(const WaitReport& report, double items_per_replica);

}  // namespace spate
