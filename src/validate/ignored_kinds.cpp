#include "validate/ignored_kinds.h"

#include "spec/crd/kinds.h"
#include "spec/migrate/http_route.h"

namespace spate {

void warn_of_ignored_kind(const ObjectKey& key, Problems& problems) {
  // One of spate's own kinds in the wrong API group has an error already.
  if (keda_kind(key.kind) != nullptr) return;
  const std::string_view group = std::string_view(key.api_version).substr(0, key.api_version.find('/'));
  if (is_http_route(key)) {
    problems.warning("", "routes and counts requests for KEDA's HTTP add-on, and spate ignores it",
                     key.kind == kHttpScaledObject
                         ? "convert it to a ScaledObject with a connections trigger: spate migrate FILE"
                         : "convert it, with its ScaledObject, to a connections trigger: spate migrate FILE...");
  } else if (group == "eventing.keda.sh") {
    problems.warning("", "tells KEDA where to send CloudEvents; spate ignores it, and sends none",
                     "delete it while KEDA still runs, and watch spate's Kubernetes events or metrics instead");
  } else if (group.ends_with(".keda.sh") || group.ends_with(".kedify.io")) {
    problems.warning("", "belongs to an extension of KEDA, and spate ignores it",
                     "remove it, unless its own controller stays in the cluster");
  }
}

}  // namespace spate
