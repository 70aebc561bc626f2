// Serves the live API's routes and the dashboard's files, to requests that are addressed to loopback.

#include "observe/api.h"

#include "base/text.h"
#include "engine/leadership/write_gate.h"
#include "engine/shadow/comparison.h"
#include "engine/telemetry/decision_recorder.h"
#include "engine/telemetry/run_files.h"
#include "observe/dashboard_page.h"
#include "observe/listener.h"
#include "observe/object_list.h"
#include "observe/usage_views.h"
#include "observe/views.h"

namespace spate {
namespace {

HttpResponse json_response(int status, const Json& body) {
  return {status, {{"content-type", "application/json"}}, body.dump() + "\n"};
}

HttpResponse json_error(int status, std::string_view message) {
  return json_response(status, Json::object({{"error", message}}));
}

// Guards against DNS rebinding: a web page can make its own name resolve to loopback, but it cannot change the Host
// header that the browser sends.
bool is_loopback_host(std::string_view host) {
  const auto address = parse_address(host, 80);
  return address && is_loopback(address->host);
}

// Whether this process is acting, standing by, frozen or a shadow, as the live API reports it.
struct ProcessRole {
  std::string_view name;
  std::string notice;  // A warning for the user. Empty if the process acts and no brake is set.
};

ProcessRole role_of(ServiceLocator& services) {
  auto& write_gate = services.get<WriteGate>();
  if (!write_gate.acting()) return {"standby", "This spate is standing by: " + write_gate.standby_reason() + "."};
  if (services.find<ShadowComparisons>() != nullptr)
    return {"shadow", "This spate is a shadow: its counts are those that it would have set, and it changes nothing."};
  if (write_gate.frozen()) return {"frozen", "All scaling is frozen by the brake."};
  const auto cap = write_gate.growth().per_minute();
  return {"acting", cap ? "The brake caps the replicas added in any minute at " + std::to_string(*cap) + "." : ""};
}

Json mistakes_view(const RunFiles* files) {
  Json views = Json::array();
  if (files == nullptr) return views;
  for (const RunFiles::Mistake& mistake : files->mistakes) {
    views.push(Json::object({{"file", mistake.file},
                             {"line", mistake.line > 0 ? Json(mistake.line) : Json()},
                             {"object", mistake.object.empty() ? Json() : Json(mistake.object)},
                             {"cause", mistake.cause},
                             {"fix", mistake.fix.empty() ? Json() : Json(mistake.fix)}}));
  }
  return views;
}

}  // namespace

std::optional<HttpResponse> reject_unless_local_read(const ServedRequest& request) {
  if (!is_loopback_host(request.headers["host"]))
    return json_error(403, "live state is served to localhost only: use a port-forward, and keep localhost in the URL");
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  HttpResponse response = json_error(405, "live state is read-only");
  response.headers.set("allow", "GET, HEAD");
  return response;
}

LiveApi::LiveApi(ServiceLocator& services, LiveOptions options)
    : services_(services), registry_(services.get<ObjectRegistry>()), options_(std::move(options)) {
  if (options_.dashboard) registry_.keep_charts();
}

Task<HttpResponse> LiveApi::answer(ServedRequest request) const {
  HttpResponse response = co_await route(request);
  response.headers.set("x-content-type-options", "nosniff");
  if (response.headers["cache-control"].empty()) response.headers.set("cache-control", "no-store");
  co_return response;
}

Task<HttpResponse> LiveApi::route(const ServedRequest& request) const {
  if (auto refused = reject_unless_local_read(request)) co_return std::move(*refused);
  if (!request.path.starts_with("/api/")) co_return page(request);
  if (request.path == "/api/v1/info") co_return json_response(200, info());
  if (request.path == "/api/v1/objects") co_return co_await list(request.query);
  constexpr std::string_view kObjects = "/api/v1/objects/";
  if (request.path.starts_with(kObjects)) co_return object(split(request.path.substr(kObjects.size()), '/'));
  co_return json_error(404, "there is no such route");
}

HttpResponse LiveApi::page(const ServedRequest& request) const {
  if (!options_.dashboard) return text_response(404, fmt::format("{}\n", kDashboardIsOff));
  return dashboard_page(request.path);
}

Json LiveApi::info() const {
  const ProcessRole role = role_of(services_);
  const RunFiles* files = registry_.files();
  Json states = Json::array();
  for (const auto name : state_names()) states.push(name);
  return Json::object({{"version", SPATE_VERSION},
                       {"command", options_.command},
                       {"now", format_rfc3339(registry_.loop().wall(), 3)},
                       {"role", role.name},
                       {"notice", role.notice.empty() ? Json() : Json(role.notice)},
                       {"pace", options_.pace},
                       {"scheduler", options_.scheduler},
                       {"dashboard", options_.dashboard},
                       {"objects", static_cast<int64_t>(registry_.size())},
                       {"states", std::move(states)},
                       {"files", Json::strings(files != nullptr ? files->paths : std::vector<std::string>())},
                       {"mistakes", mistakes_view(files)}});
}

Task<HttpResponse> LiveApi::list(std::string query) const {
  auto page = co_await list_objects(registry_, std::move(query));
  if (!page) co_return json_error(400, page.error().message);
  co_return HttpResponse{200, {{"content-type", "application/json"}}, std::move(*page)};
}

HttpResponse LiveApi::object(const std::vector<std::string>& path) const {
  const bool history = path.size() == 4 && path[3] == "history";
  const bool traffic = path.size() == 4 && path[3] == "traffic";
  if (path.size() != 3 && !history && !traffic)
    return json_error(404, "an object is at /api/v1/objects/KIND/NAMESPACE/NAME");
  const ObjectMeta wanted{percent_decode(path[0]), percent_decode(path[1]), percent_decode(path[2])};
  const DecisionRecorder* recorder = registry_.find(wanted);
  if (recorder == nullptr)
    return json_error(404, printable(fmt::format("there is no {} {}/{}", wanted.kind, wanted.ns, wanted.name)));
  const Snapshot snapshot = recorder->snapshot();
  if (history) return json_response(200, history_view(snapshot, registry_));
  if (traffic) return json_response(200, traffic_view(snapshot, registry_.loop()));
  Json view = detail_view(snapshot, registry_.loop());
  const auto* comparisons = services_.find<ShadowComparisons>();
  if (const ShadowComparison* comparison = comparisons != nullptr ? comparisons->find(snapshot.meta) : nullptr) {
    const Json why = Json(view["explanation"]["why"]).push(comparison->summary());
    view.set("explanation", Json(view["explanation"]).set("why", why));
  }
  return json_response(200, view);
}

}  // namespace spate
