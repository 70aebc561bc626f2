#pragma once

#include <cstdint>

namespace spate::gateway {

// How much the proxy may take on in this process, judging by its limits on open files and on memory. The kernel's
// socket buffers count against a container's memory, so they need a limit as well.
struct Capacity {
  static Capacity of_this_process();

  // Each connection needs two descriptors, and each listening port needs one.
  int64_t connections(int64_t listeners) const;
  // For the bytes that wait for a pod or for a slow reader.
  int64_t waiting_bytes() const { return memory / 2; }

  int64_t open_files = 0;
  int64_t memory = 0;
};

}  // namespace spate::gateway
