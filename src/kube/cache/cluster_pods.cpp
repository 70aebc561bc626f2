// Watches pods by label selector, and fetches their CPU and memory usage from metrics.k8s.io.
#include "kube/cache/cluster_pods.h"

namespace spate {
namespace {

// Shorter than a trigger's own timeout, so that a metrics API that hangs is reported as an outage.
constexpr Duration kLongestUsageFetch = 25s;

// The first success sets `has_answered`. After that a 404 is an outage too, as when metrics-server is reinstalled.
Task<Result<UsageSamples>> fetch_usage(Api& api, std::string ns, std::string selector, bool& has_answered) {
  const ApiRequest request{.path = Resource{"metrics.k8s.io/v1beta1", "pods"}.path(ns),
                           .query = {{"labelSelector", selector}}};
  const auto list = co_await with_timeout(kLongestUsageFetch, api.call(request));
  if (failed_with(list, ErrorKind::not_found) && !has_answered)
    co_return fail("the cluster has no metrics.k8s.io (fix: install metrics-server)");
  if (failed_with(list, ErrorKind::denied))
    co_return fail(ErrorKind::denied, "metrics.k8s.io: {}", list.error().message);
  if (!list) co_return fail(ErrorKind::unavailable, "metrics.k8s.io: {}", list.error().message);
  has_answered = true;
  UsageSamples samples;
  for (const auto item : (*list)["items"].items()) {
    UsageSample& sample = samples[item["metadata"]["name"].string()];
    sample.time = parse_rfc3339(item["timestamp"].text()).value_or(WallTime());
    sample.window = parse_duration(item["window"].text()).value_or(0s);
    for (const auto container : item["containers"].items())
      sample.containers[container["name"].string()] = parse_resources(container["usage"]);
  }
  co_return samples;
}

}  // namespace

// The watch on the pods of one namespace and selector, shared by all who use that selector.
class ClusterPods::Selection {
 public:
  Selection(Api& api, const std::string& ns, const std::string& labels)
      : selector(labels),
        api_(api),
        ns_(ns),
        informer_(api, {.resource = {"v1", "pods"}, .namespaces = {ns}, .label_selector = labels, .optional = true},
                  {.put = [this](JsonView pod) { put(parse_pod(pod)); },
                   .gone =
                       [this](const ObjectName& name, JsonView) {
                         pods_.erase(name.second);
                         followers.notify_all();
                       },
                   .listed =
                       [this] {
                         listed_.notify_all();
                         followers.notify_all();
                       }}) {}

  Task<Result<std::vector<Pod>>> list() {
    while (!informer_.synced() && !informer_.error()) co_await listed_.wait();
    if (const auto error = informer_.error()) co_return fail(*error);
    std::vector<Pod> pods;
    pods.reserve(pods_.size());
    for (const auto& [name, pod] : pods_) pods.push_back(pod);
    co_return pods;
  }

  Task<Result<UsageSamples>> usage() { return fetches_.join("", fetch_usage(api_, ns_, selector, has_answered_)); }

  const std::string selector;
  Subscribers<bool> followers;

 private:
  void put(Pod pod) {
    Pod& known = pods_[pod.name];
    if (known == pod) return;
    known = std::move(pod);
    followers.notify_all();
  }

  Api& api_;
  std::string ns_;
  std::map<std::string, Pod> pods_;
  bool has_answered_ = false;
  Signal listed_;
  SingleFlight<Result<UsageSamples>> fetches_;
  Informer informer_;
};

// One user's handle on a Selection. The View of a workload switches Selection when the workload's selector changes.
class ClusterPods::View final : public WatchedPods {
 public:
  View(ClusterPods& pods, const ObjectKey& target, std::function<void()> changed)
      : pods_(pods),
        target_(target),
        changed_(std::move(changed)),
        kind_(pods.workloads_.kind_of(target)),
        following_target_(kind_->follow({target.ns, target.name}, [this] {
          target_changed_.notify_all();
          if (changed_) changed_();
        })) {}
  View(ClusterPods& pods, std::shared_ptr<Selection> selection, std::function<void()> changed)
      : pods_(pods),
        selection_(std::move(selection)),
        following_pods_(selection_->followers.add(true, std::move(changed))) {}

  Task<Result<std::vector<Pod>>> list() override {
    if (kind_) CO_TRY_VOID(co_await follow_target());
    co_return co_await selection_->list();
  }

  Task<Result<UsageSamples>> usage() override {
    if (kind_) CO_TRY_VOID(co_await follow_target());
    co_return co_await selection_->usage();
  }

  Duration usage_interval() const override { return kHpaPeriod; }

 private:
  // Waits until the workload's selector is known, and points `selection_` at its pods.
  Task<Result<>> follow_target() {
    co_await kind_->refresh_selector({target_.ns, target_.name});
    const Workload* workload = nullptr;
    while ((workload = kind_->find({target_.ns, target_.name})) == nullptr ||
           (workload->selector.empty() && !workload->counted)) {
      co_await target_changed_.wait();
    }
    // An empty selector would pick every pod in the namespace.
    if (workload->selector.empty()) co_return fail("the target's /scale gives no selector for its pods");
    if (selection_ && selection_->selector == workload->selector) co_return {};
    following_pods_.reset();
    selection_ = pods_.select(target_.ns, workload->selector);
    if (changed_) following_pods_ = selection_->followers.add(true, changed_);
    co_return {};
  }

  ClusterPods& pods_;
  ObjectKey target_;
  std::function<void()> changed_;  // Unset for a plain selector, and if the user does not follow the target's pods.
  std::shared_ptr<WorkloadKind> kind_;  // Null for a plain selector.
  std::shared_ptr<Selection> selection_;
  Signal target_changed_;
  Subscription following_target_;
  Subscription following_pods_;
};

std::shared_ptr<ClusterPods::Selection> ClusterPods::select(const std::string& ns, const std::string& selector) {
  return selections_.get(ns + " " + selector, api_, ns, selector);
}

std::unique_ptr<WatchedPods> ClusterPods::of_target(const ObjectKey& target) { return of_target(target, {}); }

std::unique_ptr<WatchedPods> ClusterPods::of_target(const ObjectKey& target, std::function<void()> changed) {
  return std::make_unique<View>(*this, target, std::move(changed));
}

std::unique_ptr<WatchedPods> ClusterPods::selected(const std::string& ns, const LabelSelector& selector,
                                                   std::function<void()> changed) {
  return selected(ns, selector.text(), std::move(changed));
}

std::unique_ptr<WatchedPods> ClusterPods::selected(const std::string& ns, const std::string& selector,
                                                   std::function<void()> changed) {
  return std::make_unique<View>(*this, select(ns, selector), std::move(changed));
}

}  // namespace spate
