#pragma once

#include <cstdint>

#include "spec/files/manifest_file.h"

namespace spate {

// What `spate run` reads of a Service in its files.
struct LocalService {
  struct Port {
    std::string name;
    uint16_t number = 0;
    std::string target;  // A number, or the name of a container's port.
    std::string field;   // As in "spec.ports[0]".
  };

  std::vector<Port> ports;  // Only the valid TCP ports.
  // Set for a kind of Service that has no address of its own on a cluster either.
  std::optional<Problem> has_no_address;
};

bool is_service(const ObjectKey& key);
LocalService parse_local_service(JsonView manifest, Problems& problems);

}  // namespace spate
