#pragma once

#include "spec/problem.h"
#include "spec/trigger.h"
#include "spec/yaml_node.h"

// The form of KEDA 1.x.
namespace spate {

inline constexpr std::string_view kLegacyApiVersion = "keda.k8s.io/v1alpha1";
// Of the warning that lists the changes.
inline constexpr std::string_view kLegacyCause =
    "this is the form of KEDA 1.x, which spate converts in files but a cluster refuses";

// Rewrites a manifest in today's form, with a warning that lists the changes. Each value keeps its line.
void convert_legacy(YamlNode& manifest, Problems& problems);

// Does the same for the parameters that a converted TriggerAuthentication gives a trigger, whose values are not in
// the manifest. It leaves those of any other alone.
void convert_legacy_parameters(JsonView authentication, const TriggerSpec& trigger, TextMap& parameters);

}  // namespace spate
