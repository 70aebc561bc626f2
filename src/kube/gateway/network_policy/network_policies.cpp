// Keeps a PolicyIndex up to date from watches, and assesses each open Service again when a change may concern it.
#include "kube/gateway/network_policy/network_policies.h"

#include <algorithm>
#include <deque>

#include "kube/gateway/network_policy/assessment.h"
#include "kube/gateway/network_policy/pod_templates.h"
#include "spec/objects/label_selector.h"

namespace spate {
namespace {

using network_policy::Assessment;
using network_policy::PodGroup;
using network_policy::PodTemplates;

// A change of a policy concerns every Service. They are assessed a few at a time, so that the loop never stalls.
constexpr int kServicesPerTurn = 8;

// Picks groups of pods by their namespace and a label selector. An empty or malformed selector picks none.
struct GroupSelector {
  std::string ns;
  Result<LabelSelector> labels = LabelSelector::parse("");

  bool picks(const PodGroup& group) const {
    return labels && group.profile->ns == ns && labels->matches(group.profile->labels.known);
  }
};

}  // namespace

// The watches that all open Services share. Pods and namespaces are watched only while some policy exists.
class NetworkPolicies::Watches {
 public:
  explicit Watches(const NetworkPolicies& owner);

  void add(OpenService& service);
  void remove(OpenService& service);
  void schedule(OpenService& service);

  // Why the policies cannot be evaluated, with the fix. Empty if they can.
  std::string refusal() const;
  // Whether the index is complete.
  bool synced() const;
  std::shared_ptr<PodTemplates> templates_of(const Resource& resource, const std::string& kind) {
    return templates_.get(resource.path(), owner.api_, resource, kind, owner.target_namespaces_);
  }

  const NetworkPolicies& owner;
  network_policy::GatewayPods gateway;
  network_policy::PolicyIndex index;

 private:
  void group_changed(const PodGroup& group, bool exists);
  void anything_changed();
  void work();
  void watch_what_policies_select();

  GroupSelector gateway_selector_;
  SharedByKey<PodTemplates> templates_;
  std::set<OpenService*> services_;
  std::set<OpenService*> scheduled_;
  std::deque<OpenService*> queue_;  // The same Services, oldest first.
  bool schedules_all_ = false;
  Alarm alarm_{owner.api_.loop(), [this] { work(); }};
  Informer policies_;
  std::optional<Informer> pods_;
  std::optional<Informer> namespaces_;
};

// The answers for one Service. While the index is being filled after the cluster's first policy, the earlier answers
// stand, just as a network plugin takes a moment to enforce a new policy.
class NetworkPolicies::OpenService final : public ServicePolicy, NonCopyable {
 public:
  OpenService(std::shared_ptr<Watches> watches, ServicePods pods, std::function<void()> changed)
      : watches_(std::move(watches)),
        target_(std::move(pods.target)),
        service_selector_(std::move(pods.selector)),
        changed_(std::move(changed)),
        backends_{.target_ports = std::move(pods.target_ports), .has_direct_path = !service_selector_.empty()} {
    watches_->add(*this);
  }
  ~OpenService() override { watches_->remove(*this); }

  bool known() const override { return known_; }
  std::string obstacle() const override { return obstacle_.message; }
  bool restricts_clients() const override { return restricts_clients_; }
  bool allows(const std::string& ip, const std::string& port) const override {
    return future_pods_ ? assessment().allows(ip, port) : known_ && !restricts_clients_;
  }
  bool is_certain(const std::string& ip, const std::string& port) const override {
    return !future_pods_ || assessment().is_certain(ip, port);
  }

  void assess();
  void group_changed(const PodGroup& group, bool exists);

 private:
  Assessment assessment() const { return {watches_->index, watches_->owner.namespaces_, watches_->gateway, backends_}; }
  ObjectName target_name() const { return {target_.ns, target_.name}; }
  std::string selector_text() const;
  bool follow_target();
  void find_backends();
  void forget_backends();
  void answer(network_policy::Obstacle obstacle, bool restricts_clients);

  std::shared_ptr<Watches> watches_;
  ObjectKey target_;
  std::string service_selector_;
  std::function<void()> changed_;

  std::shared_ptr<WorkloadKind> kind_;
  Subscription following_workload_;
  std::shared_ptr<PodTemplates> templates_;
  Subscription following_template_;

  std::string selected_by_;  // The text of `selector_`.
  GroupSelector selector_;
  std::shared_ptr<const PodGroup> future_pods_;  // Null unless `backends_` has been filled.
  network_policy::Backends backends_;

  bool known_ = false;
  bool restricts_clients_ = false;
  network_policy::Obstacle obstacle_;
};

NetworkPolicies::Watches::Watches(const NetworkPolicies& policies)
    : owner(policies),
      gateway{.ns = owner.gateway_namespace_, .selector = owner.gateway_selector_},
      index({.group_changed = [this](const PodGroup& group, bool exists) { group_changed(group, exists); },
             .anything_changed = [this] { anything_changed(); }}),
      gateway_selector_{gateway.ns, LabelSelector::parse(gateway.selector)},
      policies_(owner.api_, {.resource = {"networking.k8s.io/v1", "networkpolicies"}, .namespaces = owner.namespaces_},
                {.put = [this](JsonView policy) { index.put_policy(policy); },
                 .gone = [this](const ObjectName& name, JsonView) { index.erase_policy(name); },
                 .listed = [this] { anything_changed(); }}) {}

void NetworkPolicies::Watches::add(OpenService& service) {
  services_.insert(&service);
  schedule(service);
}

void NetworkPolicies::Watches::remove(OpenService& service) {
  services_.erase(&service);
  if (scheduled_.erase(&service) > 0) std::erase(queue_, &service);
}

void NetworkPolicies::Watches::schedule(OpenService& service) {
  if (scheduled_.insert(&service).second) queue_.push_back(&service);
  if (!alarm_.pending()) alarm_.soon();
}

std::string NetworkPolicies::Watches::refusal() const {
  const auto describe = [](std::string_view what, const Error& error) {
    return fmt::format("spate cannot evaluate NetworkPolicies: {} (fix: let it list and watch {})", error.message,
                       what);
  };
  if (const auto error = policies_.error()) return describe("networkpolicies", *error);
  if (const auto error = pods_ ? pods_->error() : std::nullopt) return describe("pods", *error);
  if (const auto error = namespaces_ ? namespaces_->error() : std::nullopt) return describe("namespaces", *error);
  return "";
}

bool NetworkPolicies::Watches::synced() const {
  return policies_.synced() && (!pods_ || pods_->synced()) && (!namespaces_ || namespaces_->synced());
}

void NetworkPolicies::Watches::group_changed(const PodGroup& group, bool exists) {
  if (gateway_selector_.picks(group)) {
    if (exists) gateway.groups.insert(&group);
    if (!exists) gateway.groups.erase(&group);
    anything_changed();
  }
  for (OpenService* service : services_) service->group_changed(group, exists);
}

void NetworkPolicies::Watches::anything_changed() {
  schedules_all_ = true;
  if (!alarm_.pending()) alarm_.soon();
}

void NetworkPolicies::Watches::work() {
  watch_what_policies_select();
  if (std::exchange(schedules_all_, false)) {
    for (OpenService* service : services_) schedule(*service);
  }
  for (int i = 0; i < kServicesPerTurn && !queue_.empty(); ++i) {
    OpenService* service = queue_.front();
    queue_.pop_front();
    scheduled_.erase(service);
    service->assess();
  }
  if (!queue_.empty()) alarm_.soon();
}

void NetworkPolicies::Watches::watch_what_policies_select() {
  if (index.has_policies() == pods_.has_value()) return;
  if (pods_) {
    pods_.reset();
    namespaces_.reset();
    index.clear_pods_and_namespaces();
    return;
  }
  const auto listed = [this] { anything_changed(); };
  pods_.emplace(owner.api_,
                Informer::Query{.resource = {"v1", "pods"},
                                .namespaces = owner.namespaces_,
                                .field_selector = "status.phase!=Succeeded,status.phase!=Failed"},
                Informer::Handlers{.put = [this](JsonView pod) { index.put_pod(pod); },
                                   .gone = [this](const ObjectName& name, JsonView) { index.erase_pod(name); },
                                   .listed = listed});
  // A Role cannot give the right to list namespaces.
  if (!owner.namespaces_.empty()) return;
  namespaces_.emplace(
      owner.api_, Informer::Query{.resource = {"v1", "namespaces"}, .metadata_only = true},
      Informer::Handlers{.put = [this](JsonView ns) { index.put_namespace(ns); },
                         .gone = [this](const ObjectName& name, JsonView) { index.erase_namespace(name.second); },
                         .listed = listed});
}

void NetworkPolicies::OpenService::assess() {
  if (std::string refusal = watches_->refusal(); !refusal.empty()) {
    forget_backends();
    answer({std::move(refusal)}, /*restricts_clients=*/true);
  } else if (!watches_->index.has_policies()) {
    forget_backends();
    if (watches_->synced()) answer({}, /*restricts_clients=*/false);
  } else if (follow_target() && watches_->synced()) {
    find_backends();
    answer(assessment().obstacle(), assessment().restricts_clients());
  }
}

void NetworkPolicies::OpenService::group_changed(const PodGroup& group, bool exists) {
  if (!future_pods_) return;
  bool concerns_service = false;
  if (!exists) {
    concerns_service = backends_.groups.erase(&group) > 0 || obstacle_.client == &group;
  } else if (selector_.picks(group)) {
    concerns_service = backends_.groups.insert(&group).second;
  } else {
    concerns_service = obstacle_.message.empty() && !assessment().obstacle_for_client(group).empty();
  }
  if (concerns_service) watches_->schedule(*this);
}

std::string NetworkPolicies::OpenService::selector_text() const {
  if (!service_selector_.empty()) return service_selector_;
  const Workload* workload = kind_->find(target_name());
  return workload != nullptr ? workload->selector : "";
}

// Returns whether the target's pod template is known, or is known to be out of reach.
bool NetworkPolicies::OpenService::follow_target() {
  if (!kind_) {
    kind_ = watches_->owner.workloads_.kind_of(target_);
    following_workload_ = kind_->follow(target_name(), [this] {
      if (!templates_ || selector_text() != selected_by_) watches_->schedule(*this);
    });
  }
  const auto& resource = kind_->resource();
  if (!resource) return false;
  if (*resource && !templates_) {
    templates_ = watches_->templates_of(**resource, target_.kind);
    following_template_ = templates_->follow(target_name(), [this] { watches_->schedule(*this); });
  }
  return !templates_ || templates_->settled();
}

void NetworkPolicies::OpenService::find_backends() {
  auto& index = watches_->index;
  if (const std::string text = selector_text(); !future_pods_ || text != selected_by_) {
    selected_by_ = text;
    selector_ = {target_.ns, LabelSelector::parse(text)};
    backends_.groups.clear();
    for (const PodGroup* group : index.groups_in(target_.ns)) {
      if (selector_.picks(*group)) backends_.groups.insert(group);
    }
  }
  backends_.groups.erase(future_pods_.get());
  future_pods_ = index.group_of(network_policy::profile_of_future_pods(
      templates_ ? templates_->find(target_name()) : nullptr, target_.ns, selected_by_));
  backends_.groups.insert(future_pods_.get());
}

void NetworkPolicies::OpenService::forget_backends() {
  backends_.groups.clear();
  future_pods_.reset();
  following_template_.reset();
  templates_.reset();
  following_workload_.reset();
  kind_.reset();
}

void NetworkPolicies::OpenService::answer(network_policy::Obstacle obstacle, bool restricts_clients) {
  const bool is_news = !known_ || obstacle.message != obstacle_.message || restricts_clients != restricts_clients_;
  known_ = true;
  obstacle_ = std::move(obstacle);
  restricts_clients_ = restricts_clients;
  if (is_news) changed_();
}

NetworkPolicies::NetworkPolicies(Api& api, Workloads& workloads, std::vector<std::string> namespaces,
                                 std::string gateway_namespace, std::string gateway_selector)
    : api_(api),
      workloads_(workloads),
      target_namespaces_(namespaces),
      namespaces_(std::move(namespaces)),
      gateway_namespace_(std::move(gateway_namespace)),
      gateway_selector_(std::move(gateway_selector)) {
  if (!namespaces_.empty() && std::ranges::count(namespaces_, gateway_namespace_) == 0)
    namespaces_.push_back(gateway_namespace_);
}

std::unique_ptr<ServicePolicy> NetworkPolicies::open(ServicePods pods, std::function<void()> changed) {
  auto watches = watches_.lock();
  if (!watches) watches_ = watches = std::make_shared<Watches>(*this);
  return std::make_unique<OpenService>(std::move(watches), std::move(pods), std::move(changed));
}

}  // namespace spate
