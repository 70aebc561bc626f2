#include "kube/gateway/service_watch.h"

#include <algorithm>

#include "kube/cache/endpoint_slices.h"
#include "validate/gateway_rules.h"

namespace spate {
namespace {

bool has_ready_endpoint(JsonView slice) {
  return std::ranges::any_of(slice["endpoints"].items(),
                             [](JsonView endpoint) { return endpoint["conditions"]["ready"].boolean() != false; });
}

}  // namespace

ServiceSpec parse_service(JsonView manifest) {
  const JsonView spec = manifest["spec"];
  ServiceSpec service{.selector = selector_text(spec["selector"])};
  if (const auto problem = why_unroutable(manifest))
    service.unsuitable = fmt::format("{} (fix: {})", problem->cause, problem->fix);
  for (const JsonView family : spec["ipFamilies"].items()) service.families.push_back(family.string());
  for (const JsonView port : spec["ports"].items()) {
    if (port["protocol"].text("TCP") != "TCP") continue;
    const int64_t number = port["port"].integer().value_or(0);
    service.ports.push_back(
        {.name = port["name"].string(),
         .number = static_cast<uint16_t>(number),
         .target = port["targetPort"].string(std::to_string(port["targetPort"].integer().value_or(number))),
         .app_protocol = port["appProtocol"].string()});
  }
  return service;
}

ServiceWatch::ServiceWatch(Api& api, const std::string& ns)
    : services_informer_(api, {.resource = {"v1", "services"}, .namespaces = {ns}, .optional = true},
                         {.put = [this](JsonView manifest) { put_service(manifest); },
                          .gone =
                              [this](const ObjectName& name, JsonView) {
                                services_.erase(name.second);
                                followers_.notify(name.second);
                              },
                          .listed = [this] { followers_.notify_all(); }}),
      slices_informer_(api, slices_of_services(ns),
                       {.put = [this](JsonView slice) { put_slice(slice); },
                        .gone = [this](const ObjectName& name, JsonView) { forget_slice(name.second); },
                        .listed = [this] { followers_.notify_all(); }}) {}

std::optional<Error> ServiceWatch::error() const {
  return services_informer_.error() ? services_informer_.error() : slices_informer_.error();
}

const ServiceSpec* ServiceWatch::find(const std::string& name) const {
  const auto found = services_.find(name);
  return found == services_.end() ? nullptr : &found->second;
}

bool ServiceWatch::has_own_endpoints(const std::string& name) const {
  const ServiceSpec* service = find(name);
  const auto is_served = [&](const std::string& family) { return served_.contains({name, family}); };
  return service != nullptr && std::ranges::all_of(service->families, is_served);
}

bool ServiceWatch::has_any_own_endpoint(const std::string& name) const {
  const auto first = served_.lower_bound({name, ""});
  return first != served_.end() && first->first == name;
}

void ServiceWatch::put_service(JsonView manifest) {
  const std::string name = name_of(manifest).second;
  services_[name] = parse_service(manifest);
  followers_.notify(name);
}

void ServiceWatch::put_slice(JsonView slice) {
  const std::string name = name_of(slice).second;
  forget_slice(name);
  if (!has_ready_endpoint(slice)) return;
  const ServiceAndFamily served{slice["metadata"]["labels"][kServiceNameLabel].string(), slice["addressType"].string()};
  ready_slices_.emplace(name, served);
  served_.insert(served);
  followers_.notify(served.first);
}

void ServiceWatch::forget_slice(const std::string& name) {
  const auto removed = ready_slices_.extract(name);
  if (removed.empty()) return;
  served_.erase(served_.find(removed.mapped()));
  followers_.notify(removed.mapped().first);
}

}  // namespace spate
