// Turns the link's messages into lines of JSON and back.
#include "gateway/link/messages.h"

#include <algorithm>
#include <limits>

#include "base/json.h"
#include "base/text.h"

namespace spate::link {
namespace {

// Numbers are kept within these bounds, so that sums and deadlines cannot overflow.
constexpr int64_t kLargestCount = int64_t{1} << 48;
constexpr double kLargestWeight = 1e6;
constexpr double kLargestLoad = 1e15;
constexpr std::chrono::milliseconds kLongestTimeout = 24h * 365;

Json milliseconds(Duration duration) { return int64_t{std::chrono::ceil<std::chrono::milliseconds>(duration).count()}; }

Json to_json(const RoutePort& port) {
  Json backends = Json::array();
  for (const Address& backend : port.backends)
    backends.push(Json::object({{"ip", backend.host}, {"port", backend.port}}));
  return Json::object({{"name", port.name}, {"listen", port.listen}, {"backends", std::move(backends)}});
}

Json to_json(const Route& route) {
  Json ports = Json::array();
  for (const RoutePort& port : route.ports) ports.push(to_json(port));
  return Json::object({{"service", route.service},
                       {"ports", std::move(ports)},
                       {"maxHeld", route.rules.max_held},
                       {"holdTimeoutMs", milliseconds(route.rules.hold_timeout)},
                       {"idleTimeoutMs", milliseconds(route.rules.idle_timeout)},
                       {"probeSources", Json::strings(route.rules.probe_sources)},
                       {"probePaths", Json::strings(route.rules.probe_paths)},
                       {"weight", route.weight},
                       {"checksClients", route.checks_clients}});
}

Json to_json(const RouteClient& client) {
  return Json::object({{"service", client.service}, {"port", client.port}, {"ip", client.ip}});
}

struct Encoder {
  Json operator()(const Hello& hello) const { return Json::object({{"kind", "Hello"}, {"key", hello.key}}); }
  Json operator()(const SetRoute& set) const {
    return Json::object({{"kind", "SetRoute"}, {"route", to_json(set.route)}});
  }
  Json operator()(const RemoveRoute& remove) const {
    return Json::object({{"kind", "RemoveRoute"}, {"service", remove.service}});
  }
  Json operator()(const Verdict& verdict) const {
    return Json::object({{"kind", "Verdict"}, {"client", to_json(verdict.client)}, {"allowed", verdict.allowed}});
  }
  Json operator()(const Welcome& welcome) const {
    Json routes = Json::array();
    for (const Route& route : welcome.routes) routes.push(to_json(route));
    Json message = Json::object({{"kind", "Welcome"}});
    message.set("routes", std::move(routes));
    return message;
  }
  Json operator()(const Counts& report) const {
    const ConnectionCounts& counts = report.counts;
    return Json::object({{"kind", "Counts"},
                         {"service", report.service},
                         {"open", counts.open},
                         {"held", counts.held},
                         {"load", counts.load},
                         {"arrived", counts.arrived},
                         {"refused", counts.refused},
                         {"timedOut", counts.timed_out}});
  }
  Json operator()(const RouteSet& set) const {
    return Json::object({{"kind", "RouteSet"}, {"service", set.service}, {"error", set.error}});
  }
  Json operator()(const Question& question) const {
    return Json::object({{"kind", "Question"}, {"client", to_json(question.client)}});
  }
};

int64_t read_count(JsonView value, int64_t otherwise = 0) {
  return std::clamp<int64_t>(value.integer().value_or(otherwise), 0, kLargestCount);
}

Duration read_duration(JsonView value, Duration otherwise) {
  return value.integer() ? std::min(std::chrono::milliseconds(read_count(value)), kLongestTimeout) : otherwise;
}

std::vector<std::string> read_strings(JsonView list) {
  std::vector<std::string> strings;
  for (const JsonView item : list.items()) strings.push_back(item.string());
  return strings;
}

Result<uint16_t> read_port_number(JsonView value) {
  const auto number = value.integer();
  if (!number || *number < 0 || *number > std::numeric_limits<uint16_t>::max())
    return fail("a port must be a number up to 65535, got {}", printable(value.dump()));
  return static_cast<uint16_t>(*number);
}

Result<RoutePort> read_port(JsonView json) {
  RoutePort port{.name = json["name"].string()};
  TRY(port.listen, read_port_number(json["listen"]));
  for (const JsonView backend : json["backends"].items()) {
    TRY(const uint16_t number, read_port_number(backend["port"]));
    port.backends.push_back({backend["ip"].string(), number});
  }
  return port;
}

Result<Route> read_route(JsonView json) {
  if (!json["service"].is_string()) return fail("a route has no service");
  const ConnectionRules defaults;
  Route route{.service = json["service"].string(),
              .rules = {.max_held = read_count(json["maxHeld"], defaults.max_held),
                        .hold_timeout = read_duration(json["holdTimeoutMs"], defaults.hold_timeout),
                        .idle_timeout = read_duration(json["idleTimeoutMs"], defaults.idle_timeout),
                        .probe_sources = read_strings(json["probeSources"]),
                        .probe_paths = read_strings(json["probePaths"])},
              .weight = std::clamp(json["weight"].number().value_or(1), 0.0, kLargestWeight),
              .checks_clients = json["checksClients"].boolean().value_or(false)};
  for (const JsonView item : json["ports"].items()) {
    TRY(RoutePort port, read_port(item));
    route.ports.push_back(std::move(port));
  }
  return route;
}

RouteClient read_client(JsonView json) {
  return {.service = json["service"].string(), .port = json["port"].string(), .ip = json["ip"].string()};
}

ConnectionCounts read_counts(JsonView json) {
  return {.open = read_count(json["open"]),
          .held = read_count(json["held"]),
          .load = std::clamp(json["load"].number().value_or(0), 0.0, kLargestLoad),
          .arrived = read_count(json["arrived"]),
          .refused = read_count(json["refused"]),
          .timed_out = read_count(json["timedOut"])};
}

}  // namespace

std::string encode(const Message& message) { return std::visit(Encoder(), message).dump() + '\n'; }

Result<std::optional<Message>> decode(std::string_view line) {
  TRY(const Json json, Json::parse(line));
  const std::string_view kind = json["kind"].text();
  if (kind.empty()) return fail("a message has no kind");
  if (kind == "Hello") return Hello{json["key"].string()};
  if (kind == "RemoveRoute") return RemoveRoute{json["service"].string()};
  if (kind == "Verdict") return Verdict{read_client(json["client"]), json["allowed"].boolean().value_or(false)};
  if (kind == "Counts") return Counts{json["service"].string(), read_counts(json)};
  if (kind == "RouteSet") return RouteSet{json["service"].string(), json["error"].string()};
  if (kind == "Question") return Question{read_client(json["client"])};
  if (kind == "SetRoute") {
    TRY(Route route, read_route(json["route"]));
    return SetRoute{std::move(route)};
  }
  if (kind != "Welcome") return std::nullopt;
  Welcome welcome;
  for (const JsonView item : json["routes"].items()) {
    TRY(Route route, read_route(item));
    welcome.routes.push_back(std::move(route));
  }
  return welcome;
}

}  // namespace spate::link
