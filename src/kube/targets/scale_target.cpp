// Reads and sets the replica count of a ScaledObject's workload, and steers a scale-in towards idle pods.
#include "kube/targets/scale_target.h"

#include <algorithm>

#include "base/text.h"
#include "engine/leadership/write_gate.h"
#include "kube/client/scale_patch.h"
#include "policy/readings/busy.h"

namespace spate {
namespace {

// A request can take effect this long after it was sent, which is the API server's own timeout.
constexpr Duration kApiServerTimeout = 1min;
constexpr Duration kStatusIsChangingFor = 1s;

// A metric of type Value scales in proportion to the number of Ready pods.
bool multiplies_ready_pods(const ScaledObject& object) {
  const auto is_value = [](const TriggerSpec& trigger) { return trigger.metric_type == MetricType::value; };
  return std::ranges::any_of(object.triggers, is_value) ||
         (object.modifiers && object.modifiers->metric_type == MetricType::value);
}

}  // namespace

ScaleTarget::ScaleTarget(ServiceLocator& services, Api& api, HpaIndex& hpa_index, const ScaledObject& object,
                         const bool& may_act, std::function<void()> changed)
    : services_(services),
      api_(api),
      hpa_index_(hpa_index),
      object_(object),
      may_act_(may_act),
      changed_(std::move(changed)),
      kind_(services.get<Workloads>().kind_of(object.target)),
      workload_subscription_(kind_->follow(name(), [this] { on_change(); })),
      hpa_subscription_(hpa_index.follow(object.target, [this] { changed_(); })) {
  if (!kind_->built_in()) reader_ = Running(api.loop(), keep_reading_scale());
}

void ScaleTarget::on_change() {
  kind_changed_.notify_all();
  changed_();
  follow_workload();
}

// Passes a change of the workload on to the PodHealthWatch, which it first starts if the pods may be unwell.
void ScaleTarget::follow_workload() const {
  if (!may_act_ || !services_.get<WriteGate>().acting()) return;
  const Workload* workload = kind_->find(name());
  const PodCounts before = counts_.value_or(PodCounts());
  counts_ = PodCounts::of(workload);
  const bool is_refused = workload != nullptr && workload->refusal && workload->replicas > 0;
  if (!health_watch_ && (counts_->lacks_ready_pods() || counts_->fell_since(before) || is_refused))
    health_watch_ = std::make_unique<PodHealthWatch>(services_, api_, *kind_, object_.target, changed_);
  if (health_watch_) health_watch_->update(before);
}

// The engine calls this at the end of each evaluation, and so also once this process has begun to lead.
const WorkerHealth* ScaleTarget::health() const {
  if (!counts_) follow_workload();
  if (health_watch_ && (health_watch_->finished() || !services_.get<WriteGate>().acting())) health_watch_.reset();
  return health_watch_ ? health_watch_->health() : nullptr;
}

std::optional<Result<TargetState>> ScaleTarget::state() const {
  const auto& resource = kind_->resource();
  if (!may_act_ || !resource) return std::nullopt;
  if (!*resource) return fail("spec.scaleTargetRef: {}", resource->error().message);
  if (const auto hpa = hpa_index_.foreign(object_)) {
    return fail(ErrorKind::conflict,
                "spec.scaleTargetRef: {} is already scaled by HorizontalPodAutoscaler {} (fix: delete that HPA)",
                object_.target.text(), quote(*hpa));
  }
  const Workload* workload = kind_->find(name());
  const auto error = kind_->built_in() ? kind_->watch_error() : read_error_;
  if (workload == nullptr && (kind_->synced() || (error && error->kind == ErrorKind::not_found))) {
    return fail("spec.scaleTargetRef: {} does not exist (fix: create it, or correct the name and kind)",
                object_.target.text());
  }
  if (workload == nullptr || !workload->counted) {
    if (error) return fail("spec.scaleTargetRef: cannot read {}: {}", object_.target.text(), error->message);
    return std::nullopt;
  }
  return TargetState{.replicas = workload->replicas,
                     .ready = count_ready(*workload),
                     .removes_unstarted_first = workload->steady_deployment,
                     .resource = (*resource)->plural,
                     .writer = workload->writer,
                     .created = workload->created,
                     .uid_hash = workload->uid_hash,
                     .suits_hpa = kind_->built_in() || (!workload->selector.empty() && !workload->count_is_unset),
                     .grace = workload->grace()};
}

// A wait target needs the Ready pods too: it measures from them how long a pod takes to start, and how fast it works.
int ScaleTarget::count_ready(const Workload& workload) const {
  const bool multiplies = multiplies_ready_pods(object_);
  if (kind_->built_in() || (!multiplies && !object_.annotations.has_wait_target())) {
    ready_pods_.reset();
    return workload.ready;
  }
  if (!ready_pods_)
    ready_pods_ = std::make_unique<ReadyPods>(api_.loop(), services_.get<Pods>(), *kind_, name(), changed_);
  return multiplies || ready_pods_->listed() ? ready_pods_->count().value_or(workload.ready) : workload.ready;
}

Task<Result<bool>> ScaleTarget::scale(ScaleRequest request) {
  const Workload* before = kind_->find(name());
  if (before == nullptr) co_return false;
  const std::string version = before->version;
  const int from = before->replicas;
  const Time now = api_.loop().now();
  const bool ignores_status = !request.depends_on_pods && ignores_status_now(*before);
  if (!in_flight_.count) in_flight_ = {from, services_.get<WriteGate>().took_over_at() + kApiServerTimeout};
  // A delayed JSON patch tests only the count and its field manager. Restoring both would let that patch apply, so a
  // return to the old count uses a one-time manager name.
  const bool restores_old_count = request.replicas == in_flight_.count && now < in_flight_.until;

  const auto written = co_await kind_->write_scale(
      name(), {.replicas = request.replicas,
               .ignores_status = ignores_status,
               .manager = restores_old_count ? one_time_manager(version) : std::string(kFieldManager),
               .still_wanted = std::move(request.still_wanted)});
  // The server answers 422 both to a failed JSON patch test and to an invalid count. Only the next write, which then
  // uses the resourceVersion, can tell the two apart.
  const bool precondition_failed = failed_with(written, ErrorKind::conflict) ||
                                   (ignores_status && !written && written.error().status == kUnprocessable);
  failed_precondition_ = !precondition_failed ? FailedPrecondition::neither
                         : ignores_status     ? FailedPrecondition::at_count
                                              : FailedPrecondition::at_version;
  if (written) co_return true;
  if (failed_with(written, ErrorKind::throttled) || failed_with(written, ErrorKind::withdrawn)) co_return false;
  if (ignores_status && !written.error().was_rejected()) in_flight_ = {from, api_.loop().now() + kApiServerTimeout};
  if (!precondition_failed) co_return fail(written.error());
  // The watch usually knows the newer version by now.
  const Workload* after = kind_->find(name());
  if (after != nullptr && after->version == version) {
    const auto read = co_await kind_->read_scale(name(), Lane::scaling);
    if (!read && read.error().kind != ErrorKind::throttled) co_return fail(read.error());
  }
  // If the count is the wanted one despite the conflict, this write may have been sent twice, or someone else set it.
  // Returning the error makes the caller record the change as only presumed to be spate's.
  after = kind_->find(name());
  if (after != nullptr && after->counted && after->replicas == request.replicas) co_return fail(written.error());
  co_return false;
}

// The resourceVersion is the stricter precondition, so it is used unless the status is changing. After one kind of
// precondition has failed, the other kind is tried.
bool ScaleTarget::ignores_status_now(const Workload& workload) const {
  if (failed_precondition_ != FailedPrecondition::neither)
    return failed_precondition_ == FailedPrecondition::at_version;
  return workload.replicas > 0 && api_.loop().now() < workload.status_changed_at + kStatusIsChangingFor;
}

int ScaleTarget::min_count_keeping_busy(const BusyReplicas& replicas) const {
  const Workload* workload = kind_->find(name());
  if (workload == nullptr || replicas.busy.empty()) return 0;
  if (object_.target.kind == "StatefulSet") return fewest_by_ordinal(replicas, workload->first_ordinal);
  // Deletion costs cannot protect a busy pod that is not Ready, because the ReplicaSet removes such pods first. Nor do
  // they help during a rollout, which spreads a scale-in over several ReplicaSets.
  const bool deletion_cost_works =
      !replicas.busy_but_unready && (workload->steady_deployment || object_.target.kind != "Deployment");
  return deletion_cost_works ? static_cast<int>(replicas.busy.size()) : workload->replicas;
}

// Gives idle pods a low pod-deletion-cost, so that the ReplicaSet removes them before the busy pods.
Task<Result<>> ScaleTarget::spare(const BusyReplicas& replicas, int count) {
  constexpr WallTime kCostEpoch(1'700'000'000s);
  // Time for the ReplicaSet controller's cache to show the new costs.
  constexpr Duration kCacheLag = 250ms;
  if (replicas.busy.empty() || object_.target.kind == "StatefulSet") co_return {};
  // Costs fall with time, so that these pods go before any pod that an earlier scale-in marked.
  deletion_cost_ = std::min<int64_t>(deletion_cost_ - 1, (kCostEpoch - api_.loop().wall()) / 1s);
  const Json annotations =
      Json::object({{"controller.kubernetes.io/pod-deletion-cost", std::to_string(deletion_cost_)}});
  const Json patch = Json::object({{"metadata", Json::object({{"annotations", annotations}})}});
  std::vector<Task<Result<Json>>> patches;
  patches.reserve(replicas.idle.size());
  for (const std::string& pod : replicas.to_remove(count)) {
    patches.push_back(api_.call({.method = "PATCH",
                                 .path = Resource{"v1", "pods"}.path(object_.target.ns, pod),
                                 .body = patch,
                                 .metadata_only = true}));
  }
  for (const auto& marked : co_await when_all(std::move(patches))) {
    if (!marked && marked.error().kind != ErrorKind::not_found) co_return fail(marked.error());
  }
  co_await sleep_for(kCacheLag);
  co_return {};
}

Task<Result<int>> ScaleTarget::count_started() {
  const Workload* workload = kind_->find(name());
  if (workload == nullptr || workload->selector.empty()) co_return fail("the target's pod selector is not known");
  const std::string selector = workload->selector;
  int started = 0;
  std::string next_page;
  do {
    CO_TRY(const Json page,
           co_await api_.call(
               {.path = Resource{"v1", "pods"}.path(object_.target.ns),
                .query = {{"labelSelector", selector},
                          {"fieldSelector", "status.phase!=Pending,status.phase!=Failed,status.phase!=Succeeded"},
                          {"limit", "500"},
                          {"continue", next_page}},
                .metadata_only = true}));
    for (const auto pod : page["items"].items()) started += pod["metadata"]["deletionTimestamp"].is_null() ? 1 : 0;
    next_page = page["metadata"]["continue"].string();
  } while (!next_page.empty());
  co_return started;
}

bool ScaleTarget::needs_reading() const {
  if (!kind_->resource() || !*kind_->resource()) return false;
  if (kind_->watch_error()) return true;
  const Workload* workload = kind_->find(name());
  // A new object gets its selector only when its controller first writes the status.
  return workload != nullptr && (!workload->counted || (workload->selector.empty() && workload->selector_may_be_stale));
}

// For a custom kind: reads /scale whenever the watch shows a new spec. If RBAC permits /scale but no watch, it polls.
Task<> ScaleTarget::keep_reading_scale() {
  for (;;) {
    while (!needs_reading()) co_await kind_changed_.wait();
    const auto read = co_await kind_->read_scale(name(), Lane::ordinary);
    read_error_ = read ? std::nullopt : std::optional(read.error());
    changed_();
    co_await sleep_for(kind_->watch_error() ? kHpaPeriod : read ? Duration(20ms) : Duration(5s));
  }
}

}  // namespace spate
