#pragma once

#include <string>

#include "base/result.h"
#include "base/task.h"

namespace spate {

class ObjectRegistry;

// Answers /api/v1/objects with a page of rows as JSON, filtered and sorted as the query string asks. It fails only if
// that is wrong.
Task<Result<std::string>> list_objects(const ObjectRegistry& registry, std::string query);

}  // namespace spate
