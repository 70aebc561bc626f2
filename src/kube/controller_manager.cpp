#include "kube/controller_manager.h"

#include "base/text.h"
#include "kube/gateway/cluster_gateway.h"
#include "kube/keda_takeover/last_active.h"

namespace spate {
namespace {

constexpr Duration kLongestDrain = 300ms;
// The time allowed for writing `lastActiveTime` at exit. It is well within a pod's usual grace period of 30 s.
constexpr Duration kLongestLastActiveUpdate = 15s;

}  // namespace

ControllerManager::ControllerManager(ServiceLocator& services, ClusterConfig cluster, const SourceCatalog& sources,
                                     ControllerOptions options)
    : services_(services),
      sources_(sources),
      options_(std::move(options)),
      write_gate_(services.get<WriteGate>()),
      api_(services, std::move(cluster)),
      review_(services.loop(), [this] { review(); }),
      background_(services.loop()) {
  services.provide(api_);
  services.provide<AccountTokens>(account_tokens_);
  services.provide<ServiceEndpoints>(endpoints_);
  services.provide(workloads_);
  services.provide<Pods>(pods_);
  const bool shadow = options_.scaling.shadow;
  if (options_.scaling.namespaces.empty() && !shadow)
    keda_.emplace(api_, options_.scaling.keda_namespaces, [this] { review_.soon(); });
  if (!options_.identity.empty()) {
    election_.emplace(api_, options_.self, options_.identity,
                      Election::Hooks{.changed = [this] { review_.soon(); },
                                      .checkpoints = [this] { return checkpoints_.save(write_gate_.growth()); }});
  }
  if (!shadow) {
    brake_.emplace(api_, write_gate_, options_.self, options_.added_per_minute, [this] { review_.soon(); });
    if (!election_) background_.spawn(announce(api_, options_.self));
  }
  api_.guard_writes([this] { return may_write(); });
  review_.soon();
  write_gate_.stand_by("starting");
  if (!options_.gateway.selector.empty()) {
    gateway_ = std::make_unique<ClusterGateway>(services_, api_, pods_, options_.gateway,
                                                [this] { return scaling_->ready(); });
    services.provide<ServiceGateway>(*gateway_);
  }
  scaling_ = std::make_unique<ClusterPlatform>(services_, api_, sources_, options_.scaling);
}

ControllerManager::~ControllerManager() = default;

bool ControllerManager::may_write() const {
  return write_gate_.acting() && !options_.scaling.shadow && (!election_ || election_->may_write());
}

void ControllerManager::review() {
  if (leaving_) return;
  const std::string reason = why_stand_by();
  const int term = election_ ? election_->term() : 0;
  if (write_gate_.acting() && (!reason.empty() || term != term_)) step_down();
  term_ = term;
  if (!reason.empty()) return write_gate_.stand_by(reason);
  if (write_gate_.acting()) return;
  if (election_) {
    log::info("leading", {{"identity", options_.identity}});
    auto [checkpoints, seen_at, age] = election_->take_inheritance();
    checkpoints_.restore(keda_was_running_ ? Json() : std::move(checkpoints), seen_at, age, write_gate_.growth());
  }
  write_gate_.act(election_ && !keda_was_running_ ? election_->stragglers_until() : kNever);
  keda_was_running_ = false;
}

std::string ControllerManager::why_stand_by() {
  if (keda_ && !keda_->known()) return "starting";
  const auto lease = keda_ ? keda_->holder() : std::nullopt;
  if (lease && !standing_by_for_keda_) {
    log::warning(
        "KEDA is running, so spate stands by: stop KEDA's operator, or give spate its own namespaces with --namespace",
        {{"lease", *lease}});
  }
  standing_by_for_keda_ = lease.has_value();
  keda_was_running_ |= standing_by_for_keda_;
  if (lease) return "KEDA holds its lease " + *lease;
  if (!election_ || election_->leads()) return knows_brake() ? "" : "starting";
  const std::string holder = election_->holder();
  if (holder.empty() || holder == options_.identity) return "no replica leads yet";
  std::string reason = printable(holder) + " leads";
  if (reason != write_gate_.standby_reason()) log::info("standing by", {{"leader", holder}});
  return reason;
}

// Cancels all work and forgets all state, because another process may act before this one does again.
void ControllerManager::step_down() {
  if (standing_by_for_keda_) {
    background_.spawn(mark_active_now(api_, scaling_->active_objects()));
  } else {
    log::warning("no longer leading");
  }
  write_gate_.stand_by("stepping down");
  // The old platform lives until the new one exists, so that the watches which they share stay open.
  scaling_ = std::make_unique<ClusterPlatform>(services_, api_, sources_, options_.scaling);
}

Task<> ControllerManager::hand_over() {
  Loop& loop = api_.loop();
  leaving_ = true;
  const bool was_acting = may_write();
  write_gate_.stand_by("stopping");
  const bool quiet = co_await api_.wait_for_writes(loop.now() + kLongestDrain);
  if (election_) co_await election_->resign(quiet);
  if (!was_acting) co_return;
  Signal ended;
  const Running marking(loop, mark_active_now(api_, scaling_->active_objects()), [&ended] { ended.notify_all(); });
  co_await ended.wait(loop.now() + kLongestLastActiveUpdate);
}

}  // namespace spate
