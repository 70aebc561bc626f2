// Adds and removes the local replicas of one workload, and rolls template edits out to them or back.

#include "local/pods/replica_pool.h"

#include <algorithm>
#include <ranges>

namespace spate {
namespace {

// With the restart delays, this gives a new template about 2 s to get past something brief, such as a port in use.
constexpr int kCrashesBeforeRollback = 4;
constexpr Duration kBetweenDrainChecks = 20ms;
// A replacement starts only after the old process has ended, so one idle keep-alive connection to the only replica
// would otherwise keep every new client waiting for the whole grace period.
constexpr Duration kLongestDrainWhileClientsWait = 5s;

// The order in which a scale-in removes replicas: those that cost the least to lose come first.
enum class RemovalCost { not_ready, untried, outdated, idle, connected, busy };

RemovalCost removal_cost(const Replica& replica, bool busy, Time now) {
  if (busy) return RemovalCost::busy;
  if (!replica.ready()) return RemovalCost::not_ready;
  if (replica.has_connections()) return RemovalCost::connected;
  if (replica.available_at() > now) return RemovalCost::untried;
  return replica.outdated() ? RemovalCost::outdated : RemovalCost::idle;
}

}  // namespace

ReplicaPool::ReplicaPool(ProcessHost& host, ObjectStore& store, LoopbackPorts& ports, ObjectMeta workload,
                         Callbacks callbacks)
    : context_{.host = host,
               .store = store,
               .workload = std::move(workload),
               .changed = [this] { reconcile_.soon(); },
               .connections_to = callbacks.connections_to},
      ports_(ports),
      callbacks_(std::move(callbacks)),
      reconcile_(host.loop(), [this] { reconcile(); }),
      drain_check_(host.loop(), [this] { check_draining(); }) {}

void ReplicaPool::set_plan(const PodPlan& plan, const RolloutStrategy& strategy) {
  const bool edited = !written_ || plan != *written_;
  if (!edited && strategy == strategy_) return;
  strategy_ = strategy;
  context_.min_ready = strategy.min_ready;
  if (edited) {
    // A template that has not worked yet is no good to roll back to, so a second edit keeps the first edit's fallback.
    auto fallback = rollout_ && rollout_->fallback ? rollout_->fallback : template_;
    written_ = std::make_shared<const PodPlan>(plan);
    use_template(written_);
    const std::vector<Replica*> replicas = active_replicas();
    if (!rollout_ && std::ranges::any_of(replicas, &Replica::outdated)) {
      context_.log(log::Level::info, "replacing processes after an edit");
      rollout_ = {.replicas = static_cast<int>(replicas.size())};
    }
    if (rollout_) rollout_->fallback = std::move(fallback);
  }
  reconcile();
}

void ReplicaPool::use_template(std::shared_ptr<const PodPlan> plan) {
  template_ = std::move(plan);
  context_.logged_start_errors.clear();
  context_.logged_silent_ports.clear();
  context_.health.set_rolled_back(template_ != written_);
  for (Replica& replica : replicas_) replica.set_plan(template_);
}

void ReplicaPool::resize(int replicas) {
  const std::vector<Replica*> present = active_replicas();
  const size_t have = present.size();
  const size_t want = std::min(replicas, kMaxReplicas);
  if (want == have) return;
  context_.health.set_replicas(replicas);
  if (replicas > kMaxReplicas)
    context_.log(log::Level::warning,
                 fmt::format("running only {} of {} replicas, the limit for a workload", want, replicas));
  if (want > have) {
    add(want - have);
  } else {
    remove(present, have - want);
  }
  reconcile();
}

int ReplicaPool::ready() const {
  const auto is_ready = [](const Replica& replica) { return !replica.leaving() && replica.ready(); };
  return static_cast<int>(std::ranges::count_if(replicas_, is_ready));
}

std::vector<Container::Listening> ReplicaPool::listening_on(uint16_t number) const {
  std::vector<Container::Listening> all;
  for (const Replica& replica : replicas_) {
    if (auto listening = replica.listening_on(number)) all.push_back(std::move(*listening));
  }
  return all;
}

std::vector<Replica*> ReplicaPool::active_replicas() {
  std::vector<Replica*> active;
  for (Replica& replica : replicas_) {
    if (!replica.leaving()) active.push_back(&replica);
  }
  return active;
}

// Each new replica takes the lowest free number, so no two processes ever share a name.
void ReplicaPool::add(size_t count) {
  std::map<int, Replica*> taken;
  for (Replica& replica : replicas_) taken[replica.number()] = &replica;
  for (int number = 0; count > 0; ++number) {
    const auto holder = taken.find(number);
    if (holder == taken.end()) {
      replicas_.emplace_back(context_, ports_, number, template_);
    } else if (keeps_ordinals() && holder->second->leaving()) {
      holder->second->stay();
    } else {
      continue;
    }
    --count;
  }
}

// Removes replicas by RemovalCost, and among equals the newest first. A StatefulSet loses its highest ordinals.
void ReplicaPool::remove(const std::vector<Replica*>& oldest_first, size_t count) {
  const auto spared = std::exchange(spared_, {});
  const Time now = context_.host.loop().now();
  std::multimap<int, Replica*> by_rank;
  for (Replica* replica : oldest_first | std::views::reverse) {
    const RemovalCost cost = removal_cost(*replica, spared.contains(replica->name()), now);
    by_rank.emplace(keeps_ordinals() ? -replica->number() : static_cast<int>(cost), replica);
  }
  for (auto next = by_rank.begin(); count > 0; ++next, --count) next->second->leave();
}

std::vector<ReplicaPool::ReplicaState> ReplicaPool::states() const {
  const Pod common = parse_pod(written_->written);
  std::vector<ReplicaState> states;
  for (const Replica& replica : replicas_) {
    auto& [pod, groups] = states.emplace_back(common, replica.groups());
    // A sidecar with no command is not run, so its resource requests do not count.
    std::erase_if(pod.requests, [&](const auto& entry) {
      return std::ranges::count(template_->containers, entry.first, &ContainerPlan::name) == 0;
    });
    pod.name = replica.name();
    pod.uid = fmt::format("{} {}", pod.name, replica.launched_at().time_since_epoch().count());
    pod.phase = groups.empty() ? Pod::Phase::pending : Pod::Phase::running;
    pod.terminating = replica.leaving();
    pod.node = "localhost";
    pod.ip = "127.0.0.1";
    pod.on_node_network = true;
    pod.own_port = replica.scraped_port();
    pod.ready = replica.ready();
    pod.started_at = pod.ready_changed_at = replica.launched_at();
  }
  return states;
}

// Rolls back a template that keeps crashing before it has worked in any replica. Merely pausing the rollout would
// leave a workload of one replica with no worker, and would make every replica of a scale-out crash.
void ReplicaPool::roll_back_if_crashing() {
  const Time now = context_.host.loop().now();
  int crashes = 0;
  for (const Replica* replica : active_replicas()) {
    if (replica->outdated() || !replica->on_trial()) continue;
    if (replica->available_at() <= now) return rollout_->fallback.reset();
    crashes = std::max(crashes, replica->crashes_on_trial());
  }
  if (crashes < kCrashesBeforeRollback) return;
  context_.log(
      log::Level::error, "the edited template keeps crashing; going back to the previous one",
      {{"fix", "see the workers' output; the next edit of the template, or of a value that it reads, is tried anew"}});
  use_template(std::exchange(rollout_->fallback, nullptr));
}

void ReplicaPool::advance_rollout() {
  if (rollout_->fallback) roll_back_if_crashing();
  const Time now = context_.host.loop().now();
  const std::set<std::string> busy = callbacks_.busy();
  const std::vector<Replica*> replicas = active_replicas();
  std::vector<RolloutReplica> facts;
  facts.reserve(replicas.size());
  for (const Replica* replica : replicas) {
    facts.push_back({.number = replica->number(),
                     .outdated = replica->outdated(),
                     .has_process = replica->has_process(),
                     .available = replica->available_at() <= now,
                     .busy = busy.contains(replica->name()) || replica->has_connections()});
    if (replica->available_at() > now) reconcile_.no_later_than(replica->available_at());
  }
  if (std::ranges::all_of(facts, [](const RolloutReplica& each) { return !each.outdated && each.available; })) {
    rollout_.reset();
    for (Replica& replica : replicas_) replica.end_trial();
    if (!replicas.empty()) context_.log(log::Level::info, "finished replacing processes");
    return;
  }
  const int budget = strategy_.budget(std::min(rollout_->replicas, static_cast<int>(replicas.size())));
  for (const size_t index : choose_replicas_to_update(facts, budget)) replicas[index]->begin_update();
}

// Returns true while a replica that is to stop must first be left to finish its connections.
bool ReplicaPool::drain(Replica& replica) const {
  const bool delays_clients = context_.probe.clients_wait() && replica.has_old_container();
  return replica.drain(delays_clients ? std::min(written_->grace, kLongestDrainWhileClientsWait) : written_->grace);
}

void ReplicaPool::check_draining() {
  for (Replica& replica : replicas_) {
    if (!replica.draining()) continue;
    if (drain(replica)) {
      drain_check_.after(kBetweenDrainChecks);
    } else {
      replica.stop_unwanted(written_->grace);
      reconcile_.soon();
    }
  }
}

// Moves the rollout on, and stops and starts containers until every replica matches its plan.
void ReplicaPool::reconcile() {
  if (rollout_) advance_rollout();
  // The Services must first hear which replicas are to stop, so that those get no connection after they are counted.
  callbacks_.changed();
  for (Replica& replica : replicas_) {
    if (drain(replica)) {
      drain_check_.no_later_than(context_.host.loop().now() + kBetweenDrainChecks);
    } else {
      replica.stop_unwanted(written_->grace);
    }
  }
  std::erase_if(replicas_, [](const Replica& replica) { return replica.gone(); });
  const bool waits_for_old_containers =
      strategy_.type == RolloutStrategy::Type::recreate && std::ranges::any_of(replicas_, &Replica::has_old_container);
  for (Replica& replica : replicas_) {
    // An update that only removes a container starts no process, so no other event would move the rollout on.
    if (!waits_for_old_containers && replica.start_missing() && rollout_) reconcile_.soon();
  }
  callbacks_.changed();
}

}  // namespace spate
