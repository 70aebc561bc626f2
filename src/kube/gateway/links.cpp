#include "kube/gateway/links.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"
#include "spec/objects/pod.h"

namespace spate {
namespace {

// Losing the last gateway wakes every target, so a link gets this long to open before its gateway counts as lost.
constexpr Duration kLongestWaitForLink = 10s;
constexpr Duration kConnectTimeout = 3s;
constexpr Duration kAnswerTimeout = 10s;

uint16_t control_port(const Pod& pod) {
  const auto port = std::ranges::find_if(pod.ports, [](const auto& named) { return named.first == link::kPortName; });
  return port == pod.ports.end() ? 0 : port->second;
}

bool listens_alike(const Route& a, const Route& b) {
  return std::ranges::equal(a.ports, b.ports, {}, &RoutePort::listen, &RoutePort::listen);
}

}  // namespace

GatewayLinks::GatewayLinks(Api& api, Network& network, const GatewayOptions& options, Hooks hooks)
    : loop_(api.loop()),
      network_(network),
      options_(options),
      hooks_(std::move(hooks)),
      pods_(api, {.resource = {"v1", "pods"}, .namespaces = {options.ns}, .label_selector = options.selector},
            {.put = [this](JsonView manifest) { put_pod(manifest); },
             .gone = [this](const ObjectName& name, JsonView) { forget_pod(name.second); },
             .listed = [this] { hooks_.changed(); }}) {}

void GatewayLinks::put_pod(JsonView manifest) {
  const Pod pod = parse_pod(manifest);
  const Address control{pod.ip, control_port(pod)};
  if (pod.phase != Pod::Phase::running || pod.ip.empty() || control.port == 0) return forget_pod(pod.name);
  if (gateways_.contains(pod.name) && gateways_[pod.name].control != control) forget_pod(pod.name);
  Gateway& gateway = gateways_[pod.name];
  gateway.endpoint = {.node = pod.node};
  for (const JsonView ip : manifest["status"]["podIPs"].items()) gateway.endpoint.ips.push_back(ip["ip"].string());
  gateway.terminating = pod.terminating;
  const bool was_ready = std::exchange(gateway.ready, pod.ready.value_or(false));
  if (gateway.ready && !was_ready) await_link(gateway);
  if (!gateway.linking.busy()) {
    gateway.name = pod.name;
    gateway.control = control;
    gateway.answer_deadline.emplace(loop_, [this, &gateway] {
      gateway.linking = {};
      drop_link(gateway, Error("no answer within " + describe(kAnswerTimeout), ErrorKind::timed_out));
      start_linking(gateway);
    });
    start_linking(gateway);
  }
  hooks_.changed();
}

void GatewayLinks::forget_pod(const std::string& name) {
  if (gateways_.erase(name) > 0) hooks_.changed();
}

void GatewayLinks::start_linking(Gateway& gateway) { gateway.linking = Running(loop_, keep_linked(gateway)); }

Task<> GatewayLinks::keep_linked(Gateway& gateway) {
  for (Backoff backoff(50ms, 1s);; co_await sleep_for(backoff.next())) {
    Result<> outcome = co_await open_link(gateway);
    if (outcome) {
      const Time opened_at = loop_.now();
      outcome = co_await read_messages(gateway);
      if (loop_.now() > opened_at + kAnswerTimeout) backoff.reset();
    }
    drop_link(gateway, outcome.error());
  }
}

Task<Result<>> GatewayLinks::open_link(Gateway& gateway) {
  // Nothing can be woken without a link, so it may use the file descriptors that are reserved for the API server.
  CO_TRY(auto stream, co_await with_timeout(kConnectTimeout, network_.connect(gateway.control, {}, Peer::api_server)));
  link::Channel channel(std::move(stream));
  channel.send(link::Hello{options_.key});
  CO_TRY(const link::Message reply, co_await with_timeout(kAnswerTimeout, channel.receive()));
  const auto* welcome = std::get_if<link::Welcome>(&reply);
  if (welcome == nullptr) co_return fail("it did not accept the link");
  gateway.channel.emplace(std::move(channel));
  gateway.questions.emplace(loop_);
  gateway.failure_log.recovered("linked to the gateway again", {{"pod", gateway.name}});
  for (const Route& route : welcome->routes) {
    gateway.routes[route.service] = {};
    hooks_.found(route);
  }
  for (const auto& [service, route] : routes_) send_route(gateway, route);
  hooks_.changed();
  co_return {};
}

// Returns only when the link has ended.
Task<Result<>> GatewayLinks::read_messages(Gateway& gateway) {
  while (true) {
    CO_TRY(const link::Message message, co_await gateway.channel->receive());
    if (const auto* outcome = std::get_if<link::RouteSet>(&message)) {
      take(gateway, *outcome);
    } else if (const auto* report = std::get_if<link::Counts>(&message)) {
      take(gateway, *report);
    } else if (const auto* question = std::get_if<link::Question>(&message)) {
      gateway.questions->spawn(answer(gateway, question->client));
    }
  }
}

Task<> GatewayLinks::answer(Gateway& gateway, RouteClient client) const {
  const bool allowed = co_await hooks_.allows(client);
  gateway.channel->send(link::Verdict{std::move(client), allowed});
}

void GatewayLinks::drop_link(Gateway& gateway, Error error) {
  if (gateway.ready && !gateway.terminating)
    gateway.failure_log.failed(loop_.now(), "no link to the gateway", error.message, {{"pod", gateway.name}});
  gateway.error = std::move(error);
  if (!gateway.channel) return;
  gateway.questions.reset();
  gateway.channel.reset();
  gateway.routes.clear();
  gateway.unanswered = 0;
  gateway.answer_deadline->cancel();
  // While another gateway can take the connections, this one leaves the slices at once.
  gateway.awaited_until = kLongAgo;
  if (!has_link()) await_link(gateway);
  hooks_.changed();
}

void GatewayLinks::await_link(Gateway& gateway) {
  gateway.awaited_until = loop_.now() + kLongestWaitForLink;
  waits_.no_later_than(gateway.awaited_until);
}

void GatewayLinks::review_waits() {
  for (const auto& [name, gateway] : gateways_) {
    if (gateway.awaited_until > loop_.now()) waits_.no_later_than(gateway.awaited_until);
  }
  hooks_.changed();
}

bool GatewayLinks::settled() const {
  const auto is_awaited = [this](const auto& entry) {
    const Gateway& gateway = entry.second;
    return !gateway.channel && gateway.ready && !gateway.terminating && loop_.now() < gateway.awaited_until;
  };
  return (pods_.synced() || pods_.error()) && std::ranges::none_of(gateways_, is_awaited);
}

bool GatewayLinks::has_link() const {
  return std::ranges::any_of(gateways_, [](const auto& entry) { return entry.second.channel.has_value(); });
}

int GatewayLinks::count_serving() const {
  const auto serves = [](const auto& entry) {
    return entry.second.channel && entry.second.ready && !entry.second.terminating;
  };
  return static_cast<int>(std::ranges::count_if(gateways_, serves));
}

// A gateway that refuses the link has ended, and its connections with it.
std::string GatewayLinks::silent_gateway() const {
  for (const auto& [name, gateway] : gateways_) {
    if (gateway.ready && !gateway.channel && gateway.error.kind == ErrorKind::timed_out) return name;
  }
  return {};
}

void GatewayLinks::set_route(Route route) {
  Route& known = routes_[route.service];
  if (known == route) return;
  const bool has_new_ports = !listens_alike(known, route);
  known = std::move(route);
  for (auto& [name, gateway] : gateways_) {
    if (!gateway.channel) continue;
    send_route(gateway, known);
    if (has_new_ports) gateway.routes[known.service].has_tried_ports = false;
  }
}

void GatewayLinks::send_route(Gateway& gateway, const Route& route) {
  gateway.channel->send(link::SetRoute{route});
  ++gateway.routes[route.service].unanswered;
  if (gateway.unanswered++ == 0) gateway.answer_deadline->after(kAnswerTimeout);
}

void GatewayLinks::remove_route(const std::string& service) {
  routes_.erase(service);
  totals_.erase(service);
  for (auto& [name, gateway] : gateways_) {
    if (gateway.routes.erase(service) > 0) gateway.channel->send(link::RemoveRoute{service});
  }
}

void GatewayLinks::take(Gateway& gateway, const link::RouteSet& outcome) {
  gateway.unanswered = std::max(gateway.unanswered - 1, 0);
  gateway.answer_deadline->at(gateway.unanswered > 0 ? loop_.now() + kAnswerTimeout : kNever);
  const auto found = gateway.routes.find(outcome.service);
  if (found == gateway.routes.end()) return;
  RouteStatus& status = found->second;
  // An answer to a route that has been removed or replaced since says nothing about the present one.
  if (status.unanswered == 0) return;
  if (--status.unanswered > 0) return;
  status.has_tried_ports = true;
  status.error = printable(outcome.error);
  hooks_.route_set(outcome.service);
}

void GatewayLinks::take(Gateway& gateway, const link::Counts& report) {
  const auto found = gateway.routes.find(report.service);
  if (found == gateway.routes.end()) return;
  found->second.counts = report.counts;
  ConnectionCounts& total = totals_[report.service];
  total.arrived += report.counts.arrived;
  total.refused += report.counts.refused;
  total.timed_out += report.counts.timed_out;
  hooks_.counts_changed(report.service);
}

bool GatewayLinks::has_latest_route(const std::string& service) const {
  return std::ranges::all_of(gateways_, [&](const auto& entry) {
    const auto status = entry.second.routes.find(service);
    return status == entry.second.routes.end() || status->second.unanswered == 0;
  });
}

bool GatewayLinks::has_tried_ports(const std::string& service) const {
  return std::ranges::all_of(gateways_, [&](const auto& entry) {
    const auto status = entry.second.routes.find(service);
    return status == entry.second.routes.end() || status->second.has_tried_ports;
  });
}

Result<std::vector<GatewayEndpoint>> GatewayLinks::endpoints(const std::string& service) const {
  std::vector<GatewayEndpoint> ready;
  std::vector<GatewayEndpoint> unready;
  std::string cause = pods_.error() ? "cannot watch the gateway's pods: " + pods_.error()->message
                                    : fmt::format("no gateway is running in namespace {}", options_.ns);
  for (const auto& [name, gateway] : gateways_) {
    if (gateway.terminating) continue;
    const auto status = gateway.routes.find(service);
    if (status == gateway.routes.end() || !status->second.has_tried_ports) {
      if (gateway.ready) cause = fmt::format("no link to gateway {}: {}", name, gateway.error.message);
    } else if (!status->second.error.empty()) {
      cause = fmt::format("gateway {}: {}", name, status->second.error);
    } else {
      (gateway.ready ? ready : unready).push_back(gateway.endpoint);
    }
  }
  if (ready.empty() && unready.empty()) return fail(Error(cause));
  // A gateway that has a link but has failed a probe is better than none.
  return ready.empty() ? unready : ready;
}

ConnectionCounts GatewayLinks::counts(const std::string& service) const {
  const auto total = totals_.find(service);
  ConnectionCounts sum = total == totals_.end() ? ConnectionCounts() : total->second;
  for (const auto& [name, gateway] : gateways_) {
    const auto status = gateway.routes.find(service);
    if (status == gateway.routes.end()) continue;
    sum.open += status->second.counts.open;
    sum.held += status->second.counts.held;
    sum.load += status->second.counts.load;
  }
  return sum;
}

}  // namespace spate
