// The part of `spate migrate` that turns the objects of KEDA's HTTP add-on into ScaledObjects with a `connections`
// trigger.

#include "spec/migrate/http_add_on.h"

#include <algorithm>

#include "base/text.h"
#include "spec/migrate/http_route.h"
#include "spec/objects/trigger.h"

namespace spate {
namespace {

// Either annotation tells the add-on that the user manages the ScaledObject.
constexpr const char* kOwnObjectAnnotations[] = {"httpscaledobject.keda.sh/skip-scaledobject-creation",
                                                 "httpscaledobject.keda.sh/orphan-scaledobject"};
// The add-on's chart ends the name of the interceptor's Service with this.
constexpr std::string_view kInterceptorService = "-interceptor-proxy";

bool has_triggers(const ObjectKey& key) {
  return key.api_version == kKedaApiVersion && (key.kind == "ScaledObject" || key.kind == "ScaledJob");
}

// The route whose requests the trigger counts, if it asks the add-on's external scaler.
std::optional<ObjectKey> route_of(const Manifest& object, JsonView trigger) {
  if (const auto type = trigger["type"].text(); type != "external-push" && type != "external") return std::nullopt;
  const auto route = [&](std::string_view kind, JsonView name) {
    return ObjectKey{.kind = std::string(kind), .ns = object.key.ns, .name = name.string()};
  };
  const JsonView metadata = trigger["metadata"];
  if (!metadata["interceptorRoute"].is_null()) return route(kInterceptorRoute, metadata["interceptorRoute"]);
  if (!metadata["httpScaledObject"].is_null()) return route(kHttpScaledObject, metadata["httpScaledObject"]);
  for (const JsonView owner : object.json["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == kHttpScaledObject) return route(kHttpScaledObject, owner["name"]);
  }
  return std::nullopt;
}

bool creates_scaled_object(JsonView route) {
  return route["kind"].text() == kHttpScaledObject && std::ranges::none_of(kOwnObjectAnnotations, [&](const char* key) {
           const JsonView value = route["metadata"]["annotations"][key];
           return value.text() == "true" || value.boolean().value_or(false);
         });
}

// Fails if another controller manages the route, and would undo its conversion.
Result<> require_no_owner(JsonView route) {
  for (const JsonView owner : route["metadata"]["ownerReferences"].items())
    return fail("it belongs to {} {}", printable(owner["kind"].text()), quote(owner["name"].text()));
  return {};
}

// Removes the add-on's annotations, and its claim to own the object.
Json without_add_on(JsonView written) {
  Json metadata(written);
  Json annotations(written["annotations"]);
  Json owners = Json::array();
  if (annotations.is_object()) {
    for (const char* key : kOwnObjectAnnotations) annotations.erase(key);
    annotations.members().empty() ? metadata.erase("annotations") : metadata.set("annotations", annotations);
  }
  for (const JsonView owner : written["ownerReferences"].items()) {
    if (owner["kind"].text() != kHttpScaledObject) owners.push(owner);
  }
  return owners.items().empty() ? metadata.erase("ownerReferences") : metadata.set("ownerReferences", owners);
}

// A template often leaves a number in quotes, which a cluster would refuse.
Json as_number(JsonView value) {
  const auto number = parse_integer(trim(value.text()));
  return number ? Json(*number) : Json(value);
}

bool has_fixed_size(JsonView least, JsonView most) {
  const auto maximum = as_number(most).integer();
  return maximum && *maximum <= std::max<int64_t>(as_number(least).integer().value_or(0), 1);
}

Result<Json> to_scaled_object(JsonView route, Problems& notes) {
  const JsonView old = route["spec"];
  const JsonView replicas = old["replicas"];
  TRY(Json metadata, connections_metadata(route, has_fixed_size(replicas["min"], replicas["max"]), notes));
  const JsonView written = old["scaleTargetRef"];
  Json target = Json::object({{"name", written["name"].text(written["deployment"].text())}});
  if (target["name"].text().empty()) return fail("it names no workload in spec.scaleTargetRef.name");
  if (written["deployment"].text(target["name"].text()) != target["name"].text())
    notes.warning("spec.scaleTargetRef.deployment", "had no effect beside name, and is left out", "");
  for (const char* key : {"apiVersion", "kind"}) {
    if (!written[key].text().empty()) target.set(key, written[key]);
  }
  Json spec = Json::object({{"scaleTargetRef", std::move(target)}});
  for (const auto& [key, value] :
       {std::pair("minReplicaCount", replicas["min"]), std::pair("maxReplicaCount", replicas["max"]),
        std::pair("cooldownPeriod", old["scaledownPeriod"]),
        std::pair("initialCooldownPeriod", old["initialCooldownPeriod"])}) {
    if (!value.is_null()) spec.set(key, as_number(value));
  }
  // The add-on sets this in every ScaledObject that it creates.
  spec.set("advanced", Json::object({{"restoreToOriginalReplicaCount", true}}));
  spec.set("triggers", Json::array({Json::object({{"type", "connections"}, {"metadata", std::move(metadata)}})}));
  return Json::object({{"apiVersion", kKedaApiVersion},
                       {"kind", "ScaledObject"},
                       {"metadata", without_add_on(route["metadata"])},
                       {"spec", std::move(spec)}});
}

// Says what the user must do in the cluster, in the order that loses no request.
void note_steps(const Manifest& route, std::string outcome, Problems& notes) {
  const JsonView spec = route.json["spec"];
  const std::string_view service = spec["target"]["service"].text(spec["scaleTargetRef"]["service"].text());
  const bool owns_object = creates_scaled_object(route.json);
  notes.warning("", std::move(outcome),
                fmt::format("before you apply the output, set the Helm value gateway.enabled, pause scaling with pods "
                            "running, point the Ingress back at Service {}, and then delete this {}{}. "
                            "docs/guides/migration.md has the steps",
                            quote(service), route.key.kind,
                            owns_object ? " with --cascade=orphan, as it owns a ScaledObject of the same name" : ""));
}

}  // namespace

void HttpAddOn::add(const std::vector<Manifest>& manifests) {
  for (const Manifest& manifest : manifests) {
    if (is_http_route(manifest.key)) routes_.emplace(id_of(manifest.key), manifest.json);
    if (!has_triggers(manifest.key) || manifest.key.kind != "ScaledObject") continue;
    for (const JsonView trigger : manifest.json["spec"]["triggers"].items()) {
      if (const auto route = route_of(manifest, trigger)) scaled_objects_.emplace(id_of(*route), manifest.json);
    }
  }
}

std::optional<Json> HttpAddOn::convert(const Manifest& manifest, Problems& notes) const {
  if (has_triggers(manifest.key)) return convert_triggers(manifest, notes);
  if (!is_http_route(manifest.key)) {
    if (!routes_.empty() && manifest.json["spec"].dump().contains(kInterceptorService))
      notes.warning("spec", "names the add-on's interceptor, and is left as it is",
                    "send this traffic to the application's own Service");
    return std::nullopt;
  }
  Problems changes;
  auto converted = convert_route(manifest, changes);
  if (!converted) {
    notes.error("", "is left as it is: " + converted.error().message, "");
    return std::nullopt;
  }
  notes.add(changes);
  return std::move(*converted);
}

Result<Json> HttpAddOn::convert_route(const Manifest& route, Problems& notes) const {
  TRY_VOID(require_no_owner(route.json));
  const bool creates_object = creates_scaled_object(route.json);
  for (auto [next, end] = scaled_objects_.equal_range(id_of(route.key)); next != end; ++next) {
    const JsonView spec = next->second["spec"];
    const std::string_view name = next->second["metadata"]["name"].text();
    // The output of `kubectl get` may hold the ScaledObject that the add-on has created, under the route's name.
    if (creates_object && name != route.key.name) continue;
    note_steps(route, fmt::format("becomes a connections trigger of ScaledObject {}, and is left out", quote(name)),
               notes);
    TRY_VOID(connections_metadata(route.json, has_fixed_size(spec["minReplicaCount"], spec["maxReplicaCount"]), notes));
    for (const char* key : {"replicas", "scaledownPeriod", "initialCooldownPeriod"}) {
      if (!creates_object && route.key.kind == kHttpScaledObject && !route.json["spec"][key].is_null())
        notes.warning(fmt::format("spec.{}", key), "had no effect beside your own ScaledObject, and is left out", "");
    }
    return Json();
  }
  if (!creates_object)
    return fail("it only serves a ScaledObject whose trigger names it; give spate migrate that object's file too");
  note_steps(route, "becomes a ScaledObject with a connections trigger", notes);
  return to_scaled_object(route.json, notes);
}

Result<Json> HttpAddOn::metadata_of_route(const ObjectKey& route) const {
  const auto found = routes_.find(id_of(route));
  if (found == routes_.end()) return fail("it is not in the files; give spate migrate its file too");
  TRY_VOID(require_no_owner(found->second));
  Problems reported_at_the_route;
  return connections_metadata(found->second, /*has_fixed_size=*/false, reported_at_the_route);
}

std::optional<Json> HttpAddOn::convert_triggers(const Manifest& object, Problems& notes) const {
  const std::vector<JsonView> written = object.json["spec"]["triggers"].items();
  Json triggers = Json::array();
  bool is_changed = false;
  for (size_t index = 0; index < written.size(); ++index) {
    Json trigger(written[index]);
    if (const auto route = route_of(object, trigger)) {
      const std::string field = trigger_field(index);
      auto metadata = metadata_of_route(*route);
      if (object.key.kind == "ScaledJob") metadata = fail("a ScaledJob cannot have a connections trigger");
      if (metadata) {
        // The add-on counted all traffic, and a second trigger could make the gateway leave the path.
        if (written.size() > 1) metadata->set("mode", "count");
        notes.warning(field, fmt::format("becomes a connections trigger, from {}", route->text()), "");
        if (!trigger["authenticationRef"].is_null())
          notes.warning(field + ".authenticationRef", "was for the add-on's scaler, and is left out", "");
        trigger.erase("authenticationRef").set("type", "connections").set("metadata", std::move(*metadata));
        is_changed = true;
      } else {
        notes.error(field, fmt::format("still asks the add-on about {}: {}", route->text(), metadata.error().message),
                    "");
      }
    }
    triggers.push(std::move(trigger));
  }
  if (!is_changed) return std::nullopt;
  return Json(object.json)
      .set("metadata", without_add_on(object.json["metadata"]))
      .set("spec", Json(object.json["spec"]).set("triggers", std::move(triggers)));
}

}  // namespace spate
