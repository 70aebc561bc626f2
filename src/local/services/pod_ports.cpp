#include "local/services/pod_ports.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "spec/objects/pod.h"

namespace spate {
namespace {

using DeclaredPort = ContainerPlan::DeclaredPort;

// PORT_ADMIN_API for a port named admin-api, and PORT_9090 for one with no name.
std::string variable_for(const std::string& name, uint16_t number) {
  std::string suffix = name.empty() ? std::to_string(number) : name;
  for (char& c : suffix) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  return "PORT_" + suffix;
}

bool declares(const ContainerPlan& container, uint16_t number) {
  return std::ranges::count(container.declared_ports, number, &DeclaredPort::number) > 0;
}

}  // namespace

PodPorts::PodPorts(const PodPlan& pod, std::optional<std::string> inherited_port)
    : pod_(pod), inherited_port_(std::move(inherited_port)) {}

Result<uint16_t> PodPorts::resolve(const std::string& target) const {
  const auto as_number = parse_integer(target);
  const auto is_target = [&](const std::string& name, uint16_t number) {
    return number != 0 && (as_number ? number == *as_number : name == target);
  };
  for (const ContainerPlan& container : pod_.containers) {
    for (const auto& [name, number] : container.declared_ports) {
      if (is_target(name, number)) return number;
    }
  }
  for (const auto& [name, number] : parse_pod(pod_.written).ports) {
    if (is_target(name, number)) return fail("has the port {} only in a container that is not run", quote(target));
  }
  if (!as_number || *as_number < 1 || *as_number > UINT16_MAX) return fail("has no port named {}", quote(target));
  return static_cast<uint16_t>(*as_number);
}

void PodPorts::serve(uint16_t number, bool wakes) {
  if (std::ranges::count(served_, number) == 0) served_.push_back(number);
  if (wakes) waking_.insert(number);
}

bool PodPorts::may_bind(uint16_t number) const {
  if (waking_.contains(number)) return false;
  for (size_t index = 0; index < pod_.containers.size(); ++index) {
    if (declares(pod_.containers[index], number) || own_port_variable(index) == std::to_string(number)) return true;
  }
  return mentioned_.contains(number);
}

bool PodPorts::is_fixed(uint16_t number) const {
  return !scraped_ && !waking_.contains(number) && own_port_variable(owner_of(number));
}

std::vector<ContainerPorts> PodPorts::assign(const std::function<bool(uint16_t)>& is_spare) const {
  ContainerPorts common{.scraped = scraped_port()};
  std::set<uint16_t> own;
  for (const uint16_t number : served_) {
    if (is_fixed(number)) continue;
    own.insert(number);
    // A worker that takes PORT, and otherwise has a default, stays where its user is used to finding it.
    if (!waking_.contains(number) && number != common.scraped && is_spare(number)) common.kept_if_free.insert(number);
  }
  const bool scrapes_port_variable = common.scraped && waking_.empty();
  if (common.scraped && !scrapes_port_variable) own.insert(*common.scraped);
  for (const uint16_t number : own) common.variables[variable_for(name_of(number), number)] = number;

  std::vector<ContainerPorts> all(pod_.containers.size(), common);
  for (size_t index = 0; index < all.size(); ++index) {
    const auto main = scrapes_port_variable ? common.scraped : main_port(index);
    if (main && (scrapes_port_variable || own.contains(*main))) all[index].variables["PORT"] = *main;
  }
  for (const uint16_t number : served_) {
    ContainerPorts& owner = all[owner_of(number)];
    owner.served.insert(number);
    if (waking_.contains(number)) owner.required.insert(number);
  }
  return all;
}

// The index of the container that declares the port. A port that none declares is taken to be the first container's.
size_t PodPorts::owner_of(uint16_t number) const {
  for (size_t index = 0; index < pod_.containers.size(); ++index) {
    if (declares(pod_.containers[index], number)) return index;
  }
  return 0;
}

std::string PodPorts::name_of(uint16_t number) const {
  const auto& declared = pod_.containers[owner_of(number)].declared_ports;
  const auto found = std::ranges::find(declared, number, &DeclaredPort::number);
  return found == declared.end() ? "" : found->name;
}

// The PORT that the container would have without spate.
std::optional<std::string> PodPorts::own_port_variable(size_t container) const {
  const ContainerPlan& plan = pod_.containers[container];
  const auto set = plan.launch.environment.find("PORT");
  return set == plan.launch.environment.end() || plan.ports.variables.contains("PORT") ? inherited_port_ : set->second;
}

// The port that PORT stands for in a container: one that wakes the workload, then one named http, then the first.
std::optional<uint16_t> PodPorts::main_port(size_t container) const {
  std::vector<uint16_t> numbers;
  for (const DeclaredPort& port : pod_.containers[container].declared_ports) numbers.push_back(port.number);
  for (const uint16_t number : served_) {
    if (owner_of(number) == container) numbers.push_back(number);
  }
  const auto best = std::ranges::min_element(
      numbers, {}, [&](uint16_t number) { return std::pair(!waking_.contains(number), name_of(number) != "http"); });
  return best == numbers.end() ? std::nullopt : std::optional(*best);
}

std::optional<uint16_t> PodPorts::scraped_port() const {
  if (!scraped_) return std::nullopt;
  if (served_.empty()) return 0;
  const Result<uint16_t> named = resolve(*scraped_);
  if (named && (waking_.empty() || waking_.contains(*named) || may_bind(*named))) return *named;
  if (!waking_.empty()) return main_port(owner_of(*waking_.begin()));
  // As on a cluster, the default is the first port that the pod declares.
  for (const ContainerPlan& container : pod_.containers) {
    if (!container.declared_ports.empty()) return container.declared_ports.front().number;
  }
  return served_.front();
}

}  // namespace spate
