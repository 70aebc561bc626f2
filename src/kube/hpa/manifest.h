#pragma once

#include "engine/report.h"
#include "kube/hpa/external_metrics.h"

// The HPA that KEDA would make for a ScaledObject.
namespace spate {

inline constexpr std::string_view kObjectLabel = "scaledobject.keda.sh/name";

std::string hpa_name(const ScaledObject& object);

// What an HPA copies from its ScaledObject's manifest, and the parsed object does not keep.
Json inheritance(JsonView scaled_object);

Json build_hpa(const ScaledObject& object, JsonView inherited, const std::vector<ExternalMetric>& metrics,
               bool frozen = false);

// The parts of a stored HPA that `build_hpa` sets, or that an update must carry along.
Json essence(JsonView hpa);

// Whether `stored` is `wanted` as the server would keep it, with defaults. Labels and annotations may have been added.
bool satisfies(JsonView stored, JsonView wanted);

std::vector<ExternalMetric> metrics_in(JsonView hpa);

// The ScaledObject's HPAActive condition. Empty until the HPA has run.
std::optional<Condition> hpa_condition(JsonView hpa);

}  // namespace spate
