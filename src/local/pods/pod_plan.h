#pragma once

#include "engine/ports/object_store.h"
#include "local/pods/container_ports.h"
#include "local/process/spawn.h"
#include "spec/fields/fields.h"

namespace spate {

// One container of a pod template, translated into the command line and environment of a local process.
struct ContainerPlan {
  struct DeclaredPort {
    std::string name;
    uint16_t number = 0;

    bool operator==(const DeclaredPort&) const = default;
  };

  std::string name;
  std::string ns;
  std::string field;    // The container's path in the manifest, for messages.
  std::string program;  // The first word of `command`. No variable is expanded, so it is safe to log.
  Json definition;  // The fields that affect the process, as written. They name Secrets but hold none of their values.
  std::vector<DeclaredPort> declared_ports;  // Only those of TCP.
  ContainerPorts ports;
  Launch launch;  // Has placeholders for the replica's name and ports, which `launch_for` fills in.

  Launch launch_for(const std::string& replica, const PortMap& own_ports = {}) const;
  bool operator==(const ContainerPlan&) const = default;
};

// A pod template translated into local processes, with the values that it reads from Secrets and ConfigMaps.
struct PodPlan {
  Json written;  // The template as the manifest has it.
  std::vector<ContainerPlan> containers;
  Duration grace = 30s;

  // Names one of the containers in output and logs, as "[namespace.]pod[/container]".
  std::string label_for(const ContainerPlan& container, const std::string& pod) const;
  bool operator==(const PodPlan&) const = default;
};

// `path` is the template's path in the manifest, for `problems`. The store must answer without waiting, as a FileStore
// does.
PodPlan plan_pod(ObjectStore& store, const std::string& ns, JsonView pod_template, const std::string& path,
                 Problems& problems);

// Gives the containers of `plan` their ports, in order.
void set_ports(PodPlan& plan, std::vector<ContainerPorts> ports, ObjectStore& store);

// Returns `plan` with the values that its Secrets and ConfigMaps have now, for a process that is about to start. If one
// of them is gone, the plan keeps its old values.
std::shared_ptr<const ContainerPlan> with_current_values(std::shared_ptr<const ContainerPlan> plan, ObjectStore& store);

// Reports a field that is set to anything but a plain integer. The API server would reject `replicas: "2"`.
void require_unquoted_integer(const Fields& spec, std::string_view key);

}  // namespace spate
