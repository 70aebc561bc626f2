#pragma once

#include "spec/fields/problem.h"
#include "spec/objects/object_meta.h"

namespace spate {

// Warns about an object of KEDA or one of its extensions that spate does not serve, such as an HTTPScaledObject.
void warn_of_ignored_kind(const ObjectKey& key, Problems& problems);

}  // namespace spate
