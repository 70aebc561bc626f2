#include "gateway/proxy/proxy.h"

#include <algorithm>
#include <map>

#include "gateway/proxy/capacity.h"
#include "gateway/proxy/service.h"

namespace spate {

struct Proxy::State {
  State(EventLoop& loop, ProxyOptions given, Hooks given_hooks)
      : options(std::move(given)),
        hooks(std::move(given_hooks)),
        context{.loop = loop,
                .host = options.host,
                .poller = gateway::Poller(loop),
                .verdicts = gateway::ClientVerdicts(loop, hooks.ask),
                .connections = gateway::SharedLimit(most_connections()),
                .waiting_bytes = gateway::SharedLimit(options.most_waiting_bytes.value_or(capacity.waiting_bytes()))} {}

  int64_t most_connections() const { return options.most_connections.value_or(capacity.connections(listeners)); }

  void add_listeners(int64_t change) {
    listeners += change;
    context.connections.set_most(most_connections());
  }

  gateway::ProxiedService& service_named(const std::string& name) {
    const auto changed = [this, name] { hooks.counts_changed(name); };
    const auto unused = [this, name] {
      const bool had_counts = services.at(name).counts() != ConnectionCounts();
      services.erase(name);
      if (had_counts) hooks.counts_changed(name);
    };
    return services.try_emplace(name, context, changed, unused).first->second;
  }

  ProxyOptions options;
  Hooks hooks;
  gateway::Capacity capacity = gateway::Capacity::of_this_process();
  int64_t listeners = 0;
  gateway::ProxyContext context;
  std::map<std::string, gateway::ProxiedService> services;
};

Proxy::Proxy(EventLoop& loop, ProxyOptions options, Hooks hooks) {
  if (!hooks.counts_changed) hooks.counts_changed = [](const std::string&) {};
  if (!hooks.ask) hooks.ask = [](const RouteClient&) {};
  state_ = std::make_unique<State>(loop, std::move(options), std::move(hooks));
}

Proxy::~Proxy() = default;

Result<> Proxy::set_route(Route route) {
  gateway::ProxiedService& service = state_->service_named(route.service);
  const int64_t ports_before = service.port_count();
  auto outcome = service.set_route(std::move(route));
  state_->add_listeners(service.port_count() - ports_before);
  return outcome;
}

void Proxy::remove_route(const std::string& service) {
  const auto found = state_->services.find(service);
  if (found == state_->services.end()) return;
  state_->add_listeners(-found->second.port_count());
  found->second.remove_route();
}

std::vector<const Route*> Proxy::routes() const {
  std::vector<const Route*> routes;
  for (const auto& [name, service] : state_->services) {
    if (service.has_route()) routes.push_back(&service.route());
  }
  return routes;
}

ConnectionCounts Proxy::counts(const std::string& service) const {
  const auto found = state_->services.find(service);
  return found == state_->services.end() ? ConnectionCounts() : found->second.counts();
}

int64_t Proxy::open_to(const Address& backend) const {
  int64_t count = 0;
  for (const auto& [name, service] : state_->services) count += service.open_to(backend);
  return count;
}

bool Proxy::has_unfinished_replies() const {
  return std::ranges::any_of(state_->services, [](const auto& entry) { return entry.second.has_unfinished_replies(); });
}

int64_t Proxy::connections() const { return state_->context.connections.used(); }
int64_t Proxy::most_connections() const { return state_->most_connections(); }
int64_t Proxy::waiting_bytes() const { return state_->context.waiting_bytes.used(); }

void Proxy::answer(const RouteClient& client, bool allowed) { state_->context.verdicts.answer(client, allowed); }
void Proxy::set_linked(bool linked) { state_->context.verdicts.set_linked(linked); }

}  // namespace spate
