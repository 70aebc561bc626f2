#pragma once

#include "faults/referee/write.h"

// The rules of docs/guides/wait-target.md for one write to /scale. For an app with a wait target they take the place of
// the rules on the load and the stabilization windows. All other rules apply to it as to any app.
namespace spate::faults {

void check_wait_scale_out(const Write& write, bool fallback_is_due, Verdict& verdict);
// For a scale-in that removes running pods, and that no maximum or ceiling forces.
void check_wait_scale_in(const Write& write, const Views& views, Verdict& verdict);

}  // namespace spate::faults
