#pragma once

#include <string>

#include "base/result.h"

namespace spate {

// Stops reading, and fails, past `limit` bytes. The error gives the cause and leaves naming the file to the caller.
Result<std::string> read_file(const std::string& path, size_t limit = size_t{16} << 20);

// Empty when unset.
std::string environment_variable(const char* name);

}  // namespace spate
