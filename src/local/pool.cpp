#include "local/pool.h"

#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>

namespace spate {

bool Pool::Replica::running() const { return std::ranges::all_of(containers, &Container::running); }

Pool::Pool(ProcessHost& host, ObjectMeta workload, PodPlan plan, std::function<void()> changed)
    : context_{.host = host, .workload = std::move(workload), .changed = [this] { settle_.soon(); }},
      changed_(std::move(changed)),
      plan_(std::make_shared<const PodPlan>(std::move(plan))),
      settle_(host.loop(), [this] { settle(); }) {}

void Pool::set_plan(PodPlan plan) {
  if (plan == *plan_) return;
  plan_ = std::make_shared<const PodPlan>(std::move(plan));
  context_.told_failures.clear();
  if (empty()) return;
  log::info("replacing processes after an edit",
            {{"object", context_.workload.id()}, {"kind", context_.workload.kind}});
  settle();
}

void Pool::resize(int replicas) {
  std::vector<Replica*> staying;
  for (Replica& replica : replicas_) {
    if (!replica.leaving) staying.push_back(&replica);
  }
  const size_t have = staying.size();
  const size_t want = std::min(replicas, kMostReplicas);
  if (want == have) return;
  if (replicas > kMostReplicas) {
    log::warning(fmt::format("running only {} of {} replicas, the limit for a workload", want, replicas),
                 {{"object", context_.workload.id()}, {"kind", context_.workload.kind}});
  }
  if (want > have) {
    add(want - have);
  } else {
    dismiss(staying, have - want);
  }
  settle();
}

int Pool::ready() const { return static_cast<int>(std::ranges::count_if(replicas_, &Replica::running)); }

// Each takes the lowest free number, so no two processes ever share a name.
void Pool::add(size_t count) {
  std::set<int> taken;
  for (const Replica& replica : replicas_) taken.insert(replica.number);
  for (int number = 0; count > 0; ++number) {
    if (taken.contains(number)) continue;
    launch(replicas_.emplace_back(Replica{.number = number}));
    --count;
  }
}

// Those that are not running go first, then the idle ones, and within each kind the newest.
void Pool::dismiss(const std::vector<Replica*>& oldest_first, size_t count) {
  const auto spared = std::exchange(spared_, {});
  for (const int worth : {0, 1, 2}) {
    for (auto next = oldest_first.rbegin(); next != oldest_first.rend() && count > 0; ++next) {
      if ((spared.contains(name_of(**next)) ? 2 : static_cast<int>((*next)->running())) != worth) continue;
      (*next)->leaving = true;
      --count;
    }
  }
}

void Pool::launch(Replica& replica) {
  replica.containers.clear();
  replica.plan = plan_;
  const ObjectMeta& workload = context_.workload;
  const std::string name = name_of(replica);
  replica.launched_at = context_.host.loop().wall();
  if (plan_->own_ports && replica.port == 0) replica.port = free_port();
  const std::string label = workload.ns == "default" ? name : workload.ns + "." + name;
  for (const ContainerPlan& container : plan_->containers) {
    const bool alone = plan_->containers.size() == 1;
    replica.containers.emplace_back(context_, container, name, alone ? label : label + "/" + container.name,
                                    replica.port);
  }
}

std::string Pool::name_of(const Replica& replica) const {
  return fmt::format("{}-{}", context_.workload.name, replica.number);
}

// The kernel does not know of the ports that replicas have been given and have yet to bind.
uint16_t Pool::free_port() const {
  for (;;) {
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
    close(probe);
    const uint16_t port = bound ? ntohs(address.sin_port) : 0;
    if (port == 0 || std::ranges::count(replicas_, port, &Replica::port) == 0) return port;
  }
}

std::vector<Pool::ReplicaState> Pool::states() const {
  const Pod common = parse_pod(plan_->written);
  std::vector<ReplicaState> states;
  for (const Replica& replica : replicas_) {
    auto& [pod, groups] = states.emplace_back(common);
    for (const Container& container : replica.containers) {
      if (container.pid() != 0) groups[container.name()] = container.pid();
    }
    // A sidecar with no command is not run, so its request does not count.
    std::erase_if(pod.requests, [&](const auto& entry) {
      return std::ranges::count(plan_->containers, entry.first, &ContainerPlan::name) == 0;
    });
    pod.name = name_of(replica);
    pod.uid = fmt::format("{} {}", pod.name, replica.launched_at.time_since_epoch().count());
    pod.phase = groups.empty() ? Pod::Phase::pending : Pod::Phase::running;
    pod.terminating = replica.leaving;
    pod.node = "localhost";
    pod.ip = "127.0.0.1";
    pod.own_port = replica.port;
    pod.ready = replica.running();
    pod.started_at = pod.ready_changed_at = replica.launched_at;
  }
  return states;
}

void Pool::settle() {
  for (auto next = replicas_.begin(); next != replicas_.end();) {
    const auto replica = next++;
    if (!replica->leaving && replica->plan == plan_) continue;
    for (Container& container : replica->containers) container.stop(replica->plan->grace);
    if (!std::ranges::all_of(replica->containers, &Container::stopped)) continue;
    if (replica->leaving) {
      replicas_.erase(replica);
    } else {
      launch(*replica);
    }
  }
  changed_();
}

}  // namespace spate
