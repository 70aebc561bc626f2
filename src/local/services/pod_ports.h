#pragma once

#include "base/result.h"
#include "local/pods/pod_plan.h"

namespace spate {

// Collects what Services and triggers want of one workload's ports, and decides which variables tell them to the
// processes. Ports are named by their numbers in the manifest.
class PodPorts {
 public:
  // `pod` must outlive this object. `inherited_port` is the PORT in spate's own environment.
  PodPorts(const PodPlan& pod, std::optional<std::string> inherited_port);

  // The number that a Service's `targetPort` stands for. Fails if no process could listen there.
  Result<uint16_t> resolve(const std::string& target) const;

  // Records that a Service's port has this target, whether or not spate will listen on that port.
  void mention(uint16_t number) { mentioned_.insert(number); }
  // Records that spate passes connections to this port. `wakes` says that a trigger counts them.
  void serve(uint16_t number, bool wakes);
  // Records that a trigger scrapes the replicas. `port` is a number, a name, or empty.
  void scrape(std::string port) { scraped_ = scraped_.value_or(std::move(port)); }

  bool is_scraped() const { return scraped_.has_value(); }
  // Whether the manifest suggests that a process would bind this number if it were told nothing else.
  bool may_bind(uint16_t number) const;
  // Whether the port stays as it is because the user has set PORT, and no trigger needs it to differ between replicas.
  bool is_fixed(uint16_t number) const;

  // The ports of each of the pod's containers. `is_spare` says that nothing else in the files wants a number.
  std::vector<ContainerPorts> assign(const std::function<bool(uint16_t)>& is_spare) const;

 private:
  size_t owner_of(uint16_t number) const;
  std::string name_of(uint16_t number) const;
  std::optional<std::string> own_port_variable(size_t container) const;
  std::optional<uint16_t> main_port(size_t container) const;
  std::optional<uint16_t> scraped_port() const;

  const PodPlan& pod_;
  std::optional<std::string> inherited_port_;
  std::set<uint16_t> mentioned_;
  std::vector<uint16_t> served_;  // In the order of the Services' ports.
  std::set<uint16_t> waking_;
  std::optional<std::string> scraped_;
};

}  // namespace spate
