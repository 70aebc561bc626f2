// The Platform of `spate run`, which offers pools of local processes to the engine as scale targets.

#include "local/platform.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "engine/telemetry/decision_recorder.h"
#include "policy/readings/busy.h"

namespace spate {
namespace {

// How long a new autoscaled workload waits for the engine before it starts with `spec.replicas`.
constexpr Duration kFirstDecisionTimeout = 5s;

}  // namespace

// One workload: its processes, and the replica count that it should have.
struct LocalPlatform::Workload {
  Workload(LocalPlatform& platform, const ObjectKey& key)
      : pool(platform.host_, platform.store_, platform.ports_, {.kind = key.kind, .ns = key.ns, .name = key.name},
             {.changed =
                  [this, &platform, key] {
                    platform.targets_.notify(key);
                    platform.pool_followers_.notify_all();
                    platform.services_.replicas_changed();
                    if (removed && pool.empty()) platform.cleanup_.soon();
                  },
              .busy = [this, &platform] { return busy_replicas(platform.registry_); },
              .connections_to =
                  [&platform](const Address& backend) { return platform.services_.connections_to(backend); }}),
        delayed_start(platform.host_.loop(), [this] { pool.resize(replicas); }),
        delayed_scale_in(platform.host_.loop(), [this] { set_replicas(declared_replicas); }) {}

  void set_replicas(int count) {
    delayed_start.cancel();
    delayed_scale_in.cancel();
    pool.resize(replicas = count);
  }

  // Applies `spec.replicas` to a workload that has no ScaledObject. If its ScaledObject was just removed, the extra
  // replicas may be busy, so they get the scale-in delay that the ScaledObject would have given them. An edit of
  // `spec.replicas` during that delay applies at once.
  void use_declared_count(int count, const std::optional<ScaledObject>& removed_scaler) {
    const bool edited = std::exchange(declared_replicas, count) != count;
    if (count >= replicas || delayed_start.pending()) return set_replicas(count);
    if (removed_scaler) {
      const Duration window = removed_scaler->behavior.down_or_default().window;
      const Duration delay = count == 0 ? std::max(window, removed_scaler->cooldown) : window;
      log::info("removed; its target returns to spec.replicas", {{"object", removed_scaler->meta.id()},
                                                                 {"kind", removed_scaler->meta.kind},
                                                                 {"from", replicas},
                                                                 {"to", count},
                                                                 {"in", describe(delay)}});
      delayed_scale_in.after(delay);
    } else if (edited) {
      set_replicas(count);
    }
  }

  // The engine names busy replicas to a target only before a scale-in, so a rollout uses the latest readings.
  std::set<std::string> busy_replicas(const ObjectRegistry& registry) const {
    const DecisionRecorder* recorder = scaler ? registry.find(scaler->meta) : nullptr;
    if (recorder == nullptr) return {};
    return merge_busy(recorder->snapshot().samples()).value_or(BusyReplicas()).busy;
  }

  int replicas = 0;
  int declared_replicas = 0;  // `spec.replicas`
  bool removed = false;       // Gone from the files, but its processes may still be stopping.
  std::optional<ScaledObject> scaler;
  ReplicaPool pool;
  // Pending until the engine's first decision, so that no worker starts only to be stopped at once.
  Alarm delayed_start;
  // Pending while the replicas of a removed ScaledObject have time to finish.
  Alarm delayed_scale_in;
};

// The engine's interface for reading and scaling one workload.
class LocalPlatform::PoolTarget final : public Target {
 public:
  PoolTarget(LocalPlatform& platform, ObjectKey key, std::function<void()> changed)
      : platform_(platform), key_(std::move(key)), subscription_(platform.targets_.add(key_, std::move(changed))) {}

  std::optional<Result<TargetState>> state() const override {
    const Workload* entry = platform_.find(key_);
    if (entry == nullptr) return missing();
    return TargetState{.replicas = entry->replicas,
                       .ready = entry->pool.ready(),
                       .resource = to_lower(key_.kind) + "s",
                       .grace = entry->pool.plan().grace};
  }

  Task<Result<bool>> scale(ScaleRequest request) override {
    Workload* entry = platform_.find(key_);
    if (entry == nullptr) co_return missing();
    entry->set_replicas(request.replicas);
    co_return true;
  }

  bool has_started() const override {
    const Workload* entry = platform_.find(key_);
    return entry == nullptr || entry->replicas == 0 || !entry->delayed_start.pending();
  }

  int min_count_keeping_busy(const BusyReplicas& replicas) const override {
    const Workload* entry = platform_.find(key_);
    const bool by_ordinal = entry != nullptr && entry->pool.keeps_ordinals();
    return by_ordinal ? fewest_by_ordinal(replicas, 0) : static_cast<int>(replicas.busy.size());
  }

  Task<Result<>> spare(const BusyReplicas& replicas, int /*count*/) override {
    if (Workload* entry = platform_.find(key_)) entry->pool.spare(replicas.busy);
    co_return {};
  }

  const WorkerHealth* health() const override {
    const Workload* entry = platform_.find(key_);
    return entry != nullptr ? entry->pool.health() : nullptr;
  }

 private:
  std::unexpected<Error> missing() const { return fail("{} is not in the files", key_.text()); }

  LocalPlatform& platform_;
  ObjectKey key_;
  Subscription subscription_;
};

// Starts a new workload once the engine has made its first decision. `spate run` stores no status, but the engine
// reports one after that decision even if the count does not change.
class LocalPlatform::FirstDecisionSink final : public StatusSink {
 public:
  FirstDecisionSink(LocalPlatform& platform, std::string scaler) : platform_(platform), scaler_(std::move(scaler)) {}

  void status(Json /*status*/) override {
    const auto target = platform_.target_by_scaler_.find(scaler_);
    Workload* entry = target == platform_.target_by_scaler_.end() ? nullptr : platform_.find(target->second);
    if (entry != nullptr && entry->delayed_start.pending()) entry->delayed_start.soon();
  }

 private:
  LocalPlatform& platform_;
  std::string scaler_;
};

LocalPlatform::LocalPlatform(ProcessHost& host, ObjectStore& store, const ObjectRegistry& registry)
    : host_(host),
      store_(store),
      registry_(registry),
      cleanup_(host.loop(), [this] { forget_stopped(); }),
      services_(host.loop(), [this](const ObjectKey& key) {
        Workload* entry = find(key);
        return entry != nullptr ? &entry->pool : nullptr;
      }) {}
LocalPlatform::~LocalPlatform() = default;

void LocalPlatform::apply(const DesiredState& desired) {
  std::map<ObjectKey, const ScaledObject*> autoscaled;
  services_.apply(desired.services);
  target_by_scaler_.clear();
  for (const ScaledObject& object : desired.scaled_objects) {
    target_by_scaler_[object.meta.id()] = object.target;
    autoscaled[object.target] = &object;
  }
  for (const auto& [key, entry] : workloads_) {
    if (desired.workloads.contains(key)) continue;
    entry->removed = true;
    entry->set_replicas(0);
  }
  for (const auto& [key, workload] : desired.workloads) {
    const bool is_new = find(key) == nullptr;
    auto& entry = workloads_[key];
    if (!entry) entry = std::make_unique<Workload>(*this, key);
    entry->removed = false;
    const auto old_scaler =
        std::exchange(entry->scaler, autoscaled.contains(key) ? std::optional(*autoscaled[key]) : std::nullopt);
    entry->pool.set_plan(workload.pod, workload.strategy);
    if (!entry->scaler) {
      entry->use_declared_count(workload.replicas, old_scaler);
      continue;
    }
    entry->delayed_scale_in.cancel();
    if (is_new) {
      entry->replicas = workload.replicas;
      entry->delayed_start.after(kFirstDecisionTimeout);
    }
  }
  cleanup_.soon();
}

std::vector<ReplicaPool::ReplicaState> LocalPlatform::replicas(const Filter& filter) const {
  std::vector<ReplicaPool::ReplicaState> all;
  for (const auto& [key, entry] : workloads_) {
    if (filter(key, entry->pool)) std::ranges::move(entry->pool.states(), std::back_inserter(all));
  }
  return all;
}

bool LocalPlatform::has_replicas(const ObjectKey& key) const {
  const Workload* entry = find(key);
  return entry != nullptr && !entry->pool.empty();
}

Task<> LocalPlatform::wait_until_stopped() {
  while (!workloads_.empty()) co_await all_stopped_.wait();
  co_await services_.finish_replies();
}

std::unique_ptr<Target> LocalPlatform::open_target(const ScaledObject& object, std::function<void()> changed) {
  return std::make_unique<PoolTarget>(*this, object.target, std::move(changed));
}

std::unique_ptr<StatusSink> LocalPlatform::open_status_sink(const ObjectMeta& object) {
  return std::make_unique<FirstDecisionSink>(*this, object.id());
}

LocalPlatform::Workload* LocalPlatform::find(const ObjectKey& key) const {
  const auto found = workloads_.find(key);
  return found == workloads_.end() || found->second->removed ? nullptr : found->second.get();
}

void LocalPlatform::forget_stopped() {
  std::erase_if(workloads_, [](const auto& entry) { return entry.second->removed && entry.second->pool.empty(); });
  if (workloads_.empty()) all_stopped_.notify_all();
}

}  // namespace spate
