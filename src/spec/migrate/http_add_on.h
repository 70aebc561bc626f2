#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "spec/files/manifest_file.h"

namespace spate {

// Converts the objects of KEDA's HTTP add-on for `spate migrate`. A route and the ScaledObject whose trigger names it
// are converted together and may be in different files, so every file is added before any is converted.
class HttpAddOn {
 public:
  void add(const std::vector<Manifest>& manifests);

  // Returns the object that takes the manifest's place, or null if the manifest is to be left out because its work has
  // moved to a ScaledObject. Returns nothing if the manifest stays as it is.
  std::optional<Json> convert(const Manifest& manifest, Problems& notes) const;

 private:
  using RouteId = std::tuple<std::string, std::string, std::string>;  // The kind, the namespace and the name.

  static RouteId id_of(const ObjectKey& route) { return {route.kind, route.ns, route.name}; }

  Result<Json> convert_route(const Manifest& route, Problems& notes) const;
  std::optional<Json> convert_triggers(const Manifest& object, Problems& notes) const;
  Result<Json> metadata_of_route(const ObjectKey& route) const;

  std::map<RouteId, Json> routes_;
  std::multimap<RouteId, Json> scaled_objects_;  // By each route that their triggers name.
};

}  // namespace spate
