#pragma once

#include "engine/object_store.h"
#include "local/spawn.h"
#include "spec/problem.h"

namespace spate {

struct ContainerPlan {
  std::string name;
  std::string field;    // Where it is written.
  std::string program;  // As written, with no variable expanded: safe to show.
  Launch launch;        // With a placeholder wherever the replica's name belongs.

  Launch launch_for(const std::string& replica, uint16_t port = 0) const;
  bool operator==(const ContainerPlan&) const = default;
};

// A pod template as processes, with all that it reads from Secrets and ConfigMaps. Equal plans need no restart.
struct PodPlan {
  Json written;
  std::vector<ContainerPlan> containers;
  Duration grace = 30s;
  bool own_ports = false;  // Each replica gets a port of its own, in PORT.

  bool operator==(const PodPlan&) const = default;
};

// `path` is the template's field, for problems. The store must answer at once, as a FileStore does.
PodPlan plan_pod(ObjectStore& store, const std::string& ns, JsonView pod_template, const std::string& path,
                 Problems& problems, bool own_ports = false);

}  // namespace spate
