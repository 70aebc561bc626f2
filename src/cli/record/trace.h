#pragma once

#include "cli/setup/command.h"
#include "cli/status/query.h"

// Gets an object's past traffic as a trace, for `spate record` and `spate advise`.
namespace spate {

// The flags that say where the traffic comes from, and how much of it is wanted.
struct RecordOptions {
  std::string last = "24h";
  std::string prometheus;  // Empty for the running spate's own memory.
  std::string counter;
  std::string token_file;

  std::vector<Flag> flags();
};

// Returns CSV that `simulate::parse_trace` reads. `row` is the object's row in the last listing of `query`.
Task<Result<std::string>> record_trace(const StatusQuery& query, Json row, RecordOptions options);
// The same with --prometheus, which needs no spate to be running. `object` may be empty if there is a --counter.
Task<Result<std::string>> record_from_prometheus(ServiceLocator& services, ObjectMeta object, RecordOptions options);

}  // namespace spate
