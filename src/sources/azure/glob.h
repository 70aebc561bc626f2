#pragma once

#include <string>

#include "base/result.h"

namespace spate::azure {

// A regular expression, for RE2, for KEDA's glob: `*` and `?` match slashes too, and it has `[a-z]`, `[!a-z]`, `{a,b}`
// and backslashes.
Result<std::string> glob_to_regex(std::string_view glob);

}  // namespace spate::azure
