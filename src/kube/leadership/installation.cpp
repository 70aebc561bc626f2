// Stores a controller's description on its Lease, and lets commands find the right controller among the Leases.
#include "kube/leadership/installation.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "gateway/link/messages.h"

namespace spate {
namespace {

constexpr std::string_view kLabel = "app.kubernetes.io/name";
constexpr std::string_view kParts = "spate.sh/parts";
constexpr std::string_view kNamespaces = "spate.sh/namespaces";
constexpr std::string_view kPod = "spate.sh/pod";
constexpr std::string_view kLivePort = "spate.sh/live-port";
// Namespaces that are assumed to belong to an administrator.
constexpr std::array<std::string_view, 3> kUsualNamespaces{"spate", "spate-system", "keda"};

Installation from_lease(JsonView lease) {
  const JsonView annotations = lease["metadata"]["annotations"];
  const auto [ns, name] = name_of(lease);
  const int64_t port = parse_integer(annotations[kLivePort].text()).value_or(0);
  return {.ns = ns,
          .lease = name,
          .parts = split(annotations[kParts].text(), ','),
          .namespaces = split(annotations[kNamespaces].text(), ','),
          .pod = annotations[kPod].string(),
          .live_port = static_cast<int>(std::clamp<int64_t>(port, 0, UINT16_MAX))};
}

bool is_released(JsonView lease) {
  return !lease["spec"]["acquireTime"].is_null() && lease["spec"]["holderIdentity"].text().empty();
}

// For a user who may not list Leases: gets the Lease with the default name from each of `namespaces`.
Task<Result<Json>> get_usual_leases(Api& api, std::vector<std::string> namespaces) {
  Json leases = Json::array();
  Error error{"", kNotFound};
  for (const auto& ns : namespaces) {
    if (ns.empty()) continue;
    auto lease = co_await api.call({.path = lease_resource().path(ns, Installation().lease)});
    if (lease) {
      leases.push(std::move(*lease));
    } else if (lease.error().kind != ErrorKind::not_found) {
      error = std::move(lease.error());
    }
  }
  if (leases.items().empty() && error.kind != ErrorKind::not_found) co_return fail(std::move(error));
  co_return Json::object({{"items", leases}});
}

}  // namespace

Resource lease_resource() { return {"coordination.k8s.io/v1", "leases"}; }

bool Installation::runs(std::string_view part) const { return std::ranges::count(parts, part) > 0; }

bool Installation::covers(std::string_view object_namespace) const {
  return namespaces.empty() || std::ranges::count(namespaces, object_namespace) > 0;
}

Json Installation::metadata() const {
  Json annotations = Json::object({{kParts, join(parts, ",")},
                                   {kNamespaces, join(namespaces, ",")},
                                   {kPod, pod},
                                   {kLivePort, std::to_string(live_port)}});
  if (!gateway_key_hash.empty()) annotations.set(link::kKeyHashAnnotation, gateway_key_hash);
  return Json::object({{"labels", Json::object({{kLabel, "spate"}})}, {"annotations", annotations}});
}

Task<Result<Installation>> find_installation(Api& api, std::string object_namespace, std::string own_namespace) {
  auto leases = co_await api.call(
      {.path = lease_resource().path(own_namespace), .query = {{"labelSelector", fmt::format("{}=spate", kLabel)}}});
  if (failed_with(leases, ErrorKind::denied)) {
    std::vector<std::string> places{own_namespace.empty() ? object_namespace : own_namespace};
    if (own_namespace.empty()) places.insert(places.end(), kUsualNamespaces.begin(), kUsualNamespaces.end());
    leases = co_await get_usual_leases(api, std::move(places));
  }
  if (!leases) co_return fail(leases.error());
  // Any tenant can write a Lease, so only a Lease in an administrator's namespace or in the object's own is trusted.
  const auto is_trusted = [&](JsonView lease) {
    const Installation found = from_lease(lease);
    return !own_namespace.empty() || std::ranges::count(kUsualNamespaces, found.ns) > 0 ||
           (found.ns == object_namespace && !found.namespaces.empty() && !is_released(lease));
  };
  // A Lease ranks by whether it covers the namespace, is trusted, is still held (a Lease outlives its controller) and
  // has the preferred scope, and then by how recently it was renewed.
  const auto rank = [&](JsonView lease) {
    const Installation found = from_lease(lease);
    const bool trusted = is_trusted(lease);
    return std::tuple(object_namespace.empty() || found.covers(object_namespace), trusted, !is_released(lease),
                      (object_namespace.empty() || !trusted) == found.namespaces.empty(),
                      lease["spec"]["renewTime"].text(lease["metadata"]["creationTimestamp"].text()));
  };
  const auto items = (*leases)["items"].items();
  const auto best = std::ranges::max_element(items, {}, rank);
  if (best == items.end() || !std::get<0>(rank(*best))) {
    const std::string scope = object_namespace.empty() ? "" : " for namespace " + quote(object_namespace);
    co_return fail(Error{"found no spate controller" + scope, kNotFound});
  }
  Installation chosen = from_lease(*best);
  const auto rival = std::ranges::find_if(items, [&](JsonView lease) {
    const Installation other = from_lease(lease);
    return other.ns != chosen.ns && other.namespaces.empty() && !is_released(lease);
  });
  if (is_trusted(*best) || rival == items.end()) co_return chosen;
  co_return fail("Leases in {} and {} both claim all namespaces; say which is the controller's with --spate-namespace",
                 quote(chosen.ns), quote(from_lease(*rival).ns));
}

}  // namespace spate
