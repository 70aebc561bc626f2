#pragma once

#include "base/json.h"
#include "sources/values/path.h"

namespace spate {

// Null if there is nothing at `path`.
Json find_at(JsonView document, const Path& path);

// The error completes a sentence that begins with the path: "is not in the reply".
Result<double> number_at(JsonView document, const Path& path);

}  // namespace spate
