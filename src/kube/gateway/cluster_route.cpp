#include "kube/gateway/cluster_route.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"
#include "kube/gateway/slice_manifest.h"

namespace spate {
namespace {

// Kubernetes allows an EndpointSlice this many ports.
constexpr size_t kMostPorts = 100;
// After the count has been set to zero, Kubernetes gets this long to mark the pods for deletion. A pod that is still
// ready then has been spared, because the target was woken again before its controller had seen the zero.
constexpr Duration kTimeToDeletePods = 5s;
constexpr Duration kLongestPreparation = 20s;
// The pods of a target that does not exist are never listed, and waiting for them must not hide other changes.
constexpr Duration kLongestWaitForPods = 1s;

Result<std::vector<ServicePort>> chosen_ports(const ServiceSpec& service, const std::vector<std::string>& asked) {
  const auto is_called = [](const ServicePort& port, const std::string& name) {
    return name == port.name || name == std::to_string(port.number);
  };
  for (const std::string& name : asked) {
    if (std::ranges::none_of(service.ports, [&](const ServicePort& port) { return is_called(port, name); }))
      return fail("the Service has no TCP port {} (fix: correct `ports`)", quote(name));
  }
  std::vector<ServicePort> ports = service.ports;
  std::erase_if(ports, [&](const ServicePort& port) {
    return !asked.empty() &&
           std::ranges::none_of(asked, [&](const std::string& name) { return is_called(port, name); });
  });
  if (ports.empty()) return fail("the Service has no TCP port, and the gateway carries only TCP");
  if (ports.size() > kMostPorts) return fail("the Service has over {} ports (fix: list some in `ports`)", kMostPorts);
  return ports;
}

// Zero if the pod has no container port of that name.
uint16_t port_on(const Pod& pod, const std::string& target) {
  if (const auto number = parse_integer(target)) return static_cast<uint16_t>(*number);
  const auto named = std::ranges::find_if(pod.ports, [&](const auto& port) { return port.first == target; });
  return named == pod.ports.end() ? 0 : named->second;
}

bool takes_connections(const Pod& pod) {
  return pod.phase == Pod::Phase::running && pod.ready.value_or(false) && !pod.terminating && !pod.ip.empty();
}

}  // namespace

ClusterRoute::ClusterRoute(RouteContext& context, ObjectName service, std::shared_ptr<ServiceWatch> services,
                           std::function<void()> changed)
    : context_(context),
      name_(std::move(service)),
      changed_(std::move(changed)),
      services_(std::move(services)),
      following_service_(services_->follow(name_.second, [this] { review(); })),
      running_(context.loop, keep_current()) {}

void ClusterRoute::set_request(RouteRequest request) {
  if (request != request_) state_.reset();
  request_ = std::move(request);
  lingers_ = false;
  review();
}

void ClusterRoute::linger() {
  lingers_ = true;
  if (context_.publisher) context_.publisher->slices().leave(name_);
}

void ClusterRoute::review() {
  stale_ = true;
  published_ = false;
  became_stale_.notify_all();
}

void ClusterRoute::forget_state() {
  state_.reset();
  review();
  progressed_.notify_all();
}

void ClusterRoute::counts_changed() {
  changed_();
  progressed_.notify_all();
}

std::optional<Result<RouteState>> ClusterRoute::state() const {
  auto state = state_;
  if (state && *state && context_.publisher) (*state)->counts = context_.publisher->links().counts(route_name(name_));
  return state;
}

void ClusterRoute::set_state(Result<RouteState> state) {
  state_ = std::move(state);
  changed_();
}

Task<> ClusterRoute::keep_current() {
  while (true) {
    if (!stale_) co_await became_stale_.wait(leaving_pods_.empty() ? kNever : leaving_until_);
    stale_ = false;
    if (context_.loop.now() >= leaving_until_) leaving_pods_.clear();
    const auto inputs = co_await read_inputs();
    RoutePublisher* publisher = context_.publisher && context_.publisher->ready() ? context_.publisher.get() : nullptr;
    if (!inputs) {
      // An API server that has just started may refuse a watch for a moment, which must not take the route away.
      if (publisher != nullptr && inputs.error().kind != ErrorKind::denied) {
        publisher->slices().want(name_, {});
        // Proxies go on using a slice for a moment after it is deleted, so the gateways must not stop at once.
        route_removal_.no_later_than(context_.loop.now() + RoutePublisher::kLinger);
      }
      set_state(fail(inputs.error()));
    } else if (publisher == nullptr) {
      // An earlier error no longer holds, and must not be reported once this process leads.
      state_.reset();
    } else if (*inputs) {
      route_removal_.cancel();
      publish(**inputs, *publisher);
    }
    progressed_.notify_all();
  }
}

void ClusterRoute::remove_route() const {
  if (context_.publisher) context_.publisher->links().remove_route(route_name(name_));
}

// Empty while a watch has still to list its objects.
Task<Result<std::optional<ClusterRoute::Inputs>>> ClusterRoute::read_inputs() {
  if (const auto error = services_->error())
    co_return fail(ErrorKind::denied, "cannot watch Services: {}", error->message);
  if (!services_->synced()) co_return std::nullopt;
  const ServiceSpec* service = services_->find(name_.second);
  if (service == nullptr)
    co_return fail(ErrorKind::not_found, "there is no such Service (fix: create it, or correct serviceName)");
  if (!service->unsuitable.empty()) co_return fail("the Service {}", service->unsuitable);
  // Such a Service leads to something other than the target, as the API server's own Service does.
  if (service->selector.empty() && services_->has_any_own_endpoint(name_.second)) {
    co_return fail(
        "the Service has no selector, but has endpoints that are not spate's (fix: give it a selector, or delete its "
        "Endpoints and EndpointSlices)");
  }
  Inputs inputs{.service = *service};
  CO_TRY(inputs.service.ports, chosen_ports(*service, request_.ports));
  follow_pods(inputs.service);
  auto pods = co_await with_timeout(kLongestWaitForPods, pods_->list());
  if (failed_with(pods, ErrorKind::timed_out)) co_return std::nullopt;
  if (!pods) co_return fail(ErrorKind::denied, "cannot watch the Service's pods: {}", pods.error().message);
  if (!policy_->known()) co_return std::nullopt;
  pod_uids_.clear();
  for (Pod& pod : *pods) {
    pod_uids_.insert(pod.uid);
    if (takes_connections(pod) && !leaving_pods_.contains(pod.uid)) inputs.ready_pods.push_back(std::move(pod));
  }
  co_return inputs;
}

void ClusterRoute::follow_pods(const ServiceSpec& service) {
  ServicePods pods{.target = request_.target, .selector = service.selector};
  for (const ServicePort& port : service.ports) pods.target_ports[port.name] = port.target;
  if (pods == followed_) return;
  followed_ = pods;
  const auto changed = [this] { review(); };
  pods_ = service.selector.empty() ? context_.pods.of_target(request_.target, changed)
                                   : context_.pods.selected(name_.first, service.selector, changed);
  policy_ = context_.policies.open(std::move(pods), changed);
}

void ClusterRoute::publish(const Inputs& inputs, RoutePublisher& publisher) {
  const bool is_only_path = inputs.service.selector.empty();
  RouteState state{.mode = is_only_path ? GatewayMode::count : request_.mode,
                   .ready_pods = static_cast<int>(inputs.ready_pods.size())};
  // The slice may go only once Kubernetes' own slice has a ready pod, or kube-proxy would refuse connections meanwhile.
  const bool has_direct_path = !is_only_path && state.ready_pods > 0 && services_->has_own_endpoints(name_.second);
  const bool wants_slice = state.mode == GatewayMode::count || !has_direct_path || hold_ != Hold::none;

  std::vector<std::string> names;
  names.reserve(inputs.service.ports.size());
  for (const ServicePort& port : inputs.service.ports) names.push_back(port.name);
  const auto listen = publisher.ports().assign(name_, names);
  if (!listen) {
    publisher.slices().want(name_, {});
    state.obstacle = listen.error().message;
    return set_state(std::move(state));
  }

  GatewayLinks& links = publisher.links();
  Route route = route_for(inputs, *listen);
  if (!wants_slice) {
    state.share = 0;
  } else if (has_direct_path) {
    // Proxies spread connections evenly over the gateways and the pods.
    const auto gateways = static_cast<double>(links.count_serving());
    state.share = gateways / (gateways + state.ready_pods);
    if (state.mode == GatewayMode::count && gateways > 0) route.weight = 1 / state.share;
  }
  links.set_route(route);

  if (lingers_ || !links.has_tried_ports(route.service)) return;
  if (!links.settled()) {
    // The slices wait for the other gateways, but a connection that one gateway holds must wake the target now.
    if (links.has_link()) set_state(std::move(state));
    return;
  }
  if (const auto placed = put_in_path(inputs, route, wants_slice, publisher); !placed) {
    publisher.slices().want(name_, {});
    state.obstacle = placed.error().message;
  } else if (const std::string refusal = publisher.slices().refusal(name_); !refusal.empty()) {
    state.obstacle = "cannot write the Service's EndpointSlice: " + refusal;
  }
  published_ = !stale_;
  set_state(std::move(state));
}

Route ClusterRoute::route_for(const Inputs& inputs, const std::vector<uint16_t>& listen) const {
  Route route{.service = route_name(name_), .rules = request_.rules, .checks_clients = policy_->restricts_clients()};
  for (size_t i = 0; i < listen.size(); ++i) {
    RoutePort& port = route.ports.emplace_back(RoutePort{.name = inputs.service.ports[i].name, .listen = listen[i]});
    if (hold_ == Hold::holding) continue;
    for (const Pod& pod : inputs.ready_pods) {
      if (const uint16_t number = port_on(pod, inputs.service.ports[i].target); number != 0)
        port.backends.push_back({pod.ip, number});
    }
  }
  return route;
}

// Fails if the gateway could not be in the path, whether or not it is wanted there now.
Result<> ClusterRoute::put_in_path(const Inputs& inputs, const Route& route, bool wants_slice,
                                   RoutePublisher& publisher) {
  if (std::string obstacle = policy_->obstacle(); !obstacle.empty()) return fail(Error(std::move(obstacle)));
  if (const auto error = publisher.slices().watch_error(); error && !publisher.slices().synced())
    return fail("cannot watch EndpointSlices: {}", error->message);
  SlicePlan plan{.service = name_,
                 .families = inputs.service.families,
                 .ports = inputs.service.ports,
                 .controller = publisher.controller()};
  for (size_t i = 0; i < plan.ports.size(); ++i) plan.ports[i].number = route.ports[i].listen;
  TRY(plan.gateways, publisher.links().endpoints(route.service));
  TRY(plan.owner, publisher.owner().reference_for(request_.owner));
  TRY(auto slices, slice_manifests(plan));
  publisher.slices().want(name_, wants_slice ? std::move(slices) : SliceWriter::Slices());
  return {};
}

Result<Time> ClusterRoute::settles_at() const {
  if (!context_.publisher) return fail(ErrorKind::not_leading, "this replica no longer leads");
  if (state_ && !*state_) return fail(state_->error());
  if (!published_ || !state_) return kNever;
  if (!(*state_)->obstacle.empty()) return fail(Error((*state_)->obstacle));
  if (const std::string silent = context_.publisher->links().silent_gateway(); !silent.empty())
    return fail("gateway {} does not answer, and may have open connections", silent);
  const Time since = context_.publisher->slices().in_place_since(name_);
  return since == kNever ? kNever : since + context_.options.settle;
}

Task<Result<bool>> ClusterRoute::begin_holding(int64_t arrived) {
  const Time deadline = context_.loop.now() + context_.options.settle + kLongestPreparation;
  hold_ = Hold::entering_path;
  review();
  while (true) {
    CO_TRY(const Time settled_at, settles_at());
    const GatewayLinks& links = context_.publisher->links();
    const ConnectionCounts counts = links.counts(route_name(name_));
    if (counts.open > 0 || counts.arrived != arrived) co_return false;
    const Time now = context_.loop.now();
    if (now >= settled_at && hold_ == Hold::entering_path) {
      hold_ = Hold::holding;
      review();
    } else if (now >= settled_at && links.has_latest_route(route_name(name_))) {
      co_return true;
    }
    if (now >= deadline) co_return fail("the gateway did not get into the path of Service {}", quote(name_.second));
    co_await progressed_.wait(now < settled_at ? std::min(settled_at, deadline) : deadline);
  }
}

void ClusterRoute::end_holding(bool pods_may_stop) {
  if (std::exchange(hold_, Hold::none) == Hold::holding && pods_may_stop) {
    leaving_pods_ = pod_uids_;
    leaving_until_ = context_.loop.now() + kTimeToDeletePods;
  }
  review();
}

}  // namespace spate
