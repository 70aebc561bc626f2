#include "local/services/service.h"

#include "base/text.h"
#include "spec/fields/fields.h"

namespace spate {
namespace {

std::optional<uint16_t> port_number(const Fields& port, std::string_view key) {
  const int64_t number = port[key].integer().value_or(0);
  if (number >= 1 && number <= UINT16_MAX) return static_cast<uint16_t>(number);
  port.error(key, "must be a number from 1 to 65535", fmt::format("write it with no quotes, as in {}: 8080", key));
  return std::nullopt;
}

std::optional<std::string> target_of(const Fields& port, uint16_t own_number) {
  const JsonView target = port["targetPort"];
  // Kubernetes takes 0 and "" for unset, and some generators write them.
  if (target.is_null() || target.integer() == 0 || (target.is_string() && target.text().empty()))
    return std::to_string(own_number);
  if (target.is_string() && !parse_integer(target.text())) return target.string();
  const auto number = port_number(port, "targetPort");
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

}  // namespace

bool is_service(const ObjectKey& key) { return key.api_version == "v1" && key.kind == "Service"; }

LocalService parse_local_service(JsonView manifest, Problems& problems) {
  const Fields spec(manifest["spec"], "spec", problems);
  constexpr auto kFix = "name a Service that has a cluster IP";
  if (spec["type"].text() == "ExternalName")
    return {.has_no_address = Problem{spec.path("type"), "is ExternalName, so the Service is only a DNS name", kFix}};
  if (spec["clusterIP"].text(spec["clusterIPs"].at(0).text()) == "None")
    return {.has_no_address = Problem{spec.path("clusterIP"), "is None, so the Service is headless", kFix}};
  if (!spec["selector"].is_null() && !spec["selector"].is_object())
    spec.error("selector", "must be a mapping of labels", "write it as in selector: {app: shop}");
  if (!spec["selector"]["matchLabels"].is_null())
    spec.error("selector.matchLabels", "is not a field of a Service", "put the labels right under selector");
  if (!spec["ports"].is_null() && !spec["ports"].is_array())
    spec.error("ports", "must be a list", "write it as in ports: [{port: 8080}]");
  LocalService service;
  for (size_t index = 0; const JsonView& written : spec["ports"].items()) {
    const std::string field = fmt::format("{}[{}]", spec.path("ports"), index++);
    const Fields port(written, field, problems);
    if (const std::string_view protocol = port["protocol"].text("TCP"); protocol != "TCP") {
      problems.warning(port.path("protocol"), fmt::format("is {}, and spate run passes on only TCP", quote(protocol)),
                       "have clients use the worker's own port");
      continue;
    }
    const auto number = port_number(port, "port");
    const auto target = number ? target_of(port, *number) : std::nullopt;
    if (number && target) service.ports.push_back({port["name"].string(), *number, *target, field});
  }
  return service;
}

}  // namespace spate
