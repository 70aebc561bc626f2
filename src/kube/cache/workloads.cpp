// Caches scalable workloads from a watch, and reads and writes their /scale subresource.
#include "kube/cache/workloads.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/quantity.h"
#include "engine/ports/worker_health.h"
#include "engine/telemetry/health_text.h"
#include "kube/cache/pod_status.h"
#include "kube/client/scale_patch.h"
#include "spec/fields/problem.h"

namespace spate {
namespace {

// A write with this resourceVersion is sure to conflict.
constexpr const char* kOldestVersion = "1";

int count_at(JsonView number) { return to_count(number.number().value_or(0)); }

bool is_built_in(std::string_view api_version, std::string_view kind) {
  if (api_version == "v1") return kind == "ReplicationController";
  return api_version == "apps/v1" && (kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet");
}

// Records which object this is. `object` may also be the object's Scale.
void identify(Workload& workload, JsonView object) {
  workload.uid_hash = hash_of_uid(object);
  workload.created = parse_rfc3339(object["metadata"]["creationTimestamp"].text()).value_or(WallTime());
}

// With one ReplicaSet, a scale-in removes Pending pods first. A rollout spreads it over several ReplicaSets.
bool is_steady_deployment(JsonView deployment) {
  const JsonView status = deployment["status"];
  return !deployment["spec"]["paused"].boolean().value_or(false) &&
         status["observedGeneration"] == deployment["metadata"]["generation"] &&
         count_at(status["updatedReplicas"]) == count_at(status["replicas"]);
}

// A custom kind may have a `template` that is no pod's, or an empty one beside a reference to another workload.
int grace_seconds_of(JsonView workload) {
  constexpr int kKubernetesDefault = 30;
  const JsonView pod = workload["spec"]["template"]["spec"];
  if (pod["containers"].at(0).is_null()) return -1;
  return to_count(pod["terminationGracePeriodSeconds"].number().value_or(kKubernetesDefault));
}

std::shared_ptr<const WorkerFailure> refusal_in(JsonView workload) {
  const JsonView failure = condition_of(workload, "ReplicaFailure");
  if (failure["reason"].text() != "FailedCreate") return nullptr;
  return std::make_shared<const WorkerFailure>(WorkerFailure{.kind = WorkerFailure::Kind::cannot_start,
                                                             .reason = "FailedCreate",
                                                             .message = abridge(failure["message"].text()),
                                                             .at = time_of_stamp(failure["lastTransitionTime"])});
}

// OpenShift still serves the older form of a Scale, in which `selector` is a map and `targetSelector` is the text.
std::string selector_in(JsonView scale) {
  const JsonView status = scale["status"];
  if (status["selector"].is_string()) return status["selector"].string();
  return status["targetSelector"].string(selector_text(status["selector"]));
}

// The API server refuses to read /scale of a custom resource whose spec has no count, though it accepts a write. Only
// the wording of the server's reply identifies this case.
bool says_count_is_unset(const Error& error) {
  return error.message.contains("the spec replicas field") && error.message.contains("does not exist");
}

}  // namespace

Json environment_part(JsonView workload) {
  if (const JsonView reference = workload["spec"]["workloadRef"]; reference.is_object())
    return Json::object({{"spec", Json::object({{"workloadRef", reference}})}});
  const JsonView pod = workload["spec"]["template"]["spec"];
  if (pod.is_null()) return Json::object();
  Json containers = Json::array();
  for (const auto container : pod["containers"].items()) {
    containers.push(
        Json::object({{"name", container["name"]}, {"env", container["env"]}, {"envFrom", container["envFrom"]}}));
  }
  Json spec;
  spec.set("containers", std::move(containers)).set("serviceAccountName", pod["serviceAccountName"]);
  return Json::object({{"spec", Json::object({{"template", Json::object({{"spec", spec}})}})}});
}

WorkloadKind::WorkloadKind(Api& api, std::vector<std::string> namespaces, std::string api_version, std::string kind)
    : api_(api),
      namespaces_(std::move(namespaces)),
      api_version_(std::move(api_version)),
      kind_(std::move(kind)),
      built_in_(is_built_in(api_version_, kind_)) {
  if (built_in_) {
    start_watching({api_version_, to_lower(kind_) + "s"});
  } else {
    discovery_ = Running(api.loop(), discover());
  }
}

// The CRD may be installed later, so discovery repeats until it finds the kind.
Task<> WorkloadKind::discover() {
  for (Backoff backoff(500ms, 30s);; co_await sleep_for(backoff.next())) {
    auto found = co_await look_up_resource();
    if (found) {
      start_watching(std::move(*found));
    } else {
      resource_ = std::move(found);
    }
    followers_.notify_all();
    environment_followers_.notify_all();
    if (*resource_) co_return;
  }
}

Task<Result<Resource>> WorkloadKind::look_up_resource() {
  const auto list = co_await api_.call({.path = api_root(api_version_)});
  if (failed_with(list, ErrorKind::not_found)) {
    co_return fail("the cluster does not serve {} (fix: correct apiVersion, or install the CRD of {})",
                   quote(api_version_), quote(kind_));
  }
  if (!list) co_return fail(list.error());
  const auto resources = (*list)["resources"].items();
  std::vector<std::string> kinds;
  for (const auto resource : resources) {
    const std::string plural = resource["name"].string();
    if (plural.contains('/')) continue;
    kinds.push_back(resource["kind"].string());
    if (!equal_ignoring_case(kinds.back(), kind_)) continue;
    if (resource["namespaced"].boolean().value_or(false) &&
        std::ranges::any_of(resources, [&](JsonView other) { return other["name"].text() == plural + "/scale"; })) {
      co_return Resource{api_version_, plural};
    }
    co_return fail("{} has no /scale subresource in a namespace (fix: name a kind that has, such as Deployment)",
                   kinds.back());
  }
  co_return fail("{} has no kind {} (fix: {})", api_version_, quote(kind_),
                 suggest(kind_, kinds, "correct kind or apiVersion"));
}

void WorkloadKind::start_watching(Resource resource) {
  resource_ = resource;
  const auto listed = [this] {
    followers_.notify_all();
    // Only the first list concerns everyone. In later lists, `put` reports each environment that has changed.
    if (!std::exchange(was_synced_, synced())) environment_followers_.notify_all();
  };
  // After a restore of etcd, one generation can stand for two different specs.
  const auto forget_versions = [this] {
    for (auto& [name, workload] : workloads_) {
      workload.version = kOldestVersion;
      workload.generation = -1;
    }
  };
  informer_.emplace(api_,
                    Informer::Query{.resource = std::move(resource), .namespaces = namespaces_, .optional = !built_in_},
                    Informer::Handlers{.put = [this](JsonView object) { put(object); },
                                       .gone = [this](const ObjectName& name, JsonView) { forget(name); },
                                       .listed = listed,
                                       .listing = forget_versions});
}

void WorkloadKind::put(JsonView object) {
  const ObjectName name = name_of(object);
  Workload& workload = workloads_[name];
  const int64_t generation = object["metadata"]["generation"].integer().value_or(0);
  // An object that was recreated while the watch was down can have the same generation as the old object.
  const bool was_recreated = workload.uid_hash != hash_of_uid(object);
  const bool spec_changed = std::exchange(workload.generation, generation) != generation || was_recreated;
  if (spec_changed) {
    identify(workload, object);
    workload.grace_seconds = grace_seconds_of(object);
    const size_t hash = std::hash<std::string>()(environment_part(object).dump());
    if (std::exchange(workload.environment_hash, hash) != hash) environment_followers_.notify(name);
    if (std::string writer = other_count_manager(object); !writer.empty()) workload.writer = std::move(writer);
  }
  const std::string version = version_of(object);
  if (is_older(version, workload.version)) return;
  if (!spec_changed && version != workload.version) workload.status_changed_at = api_.loop().now();
  workload.manager = count_manager(object);
  const JsonView status = object["status"];
  if (built_in_) {
    workload.replicas = count_at(object["spec"]["replicas"]);
    workload.counted = true;
    workload.steady_deployment = kind_ == "Deployment" && is_steady_deployment(object);
    workload.first_ordinal = count_at(object["spec"]["ordinals"]["start"]);
    if (spec_changed) workload.selector = selector_text(object["spec"]["selector"]);
  }
  // Most kinds omit `readyReplicas` at zero, so one object that has the field shows that the whole kind uses it.
  has_ready_replicas_ = has_ready_replicas_ || built_in_ || !status["readyReplicas"].is_null();
  const JsonView ready = has_ready_replicas_ ? status["readyReplicas"] : status["replicas"];
  workload.shows_ready = has_ready_replicas_ || !ready.is_null();
  if (workload.shows_ready) workload.ready = count_at(ready);
  workload.pods = count_at(status["replicas"]);
  workload.terminating = count_at(status["terminatingReplicas"]);
  workload.refusal = refusal_in(object);
  if (!built_in_ && version != workload.version) {
    workload.selector_may_be_stale = true;
    if (spec_changed || !workload.shows_ready || workload.count_is_unset) workload.counted = false;
  }

  workload.version = version;
  followers_.notify(name);
}

void WorkloadKind::forget(const ObjectName& name) {
  if (workloads_.erase(name) == 0) return;
  followers_.notify(name);
  environment_followers_.notify(name);
}

Task<> WorkloadKind::refresh_selector(ObjectName name) {
  const Workload* workload = find(name);
  if (workload != nullptr && workload->selector_may_be_stale) (void)co_await read_scale(name, Lane::ordinary);
}

// Returns a Scale for an object whose spec has no count, filled in with the count that its controller has chosen. Only
// the server knows which status field holds that count, and it reveals the value in the reply to a dry-run write.
Task<Result<Json>> WorkloadKind::scale_from_status(ObjectName name, Lane lane) {
  CO_TRY(Json scale, co_await api_.call({.method = "PATCH",
                                         .path = scale_path(name),
                                         .query = {{"dryRun", "All"}},
                                         .body = Json::object({{"spec", Json::object({{"replicas", 1}})}}),
                                         .lane = lane,
                                         .unguarded = true}));
  const int running = count_at(scale["status"]["replicas"]);
  co_return scale.set("spec", Json::object({{"replicas", running}}));
}

Task<Result<>> WorkloadKind::read_scale(ObjectName name, Lane lane) {
  const std::string known_version = find(name) != nullptr ? find(name)->version : "";
  auto scale = co_await api_.call({.path = scale_path(name), .lane = lane});
  const bool count_is_unset = !scale && says_count_is_unset(scale.error());
  if (count_is_unset) scale = co_await scale_from_status(name, lane);
  if (scale && is_older(version_of(*scale), known_version)) api_.note_restore();
  CO_TRY(Workload* const workload, workload_to_update(name, scale));
  if (workload == nullptr) co_return {};

  const bool has_new_selector = take_selector(*workload, *scale);
  if (!workload->counted || version_of(*scale) != workload->version) {
    workload->count_is_unset = count_is_unset;
    take_count(name, *workload, *scale);
  } else if (has_new_selector) {
    followers_.notify(name);
  }
  co_return {};
}

Task<Result<>> WorkloadKind::write_scale(ObjectName name, ScaleWrite write) {
  ApiRequest request{.method = "PATCH",
                     .path = scale_path(name),
                     .body = patch_for(find(name), write),
                     .lane = Lane::scaling,
                     .still_wanted = std::move(write.still_wanted)};
  if (write.manager != kFieldManager) request.query.emplace_back("fieldManager", write.manager);
  const auto scale = co_await api_.call(std::move(request));
  CO_TRY(Workload* const workload, workload_to_update(name, scale));
  if (workload == nullptr) co_return {};

  // The reply is taken even at a known version, because a DeploymentConfig answers with the version before the write.
  take_selector(*workload, *scale);
  workload->count_is_unset = false;
  // The server drops the field manager along with a count of zero.
  workload->manager = count_at((*scale)["spec"]["replicas"]) == 0 ? "" : std::move(write.manager);
  take_count(name, *workload, *scale);
  co_return {};
}

// `workload` is null if the object is not known.
Json WorkloadKind::patch_for(const Workload* workload, const ScaleWrite& write) const {
  if (workload == nullptr) return patch_at_version(kOldestVersion, write.replicas);
  if (!write.ignores_status || workload->count_is_unset) return patch_at_version(workload->version, write.replicas);
  return patch_at_count({.replicas = workload->replicas,
                         .created = workload->created,
                         .manager = workload->manager,
                         .may_have_hidden_manager = !built_in_ && workload->replicas > 0},
                        write.replicas);
}

// Returns the record that a reply from /scale should update, or null if the cache already knows something newer.
Result<Workload*> WorkloadKind::workload_to_update(const ObjectName& name, const Result<Json>& scale) {
  if (failed_with(scale, ErrorKind::not_found) && !synced()) forget(name);
  if (!scale) return fail(scale.error());
  // While there is a watch, only the watch decides which objects exist.
  if (synced() && find(name) == nullptr) return nullptr;
  Workload& workload = workloads_[name];
  return is_older(version_of(*scale), workload.version) ? nullptr : &workload;
}

// Returns whether the selector has changed.
bool WorkloadKind::take_selector(Workload& workload, JsonView scale) const {
  workload.selector_may_be_stale = false;
  if (built_in_ || selector_in(scale) == workload.selector) return false;
  workload.selector = selector_in(scale);
  return true;
}

void WorkloadKind::take_count(const ObjectName& name, Workload& workload, JsonView scale) {
  workload.version = version_of(scale);
  workload.replicas = count_at(scale["spec"]["replicas"]);
  // The watch has yet to show this new object, and `put` must then read its spec whatever its generation is.
  if (workload.uid_hash != hash_of_uid(scale)) workload.generation = -1;
  identify(workload, scale);
  workload.counted = true;
  workload.steady_deployment = false;
  if (!workload.shows_ready) workload.ready = count_at(scale["status"]["replicas"]);
  // With no watch, a new version of /scale is the only sign that the pod template may have changed.
  if (watch_error()) environment_followers_.notify(name);
  followers_.notify(name);
}

}  // namespace spate
