#include "kube/gateway/cluster_gateway.h"

#include <tuple>

#include "base/text.h"

namespace spate {
namespace {

constexpr Duration kBetweenLoadChecks = 250ms;
// A pod can connect before the kubelet has reported its address, so a verdict on an unknown address may wait for that.
constexpr Duration kLongestWaitForVerdict = 3s;
constexpr Duration kBetweenVerdictChecks = 100ms;

}  // namespace

// What one trigger gets from `open`. The Service's route lasts for as long as it has a handle, and a little longer.
class ClusterGateway::Handle final : public ServiceRoute {
 public:
  Handle(Entry& entry, const WriteGate& write_gate, RouteRequest asked, std::function<void()> on_change)
      : request(std::move(asked)), changed(std::move(on_change)), entry_(entry), write_gate_(write_gate) {
    entry_.handles.push_back(this);
    handles_changed(entry_);
  }
  ~Handle() override {
    entry_.handles.remove(this);
    handles_changed(entry_);
  }

  Task<Result<RouteState>> state() override {
    while (true) {
      const RouteRequest& followed = entry_.owner()->request;
      if (followed.owner != request.owner) {
        co_return fail(ErrorKind::conflict, "ScaledObject {} already has a trigger on this Service (fix: remove one)",
                       quote(followed.owner.name));
      }
      if (followed != request) {
        co_return fail(ErrorKind::conflict,
                       "another trigger names this Service (fix: keep one, and list all the ports in its `ports`)");
      }
      // A standby reads a trigger only for an HPA, which has no use for a trigger that merely wakes the target.
      if (!write_gate_.acting() && request.mode == GatewayMode::wake) co_return RouteState{.mode = GatewayMode::wake};
      if (!write_gate_.acting()) co_return fail(ErrorKind::not_leading, "only the leader hears from the gateway");
      if (auto state = entry_.route->state()) {
        if (*state) arrived_ = (*state)->counts.arrived;
        co_return std::move(*state);
      }
      co_await entry_.changed.wait();
    }
  }

  Task<Result<bool>> begin_holding() override { return entry_.route->begin_holding(arrived_); }
  void end_holding(bool pods_may_stop) override { entry_.route->end_holding(pods_may_stop); }

  const RouteRequest request;
  const std::function<void()> changed;

 private:
  Entry& entry_;
  const WriteGate& write_gate_;
  int64_t arrived_ = 0;  // As `state` last returned it.
};

// The oldest ScaledObject has the Service. Of its handles, the newest has the settings from the latest edit.
const ClusterGateway::Handle* ClusterGateway::Entry::owner() const {
  const auto rank = [](const Handle* handle) {
    return std::tie(handle->request.owner.created, handle->request.owner.name);
  };
  const Handle* best = nullptr;
  for (const Handle* handle : handles) {
    if (best == nullptr || rank(handle) <= rank(best)) best = handle;
  }
  return best;
}

void ClusterGateway::Entry::notify() {
  changed.notify_all();
  for (const Handle* handle : handles) handle->changed();
}

ClusterGateway::ClusterGateway(ServiceLocator& services, Api& api, ClusterPods& pods, GatewayOptions options,
                               std::function<bool()> objects_loaded)
    : services_(services),
      api_(api),
      write_gate_(services.get<WriteGate>()),
      options_(std::move(options)),
      objects_loaded_(std::move(objects_loaded)),
      policies_(api, services.get<Workloads>(), options_.namespaces, options_.ns, options_.selector),
      context_{api.loop(), options_, pods, policies_, nullptr},
      following_gate_(write_gate_.follow([this] {
        has_stood_by_ = has_stood_by_ || !write_gate_.acting();
        leadership_.soon();
      })) {
  leadership_.soon();
}

ClusterGateway::~ClusterGateway() = default;

std::shared_ptr<ServiceRoute> ClusterGateway::open(RouteRequest request, std::function<void()> changed) {
  const ObjectName service{request.owner.ns, request.service};
  Entry& entry = entries_[service];
  if (!entry.route) {
    entry.removal.emplace(api_.loop(), [this, service] { remove(service); });
    entry.route.emplace(context_, service, service_watches_.get(service.first, api_, service.first),
                        [&entry] { entry.notify(); });
  }
  return std::make_shared<Handle>(entry, write_gate_, std::move(request), std::move(changed));
}

void ClusterGateway::handles_changed(Entry& entry) {
  if (const Handle* owner = entry.owner()) {
    entry.removal->cancel();
    entry.route->set_request(owner->request);
    entry.notify();
  } else {
    entry.removal->after(RoutePublisher::kLinger);
    entry.route->linger();
  }
}

void ClusterGateway::remove(const ObjectName& service) {
  entries_.erase(service);
  if (context_.publisher) context_.publisher->withdraw(service);
}

ClusterRoute* ClusterGateway::find(const ObjectName& service) {
  const auto found = entries_.find(service);
  return found == entries_.end() ? nullptr : &*found->second.route;
}

Task<bool> ClusterGateway::allows(ObjectName service, RouteClient client) {
  const Time deadline = api_.loop().now() + kLongestWaitForVerdict;
  for (;; co_await sleep_for(kBetweenVerdictChecks)) {
    const ClusterRoute* route = find(service);
    const ServicePolicy* policy = route == nullptr ? nullptr : route->policy();
    if (api_.loop().now() >= deadline || (policy != nullptr && policy->is_certain(client.ip, client.port)))
      co_return policy != nullptr && policy->allows(client.ip, client.port);
  }
}

void ClusterGateway::review_leadership() {
  if (std::exchange(has_stood_by_, false) && context_.publisher) {
    context_.publisher.reset();
    for (auto& [service, entry] : entries_) entry.route->forget_state();
  }
  if (context_.publisher || !write_gate_.acting()) return;
  if (!objects_loaded_()) return leadership_.after(kBetweenLoadChecks);
  context_.publisher = std::make_unique<RoutePublisher>(api_, services_.get<Network>(), options_, publisher_hooks());
}

RoutePublisher::Hooks ClusterGateway::publisher_hooks() {
  return {.all_changed =
              [this] {
                for (auto& [service, entry] : entries_) entry.route->review();
              },
          .changed =
              [this](const ObjectName& service) {
                if (ClusterRoute* route = find(service)) route->review();
              },
          .counts_changed =
              [this](const ObjectName& service) {
                if (ClusterRoute* route = find(service)) route->counts_changed();
              },
          .allows = [this](ObjectName service,
                           RouteClient client) { return allows(std::move(service), std::move(client)); },
          .is_wanted = [this](const ObjectName& service) { return entries_.contains(service); }};
}

}  // namespace spate
