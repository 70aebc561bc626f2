#pragma once

#include <optional>
#include <vector>

#include "simulate/load.h"
#include "simulate/variant.h"

// What a simulation takes from the manifests beside a ScaledObject or ScaledJob, and what it has to leave out of them.
namespace spate::simulate {

// Gives the variant its pods' grace period and its Schedules, and notes whatever else in `manifests` would change the
// result. If two manifests have the same name, the first counts. A `grace` overrides the pod template's.
void add_surroundings(Variant& variant, const std::vector<Manifest>& manifests, const Load& load,
                      std::optional<Duration> grace);

}  // namespace spate::simulate
