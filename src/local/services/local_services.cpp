#include "local/services/local_services.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

constexpr auto kHost = "127.0.0.1";
constexpr uint16_t kFirstUnprivilegedPort = 1024;
constexpr Duration kBetweenBinds = 1s;
// How long a worker that may want a Service's port for itself gets to bind it first.
constexpr Duration kWorkersHeadStart = 3s;
// How long a port that no trigger names stays bound with no replica, as when an edit moves it to another workload.
constexpr Duration kLinger = 2s;
constexpr Duration kLongestWaitForReplies = 30s;
constexpr Duration kBetweenReplyChecks = 20ms;

std::string route_name(uint16_t port) { return fmt::format("port {}", port); }

// Logs name an object as "namespace.name", and a problem names it as "Kind namespace/name".
std::string id_of(const FileProblem& place) {
  return replace_all(place.object.substr(place.object.find(' ') + 1), "/", ".");
}

}  // namespace

// What one `connections` trigger sees: the sum of the Service's ports that it names.
class LocalServices::TriggerRoute final : public ServiceRoute {
 public:
  TriggerRoute(LocalServices& services, RouteRequest request, std::function<void()> changed)
      : services_(services),
        request_(std::move(request)),
        changed_(std::move(changed)),
        place_(services.routes_.insert(services.routes_.end(), this)) {}
  ~TriggerRoute() override { services_.routes_.erase(place_); }

  Task<Result<RouteState>> state() override {
    Result<RouteState> now = look();
    if (now) arrived_ = now->counts.arrived;
    co_return now;
  }

  Task<Result<bool>> begin_holding() override {
    CO_TRY(const RouteState now, look());
    if (now.counts.open > 0 || now.counts.arrived != arrived_) co_return false;
    holding_ = true;
    services_.refresh();
    co_return true;
  }

  // A pool marks its replicas as leaving at the moment that its count is written, so they are no backends any more.
  void end_holding(bool /*pods_may_stop*/) override {
    if (std::exchange(holding_, false)) services_.stale_.soon();
  }

  // Finds the listeners of the trigger's ports, and gives them its rules.
  void attach() {
    numbers_.clear();
    for (const PlannedPort* port : wanted_ports()) {
      if (!port->obstacle.empty()) continue;
      Listener& listener = services_.listeners_.at(port->number);
      listener.rules = request_.rules;
      listener.holding = listener.holding || holding_;
      numbers_.insert(port->number);
    }
  }

  void notify() const { changed_(); }
  void notify_if_it_has(const std::string& route) const {
    if (std::ranges::count(numbers_, route, route_name) > 0) changed_();
  }

 private:
  const PlannedService* service() const {
    const auto found = services_.plan_.find({"v1", "Service", request_.owner.ns, request_.service});
    return found == services_.plan_.end() ? nullptr : &found->second;
  }

  std::vector<const PlannedPort*> wanted_ports() const {
    std::vector<const PlannedPort*> ports;
    if (service() == nullptr) return ports;
    for (const PlannedPort& port : service()->ports) {
      if (port.wakes && port.is_among(request_.ports)) ports.push_back(&port);
    }
    return ports;
  }

  Result<RouteState> look() {
    services_.refresh_if_stale();
    if (service() == nullptr) return fail("Service {} is not in the files", quote(request_.service));
    if (!service()->error.empty()) return fail(Error(service()->error));
    const std::vector<const PlannedPort*> ports = wanted_ports();
    if (ports.empty()) {
      return fail("Service {} has no TCP port that the trigger names (fix: add one, or correct the trigger's `ports`)",
                  quote(request_.service));
    }
    RouteState state{.mode = GatewayMode::count};
    for (const PlannedPort* port : ports) {
      if (port->obstacle.empty()) {
        add(services_.listeners_.at(port->number), state);
      } else {
        state.obstacle = port->obstacle;
      }
    }
    return state;
  }

  void add(const Listener& listener, RouteState& state) const {
    state.ready_pods = std::max(state.ready_pods, listener.backends);
    if (!listener.error.empty()) state.obstacle = listener.error;
    if (!listener.route) return;
    const ConnectionCounts counts = services_.proxy_->counts(listener.route->service);
    state.counts.load += counts.load;
    for (const auto field : {&ConnectionCounts::open, &ConnectionCounts::held, &ConnectionCounts::arrived,
                             &ConnectionCounts::refused, &ConnectionCounts::timed_out})
      state.counts.*field += counts.*field;
  }

  LocalServices& services_;
  RouteRequest request_;
  std::function<void()> changed_;
  std::list<TriggerRoute*>::iterator place_;
  std::set<uint16_t> numbers_;
  int64_t arrived_ = 0;  // When `state` last returned.
  bool holding_ = false;
};

LocalServices::LocalServices(EventLoop& loop, std::function<ReplicaPool*(const ObjectKey&)> pool_of)
    : loop_(loop),
      pool_of_(std::move(pool_of)),
      stale_(loop, [this] { refresh(); }),
      review_(loop, [this] { refresh(); }) {}

void LocalServices::apply(ServicePlan plan) {
  plan_ = std::move(plan);
  auto before = std::exchange(listeners_, {});
  for (const auto& [key, service] : plan_) {
    for (const PlannedPort& port : service.ports) {
      if (!port.obstacle.empty()) continue;
      const auto old = before.extract(port.number);
      Listener& listener = listeners_[port.number] = old ? std::move(old.mapped()) : Listener();
      listener.plan = &port;
      // A trigger's rules outlast its route, because an edit of the trigger closes that before it opens the next.
      if (!port.wakes) listener.rules = {};
    }
  }
  for (const auto& [number, listener] : before) {
    if (listener.route) proxy_->remove_route(listener.route->service);
  }
  if (!proxy_ && !listeners_.empty()) {
    proxy_.emplace(loop_, ProxyOptions{.host = kHost},
                   Proxy::Hooks{.counts_changed = [this](const std::string& route) { counts_changed(route); }});
  }
  stale_.soon();
  for (const TriggerRoute* route : routes_) route->notify();
}

void LocalServices::replicas_changed() {
  if (!listeners_.empty()) stale_.soon();
}

int64_t LocalServices::connections_to(const Address& backend) {
  // When spate is stopping there is no Service left, and the workers are told to stop at once.
  if (listeners_.empty()) return 0;
  refresh_if_stale();
  return proxy_->open_to(backend);
}

Task<> LocalServices::finish_replies() {
  if (!proxy_ || !proxy_->has_unfinished_replies()) co_return;
  log::info("waiting for clients to take the workers' last replies");
  const Time deadline = loop_.now() + kLongestWaitForReplies;
  while (proxy_->has_unfinished_replies() && loop_.now() < deadline) co_await sleep_for(kBetweenReplyChecks);
}

std::shared_ptr<ServiceRoute> LocalServices::open(RouteRequest request, std::function<void()> changed) {
  stale_.soon();
  return std::make_shared<TriggerRoute>(*this, std::move(request), std::move(changed));
}

void LocalServices::refresh_if_stale() {
  if (stale_.pending()) refresh();
}

void LocalServices::refresh() {
  stale_.cancel();
  for (auto& [number, listener] : listeners_) listener.holding = false;
  for (TriggerRoute* route : routes_) route->attach();
  for (auto& [number, listener] : listeners_) {
    if (!update(listener)) continue;
    for (const TriggerRoute* route : routes_) route->notify_if_it_has(route_name(number));
  }
  tell_pools_of_waiting_clients();
}

// Binds or closes the port, and gives the proxy its backends. Returns whether a trigger would see a change.
bool LocalServices::update(Listener& listener) {
  const PlannedPort& plan = *listener.plan;
  std::vector<Address> backends;
  bool has_replicas = false;
  Time listening_since = kNever;
  for (const auto& [key, number] : plan.targets) {
    const ReplicaPool* pool = pool_of_(key);
    if (pool == nullptr) continue;
    has_replicas = has_replicas || !pool->empty();
    for (Container::Listening& port : pool->listening_on(number)) {
      listening_since = std::min(listening_since, port.since);
      backends.push_back(std::move(port.address));
    }
  }
  const int count = static_cast<int>(backends.size());
  const bool recounted = std::exchange(listener.backends, count) != count;
  if (!is_needed(listener, has_replicas, listening_since)) {
    if (listener.route) proxy_->remove_route(listener.route->service);
    listener.route.reset();
    return recounted;
  }
  if (listener.holding) backends.clear();
  const Route route{.service = route_name(plan.number),
                    .ports = {{.listen = plan.number, .backends = std::move(backends)}},
                    .rules = listener.rules};
  if (listener.route == route) return recounted;
  if (loop_.now() < listener.retry_at) {
    review_.no_later_than(listener.retry_at);
    return recounted;
  }
  const std::string old_error = listener.error;
  if (const Result<> bound = proxy_->set_route(route); !bound) {
    proxy_->remove_route(route.service);
    report_bind_error(listener, bound.error());
    review_.no_later_than(listener.retry_at = loop_.now() + kBetweenBinds);
  } else if (!std::exchange(listener.route, route)) {
    listener.error.clear();
    log::info("listening",
              {{"object", id_of(plan.place)}, {"kind", "Service"}, {"address", Address{kHost, plan.number}.text()}});
  }
  return recounted || listener.error != old_error;
}

// A port that no trigger names is bound only once a replica listens on the port that it was given. Until then, the
// worker may be one that ignores PORT and binds the Service's port itself.
bool LocalServices::is_needed(Listener& listener, bool has_replicas, Time listening_since) {
  const Time now = loop_.now();
  listener.unused_since = has_replicas || listener.plan->wakes ? kNever : std::min(listener.unused_since, now);
  if (listener.plan->wakes) return true;
  const Time since = listener.route ? listener.unused_since : listening_since;
  const Duration head_start = listener.plan->worker_may_bind ? kWorkersHeadStart : 0s;
  const Time flips_at = since == kNever ? kNever : since + (listener.route ? kLinger : head_start);
  if (now < flips_at) review_.no_later_than(flips_at);
  return listener.route ? now < flips_at : now >= flips_at;
}

void LocalServices::report_bind_error(Listener& listener, const Error& error) {
  FileProblem found = listener.plan->place;
  found.problem.cause = error.message;
  found.problem.fix = listener.plan->number < kFirstUnprivilegedPort
                          ? "give it a port above 1023, which needs no privileges, and keep its targetPort"
                          : "stop the program that has the port, or give the Service another";
  const std::string text = on_one_line(found);
  if (std::exchange(listener.error, text) == text) return;
  log::warning("a Service cannot listen", {{"object", id_of(found)},
                                           {"kind", "Service"},
                                           {"file", found.file},
                                           {"line", found.line},
                                           {"field", found.problem.field},
                                           {"error", found.problem.cause},
                                           {"fix", found.problem.fix}});
}

void LocalServices::tell_pools_of_waiting_clients() {
  std::set<ObjectKey> awaited;
  for (const auto& [number, listener] : listeners_) {
    if (!listener.route || listener.backends > 0 || proxy_->counts(listener.route->service).held == 0) continue;
    for (const auto& [key, target] : listener.plan->targets) awaited.insert(key);
  }
  awaited_.insert(awaited.begin(), awaited.end());
  for (const ObjectKey& key : awaited_) {
    if (ReplicaPool* pool = pool_of_(key)) pool->set_clients_wait(awaited.contains(key));
  }
  awaited_ = std::move(awaited);
}

void LocalServices::counts_changed(const std::string& route) {
  for (const TriggerRoute* each : routes_) each->notify_if_it_has(route);
  const auto has_no_backend = [&](const auto& entry) {
    const Listener& listener = entry.second;
    return listener.backends == 0 && listener.route && listener.route->service == route;
  };
  if (std::ranges::any_of(listeners_, has_no_backend)) stale_.soon();
}

}  // namespace spate
