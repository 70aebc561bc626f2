#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace spate {

// From a port's number in the manifest to the loopback port that one replica uses in its place.
using PortMap = std::map<uint16_t, uint16_t>;

// Which ports a container is given and listens on. Local replicas share one IP address, so they cannot all use the
// numbers in the manifest. Every number here is the manifest's, and a PortMap translates it for each replica.
struct ContainerPorts {
  // The variables, such as PORT, that tell the process its replica's own ports.
  std::map<std::string, uint16_t> variables;
  std::set<uint16_t> kept_if_free;  // For these, a replica gets the manifest's number if nothing else has it.
  std::set<uint16_t> served;        // A Service leads to these. One that is in no variable is used as it is.
  std::set<uint16_t> required;      // The container is not ready until it listens on one of these, if there are any.
  std::optional<uint16_t> scraped;  // The port of the metrics page. It is 0 if the manifest gives it no number.

  // Whether a process that was started with these ports can go on under `wanted`. Taking a port away needs no restart.
  bool suffice_for(const ContainerPorts& wanted) const {
    return std::ranges::all_of(wanted.variables, [&](const auto& variable) {
      const auto& [name, number] = variable;
      return variables.contains(name) && variables.at(name) == number &&
             (wanted.kept_if_free.contains(number) || !kept_if_free.contains(number));
    });
  }
  bool operator==(const ContainerPorts&) const = default;
};

}  // namespace spate
