// Turns the fields of a route of KEDA's HTTP add-on into the parameters of a `connections` trigger.

#include "spec/migrate/http_route.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "spec/fields/fields.h"
#include "spec/objects/connection_rules.h"

namespace spate {
namespace {

constexpr const char* kDefaultConcurrency = "100";

// A field of a route. It has a `loss` and a `fix` if the trigger has no equivalent.
struct RouteField {
  std::string_view path;
  std::string_view loss;
  std::string_view fix;
};

constexpr std::string_view kNoRouting = "the gateway takes every connection to the Service, and does not route HTTP";
constexpr std::string_view kRouteInIngress = "match it in the Ingress or HTTPRoute";
constexpr std::string_view kNoTimeouts = "the gateway does not time requests";
constexpr std::string_view kTimeInIngress = "set this timeout in the Ingress or the client";
constexpr std::string_view kOnlyHolds = "the gateway holds a connection until a pod is ready or holdTimeout is over";
constexpr std::string_view kFailOverInIngress = "give the Ingress an error page or a second backend";

constexpr RouteField kCommonFields[] = {
    {"apiVersion"},
    {"kind"},
    {"metadata"},
    {"status"},
    {"spec.scalingMetric.concurrency.targetValue"},
    {"spec.scalingMetric.requestRate"},
    {"spec.timeouts.responseHeader", kNoTimeouts, kTimeInIngress},
};

// `deployment` and `host` are from the add-on's versions before 0.9 and 0.7.
constexpr RouteField kHttpScaledObjectFields[] = {
    {"spec.scaleTargetRef.apiVersion"},
    {"spec.scaleTargetRef.kind"},
    {"spec.scaleTargetRef.name"},
    {"spec.scaleTargetRef.deployment"},
    {"spec.scaleTargetRef.service"},
    {"spec.scaleTargetRef.port"},
    {"spec.scaleTargetRef.portName"},
    {"spec.replicas.min"},
    {"spec.replicas.max"},
    {"spec.scaledownPeriod"},
    {"spec.initialCooldownPeriod"},
    {"spec.targetPendingRequests"},
    {"spec.timeouts.conditionWait"},
    {"spec.host", kNoRouting, kRouteInIngress},
    {"spec.hosts", kNoRouting, kRouteInIngress},
    {"spec.pathPrefixes", kNoRouting, kRouteInIngress},
    {"spec.headers", kNoRouting, kRouteInIngress},
    {"spec.coldStartTimeoutFailoverRef", kOnlyHolds, kFailOverInIngress},
};

constexpr RouteField kInterceptorRouteFields[] = {
    {"spec.target.service"},
    {"spec.target.port"},
    {"spec.target.portName"},
    {"spec.timeouts.readiness"},
    {"spec.coldStart.maxPendingRequests"},
    {"spec.rules", kNoRouting, kRouteInIngress},
    {"spec.timeouts.request", kNoTimeouts, kTimeInIngress},
    {"spec.coldStart.fallback", kOnlyHolds, kFailOverInIngress},
    {"spec.coldStart.placeholder", kOnlyHolds, kFailOverInIngress},
    {"spec.coldStart.overflow", "the gateway refuses the connections beyond maxHeld", kFailOverInIngress},
    {"spec.staticRoutes", "the gateway serves no pages of yours",
     "list the paths of health checks in the trigger's probePaths, and serve the others from the Ingress"},
};

// The names of the known fields directly inside `parent`.
std::vector<std::string> names_within(const std::string& parent, std::span<const RouteField> known) {
  const std::string prefix = parent.empty() ? "" : parent + ".";
  std::vector<std::string> names;
  for (const RouteField& field : known) {
    if (!field.path.starts_with(prefix)) continue;
    const std::string_view rest = field.path.substr(prefix.size());
    names.emplace_back(rest.substr(0, rest.find('.')));
  }
  return names;
}

// Notes each field within `mapping`, whose path is `path`, that has no equivalent or is unknown.
Result<> note_losses(JsonView mapping, const std::string& path, std::span<const RouteField> known, Problems& notes) {
  if (!mapping.is_object()) return fail("its {} is not a mapping", path);
  const std::vector<std::string> names = names_within(path, known);
  for (const auto& [key, value] : mapping.members()) {
    if (value.is_null()) continue;
    const std::string field = member_field(path, key);
    const auto found = std::ranges::find(known, field, &RouteField::path);
    if (std::ranges::count(names, key) == 0) {
      notes.warning(field, "is no field of the add-on that spate knows, and is left out", suggest(key, names, ""));
    } else if (found == known.end()) {
      TRY_VOID(note_losses(value, field, known, notes));
    } else if (!found->loss.empty()) {
      notes.warning(field, fmt::format("is left out: {}", found->loss), std::string(found->fix));
    }
  }
  return {};
}

// A trigger's parameters are text. A value of the wrong type is kept, so that the check of the output reports it.
std::string as_parameter(JsonView value) { return value.is_string() ? value.string() : value.dump(); }

std::string target_connections(JsonView spec, Problems& notes) {
  const JsonView concurrency = spec["scalingMetric"]["concurrency"];
  const JsonView pending = spec["targetPendingRequests"];
  if (!concurrency.is_null() && !pending.is_null())
    notes.warning("spec.targetPendingRequests", "had no effect beside scalingMetric, and is left out", "");
  const JsonView target = concurrency.is_null() ? pending : concurrency["targetValue"];
  return target.is_null() ? kDefaultConcurrency : as_parameter(target);
}

// Says how the trigger's measure differs from the add-on's.
void note_measure(JsonView spec, const std::string& target, bool has_fixed_size, Problems& notes) {
  const JsonView rate = spec["scalingMetric"]["requestRate"];
  if (rate.is_null()) {
    if (has_fixed_size) return;
    return notes.warning("spec.scalingMetric",
                         fmt::format("the target of {} per replica now counts open connections, not requests in flight",
                                     printable(target)),
                         "revise targetConnections if the Ingress keeps idle connections open, or speaks HTTP/2");
  }
  constexpr const char* kField = "spec.scalingMetric.requestRate";
  if (has_fixed_size) return notes.warning(kField, "is left out: the running target has only one size", "");
  const JsonView per_second = rate["targetValue"];
  notes.error(kField,
              fmt::format("is left out: the gateway does not see requests, so each replica is now for {} connections",
                          printable(target)),
              fmt::format("set targetConnections to suit, or add a pod-metrics trigger on the pods' request counter, "
                          "with mode: rate and targetValue: {}",
                          quote(per_second.is_null() ? kDefaultConcurrency : as_parameter(per_second))));
}

// Returns nothing if the timeout is unset.
Result<std::optional<Duration>> timeout_of(JsonView timeouts, std::string_view name) {
  if (timeouts[name].is_null()) return std::nullopt;
  const std::string text = as_parameter(timeouts[name]);
  const auto timeout = parse_duration(text);
  // The trigger would read a bare number as milliseconds, and the add-on refuses one.
  if (!timeout || (*timeout != 0s && parse_number(text)))
    return fail("its spec.timeouts.{} is {}, and not a duration such as 30s", name, quote(text));
  return timeout;
}

Result<> set_hold_timeout(JsonView timeouts, bool is_interceptor_route, Json& metadata, Problems& notes) {
  std::string_view name = is_interceptor_route ? "readiness" : "conditionWait";
  TRY(std::optional<Duration> wait, timeout_of(timeouts, name));
  // Without a limit of its own, the wait for a pod ends with the timeout of the whole request.
  if (is_interceptor_route && wait.value_or(0s) == 0s && !timeouts["request"].is_null()) {
    name = "request";
    TRY(wait, timeout_of(timeouts, name));
  }
  // Zero means the add-on's default in an HTTPScaledObject, and no limit in an InterceptorRoute.
  if (!wait || (*wait == 0s && !is_interceptor_route)) return {};
  const Duration hold = *wait == 0s ? ConnectionRules::kLongestHold
                                    : std::clamp(*wait, ConnectionRules::kShortestHold, ConnectionRules::kLongestHold);
  metadata.set("holdTimeout", hold == *wait ? timeouts[name].string() : fmt::format("{}s", hold / 1s));
  if (hold != *wait) {
    notes.warning(fmt::format("spec.timeouts.{}", name),
                  fmt::format("becomes {}, the nearest that holdTimeout allows", describe(hold)), "");
  }
  return {};
}

void set_max_held(JsonView limit, Json& metadata, Problems& notes) {
  if (limit.is_null()) return;
  // Zero means no limit.
  const bool is_too_many = limit.integer() == 0 || limit.integer() > ConnectionRules::kMostHeld;
  metadata.set("maxHeld", is_too_many ? std::to_string(ConnectionRules::kMostHeld) : as_parameter(limit));
  if (is_too_many)
    notes.warning("spec.coldStart.maxPendingRequests",
                  fmt::format("becomes {}, the highest maxHeld", ConnectionRules::kMostHeld), "");
}

}  // namespace

bool is_http_route(const ObjectKey& key) {
  // Many files give these kinds KEDA's own API group by mistake.
  return (key.kind == kHttpScaledObject || key.kind == kInterceptorRoute) &&
         (key.api_version.starts_with("http.keda.sh/") || key.api_version.starts_with("keda.sh/"));
}

Result<Json> connections_metadata(JsonView route, bool has_fixed_size, Problems& notes) {
  const bool is_interceptor_route = route["kind"].text() == kInterceptorRoute;
  std::vector<RouteField> known(std::begin(kCommonFields), std::end(kCommonFields));
  using Table = std::span<const RouteField>;
  const Table own = is_interceptor_route ? Table(kInterceptorRouteFields) : Table(kHttpScaledObjectFields);
  known.insert(known.end(), own.begin(), own.end());
  TRY_VOID(note_losses(route, "", known, notes));

  const JsonView spec = route["spec"];
  const char* const target_field = is_interceptor_route ? "target" : "scaleTargetRef";
  const JsonView target = spec[target_field];
  if (target["service"].text().empty()) return fail("it names no Service in spec.{}.service", target_field);
  Json metadata = Json::object({{"serviceName", target["service"]}});
  std::vector<std::string> ports;
  if (!target["port"].is_null()) ports.push_back(as_parameter(target["port"]));
  if (!target["portName"].is_null()) ports.push_back(as_parameter(target["portName"]));
  if (!ports.empty()) metadata.set("ports", join(ports, ","));

  const std::string connections = target_connections(spec, notes);
  metadata.set("targetConnections", connections);
  note_measure(spec, connections, has_fixed_size, notes);
  TRY_VOID(set_hold_timeout(spec["timeouts"], is_interceptor_route, metadata, notes));
  if (is_interceptor_route) set_max_held(spec["coldStart"]["maxPendingRequests"], metadata, notes);
  return metadata;
}

}  // namespace spate
