#include "local/pods/replica.h"

#include <algorithm>

namespace spate {

Replica::Replica(ContainerContext& context, LoopbackPorts& ports, int number, std::shared_ptr<const PodPlan> plan)
    : context_(context), ports_(ports), number_(number) {
  set_plan(std::move(plan));
}

void Replica::set_plan(std::shared_ptr<const PodPlan> plan) {
  plan_ = std::move(plan);
  missing_.clear();
  for (Slot& slot : slots_) slot.wanted = false;
  // Containers are matched by what they run, because a process cannot see its container's name or position.
  for (const ContainerPlan& planned : plan_->containers) {
    const auto match = std::ranges::find_if(slots_, [&](const Slot& slot) {
      return !slot.wanted && !slot.container->stopping() && slot.container->satisfies(planned);
    });
    if (match == slots_.end()) {
      missing_.push_back(&planned);
    } else {
      match->wanted = true;
      match->container->reassign(assign(planned));
    }
  }
}

void Replica::begin_update() {
  updating_ = true;
  worked_.clear();
  // A container that is still on trial counts as working, because the container that it replaced was.
  for (const Slot& slot : slots_) worked_[slot.container->name()] = slot.on_trial || slot.container->crashes() == 0;
}

void Replica::stay() {
  leaving_ = false;
  updating_ = true;
  worked_.clear();
  set_plan(plan_);
}

bool Replica::drain(Duration limit) {
  const Time now = context_.host.loop().now();
  const Time since = std::min(draining_since_, now);
  const auto is_in_use = [this](const Slot& slot) { return is_to_stop(slot) && slot.container->connections() > 0; };
  const bool waits = now < since + limit && std::ranges::any_of(slots_, is_in_use);
  draining_since_ = waits ? since : kNever;
  return waits;
}

void Replica::stop_unwanted(Duration grace) {
  for (const Slot& slot : slots_) {
    if (is_to_stop(slot)) slot.container->stop(grace);
  }
  std::erase_if(slots_, [](const Slot& slot) { return slot.container->stopped(); });
}

bool Replica::start_missing() {
  if (!updating_ || leaving_ || has_old_container()) return false;
  updating_ = false;
  if (slots_.empty()) launched_at_ = context_.host.loop().wall();
  const bool any_worked = std::ranges::any_of(worked_, [](const auto& entry) { return entry.second; });
  for (const ContainerPlan* planned : std::exchange(missing_, {})) {
    const auto predecessor = worked_.find(planned->name);
    slots_.push_back({.container = std::make_unique<Container>(context_, assign(*planned)),
                      .on_trial = predecessor == worked_.end() ? any_worked : predecessor->second});
  }
  return true;
}

void Replica::end_trial() {
  for (Slot& slot : slots_) slot.on_trial = false;
}

Container::Assignment Replica::assign(const ContainerPlan& container) {
  PortMap ports;
  for (const auto& [variable, number] : container.ports.variables) {
    auto& own = own_ports_[number];
    const bool may_keep = container.ports.kept_if_free.contains(number);
    if (!own || (*own == number && !may_keep)) own = ports_.reserve(may_keep ? number : 0);
    ports[number] = *own;
  }
  return {.plan = {plan_, &container},
          .replica = name(),
          .label = plan_->label_for(container, name()),
          .ports = std::move(ports)};
}

uint16_t Replica::scraped_port() const {
  for (const Slot& slot : slots_) {
    if (const uint16_t port = slot.container->scraped_port(); port != 0) return port;
  }
  return 0;
}

std::optional<Container::Listening> Replica::listening_on(uint16_t number) const {
  for (const Slot& slot : slots_) {
    if (auto listening = slot.container->listening_on(number); listening && !is_to_stop(slot)) return listening;
  }
  return std::nullopt;
}

bool Replica::has_connections() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.container->connections() > 0; });
}

std::string Replica::name() const { return fmt::format("{}-{}", context_.workload.name, number_); }

std::map<std::string, pid_t> Replica::groups() const {
  std::map<std::string, pid_t> groups;
  for (const Slot& slot : slots_) {
    if (slot.container->pid() != 0) groups[slot.container->name()] = slot.container->pid();
  }
  return groups;
}

bool Replica::ready() const {
  return !updating_ && std::ranges::all_of(slots_, [](const Slot& slot) { return slot.container->ready(); });
}

bool Replica::has_process() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.container->pid() != 0; });
}

bool Replica::outdated() const { return !updating_ && (!missing_.empty() || has_old_container()); }

bool Replica::has_old_container() const { return !std::ranges::all_of(slots_, &Slot::wanted); }

bool Replica::on_trial() const { return std::ranges::any_of(slots_, &Slot::on_trial); }

Time Replica::available_at() const {
  Time latest = updating_ ? kNever : kLongAgo;
  for (const Slot& slot : slots_) {
    if (slot.on_trial) latest = std::max(latest, slot.container->available_at());
  }
  return latest;
}

int Replica::crashes_on_trial() const {
  int most = 0;
  for (const Slot& slot : slots_) {
    if (slot.on_trial && slot.wanted) most = std::max(most, slot.container->crashes());
  }
  return most;
}

}  // namespace spate
