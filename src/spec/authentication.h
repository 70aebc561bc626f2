#pragma once

#include "base/json.h"
#include "spec/problem.h"

namespace spate {

// On a ClusterTriggerAuthentication: the only namespaces that may use it, joined by commas.
inline constexpr std::string_view kAllowedNamespaces = "spate.sh/allowed-namespaces";

// What the schema cannot say about either kind of TriggerAuthentication, and the providers that spate lacks.
void check_authentication(JsonView manifest, Problems& problems);

}  // namespace spate
