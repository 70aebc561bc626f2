#pragma once

#include "base/shared_by_key.h"
#include "base/subscribers.h"
#include "base/text.h"
#include "kube/cache/informer.h"
#include "spec/objects/object_meta.h"

namespace spate {

struct WorkerFailure;

// Watches and caches the workloads that ScaledObjects scale, and writes their replica counts.

// What spate caches about one scalable object, such as a Deployment.
struct Workload {
  std::string version;
  int64_t generation = -1;
  size_t environment_hash = 0;
  size_t uid_hash = 0;
  WallTime created;
  Time status_changed_at = kLongAgo;
  int replicas = 0;
  int ready = 0;
  int pods = 0;                        // `status.replicas`, which exceeds `replicas` during a rollout.
  int terminating = 0;                 // `status.terminatingReplicas`, which only newer clusters have.
  int first_ordinal = 0;               // Of a StatefulSet.
  int grace_seconds = -1;              // From the pod template. Negative if the object has no pod template.
  bool counted = false;                // False while `replicas` has still to be read from /scale.
  bool shows_ready = false;            // If false, the status has no pod count, and `ready` comes from /scale.
  bool steady_deployment = false;      // A Deployment that is neither paused nor rolling out.
  bool count_is_unset = false;         // The spec has no count, so `replicas` comes from the status.
  bool selector_may_be_stale = false;  // The object has changed since /scale was last read.
  std::string selector;
  std::string manager;  // The field manager of `replicas`.
  std::string writer;   // The last field manager of `replicas` that was not spate.
  // Why its controller cannot create pods, as when a quota is used up. Null if it can.
  std::shared_ptr<const WorkerFailure> refusal;

  std::optional<Duration> grace() const {
    return grace_seconds < 0 ? std::nullopt : std::optional<Duration>(std::chrono::seconds(grace_seconds));
  }
};

// A request to set a workload's replica count.
struct ScaleWrite {
  int replicas = 0;
  // If true, the write applies as long as nobody else has set the count. If false, any change to the object makes the
  // write conflict.
  bool ignores_status = false;
  std::string manager{kFieldManager};
  std::function<bool()> still_wanted;
};

// Caches every workload of one kind, such as all Deployments, from a watch, and reads and writes their /scale
// subresource. For a custom kind it first finds the resource through API discovery.
class WorkloadKind {
 public:
  WorkloadKind(Api& api, std::vector<std::string> namespaces, std::string api_version, std::string kind);

  // Empty while discovery is under way.
  const std::optional<Result<Resource>>& resource() const { return resource_; }
  // A built-in kind shows its count in the watch. A custom kind may keep it in any field, so only /scale can tell.
  bool built_in() const { return built_in_; }
  bool synced() const { return informer_ && informer_->synced(); }
  std::optional<Error> watch_error() const { return informer_ ? informer_->error() : std::nullopt; }

  const Workload* find(const ObjectName& name) const { return find_named(workloads_, name); }
  Subscription follow(const ObjectName& name, std::function<void()> changed) {
    return followers_.add(name, std::move(changed));
  }
  // Calls `changed` only when the workload's `environment_part` may have changed.
  Subscription follow_environment(const ObjectName& name, std::function<void()> changed) {
    return environment_followers_.add(name, std::move(changed));
  }

  // Both update the cached Workload from the reply. Call them only after `resource()` has been found.
  Task<Result<>> read_scale(ObjectName name, Lane lane);
  Task<Result<>> write_scale(ObjectName name, ScaleWrite write);
  // Call this before using `Workload::selector`, because a custom kind can change its selector in its status alone, as
  // an Argo Rollout does at a promotion. It reads /scale only if the object has changed, and keeps the old selector if
  // that read fails.
  Task<> refresh_selector(ObjectName name);

 private:
  Task<> discover();
  Task<Result<Resource>> look_up_resource();
  void start_watching(Resource resource);
  void put(JsonView object);
  void forget(const ObjectName& name);
  std::string scale_path(const ObjectName& name) const { return (*resource_)->path_of(name) + "/scale"; }
  Task<Result<Json>> scale_from_status(ObjectName name, Lane lane);
  Json patch_for(const Workload* workload, const ScaleWrite& write) const;
  Result<Workload*> workload_to_update(const ObjectName& name, const Result<Json>& scale);
  bool take_selector(Workload& workload, JsonView scale) const;
  void take_count(const ObjectName& name, Workload& workload, JsonView scale);

  Api& api_;
  std::vector<std::string> namespaces_;
  std::string api_version_;
  std::string kind_;
  bool built_in_ = false;
  bool was_synced_ = false;
  bool has_ready_replicas_ = false;  // Some object of this kind has shown `status.readyReplicas`.
  std::optional<Result<Resource>> resource_;
  std::map<ObjectName, Workload> workloads_;
  Subscribers<ObjectName> followers_;
  Subscribers<ObjectName> environment_followers_;
  std::optional<Informer> informer_;
  Running discovery_;
};

// Shares one WorkloadKind for each kind. A kind is watched only while something holds its WorkloadKind.
class Workloads {
 public:
  Workloads(Api& api, std::vector<std::string> namespaces) : api_(api), namespaces_(std::move(namespaces)) {}

  std::shared_ptr<WorkloadKind> kind_of(const ObjectKey& key) {
    return kinds_.get(key.api_version + " " + to_lower(key.kind), api_, namespaces_, key.api_version, key.kind);
  }

 private:
  Api& api_;
  std::vector<std::string> namespaces_;
  SharedByKey<WorkloadKind> kinds_;
};

// The parts of a workload's manifest that triggers may read.
Json environment_part(JsonView workload);

}  // namespace spate
