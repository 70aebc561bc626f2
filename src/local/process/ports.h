#pragma once

#include <cstdint>
#include <memory>
#include <set>

namespace spate {

// Gives each local replica its own loopback port. Asking the kernel is not enough, because the kernel does not know of
// a port that a replica has been given and has not bound yet. This object must outlive its reservations.
class LoopbackPorts {
 public:
  // The port is reserved until the last copy of the pointer is destroyed. It is 0 if the kernel has none to give.
  // `preferred` is taken if it is free.
  std::shared_ptr<const uint16_t> reserve(uint16_t preferred = 0);

 private:
  std::set<uint16_t> reserved_;
};

}  // namespace spate
