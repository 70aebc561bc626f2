#include "gateway/proxy/capacity.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace spate::gateway {
namespace {

constexpr int64_t kMemoryWithoutLimit = int64_t{2} << 30;
// An estimate for two idle sockets in the kernel, and the proxy's own record of them.
constexpr int64_t kBytesPerConnection = 10 << 10;
// For the link, the health server, the API server, and under `spate run` for triggers and replicas.
constexpr int64_t kMostReservedFiles = 1024;

// The container's limit, under cgroup v2 or v1. Without a limit, v2 says "max" and v1 gives a huge number.
int64_t memory_limit() {
  constexpr int64_t kLargestRealLimit = int64_t{1} << 50;
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    const auto limit = parse_integer(trim(read_file(path).value_or("")));
    if (limit && *limit > 0 && *limit < kLargestRealLimit) return *limit;
  }
  return kMemoryWithoutLimit;
}

}  // namespace

Capacity Capacity::of_this_process() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return {.open_files = static_cast<int64_t>(std::min<rlim_t>(files.rlim_cur, 1 << 30)), .memory = memory_limit()};
}

int64_t Capacity::connections(int64_t listeners) const {
  const int64_t free_files = open_files - std::min(open_files / 4, kMostReservedFiles) - listeners;
  return std::max<int64_t>(std::min(free_files / 2, memory / 4 / kBytesPerConnection), 1);
}

}  // namespace spate::gateway
