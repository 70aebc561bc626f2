#pragma once

#include <sys/types.h>

#include <map>

#include "policy/readings/workers.h"

namespace spate {

// Tells which local replica a worker belongs to. The replicas share a host name and an address, so only the worker's
// process can tell. Each container is started as a session of its own, which all its descendants inherit.
class WorkerLookup {
 public:
  explicit WorkerLookup(std::map<pid_t, std::string> replica_by_session)
      : replica_by_session_(std::move(replica_by_session)) {}

  // Returns the replica's name, or "".
  std::string operator()(const Worker& worker);

 private:
  std::string of_process(int64_t pid) const;
  std::string of_pid_in_name(std::string_view name) const;
  std::string of_connection(uint16_t port);

  std::map<pid_t, std::string> replica_by_session_;
  std::optional<std::map<uint16_t, std::string>> replica_by_port_;  // Read from /proc when it is first needed.
};

}  // namespace spate
