#pragma once

#include "base/result.h"
#include "spec/fields/problem.h"
#include "spec/objects/object_meta.h"

// KEDA's HTTP add-on has two kinds that route requests to a Service: the HTTPScaledObject, and the InterceptorRoute
// that replaces it. Both are called routes here.
namespace spate {

inline constexpr std::string_view kHttpScaledObject = "HTTPScaledObject";
inline constexpr std::string_view kInterceptorRoute = "InterceptorRoute";

bool is_http_route(const ObjectKey& key);

// Returns the metadata of the `connections` trigger that does the route's work, and adds to `notes` every field that is
// changed or left out. `has_fixed_size` says that the running target always has the same replica count.
Result<Json> connections_metadata(JsonView route, bool has_fixed_size, Problems& notes);

}  // namespace spate
