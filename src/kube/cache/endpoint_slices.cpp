// Finds the ready endpoints of Services, by watching EndpointSlices.
#include "kube/cache/endpoint_slices.h"

#include <set>

namespace spate {
namespace {

constexpr Duration kListTimeout = 30s;
constexpr Duration kIdleTimeout = 15min;

struct Slice {
  std::string service;
  // Keyed by pod UID, because a dual-stack pod appears in two slices. An endpoint without a pod is keyed by address.
  std::map<std::string, Endpoint> ready;
};

Slice parse_slice(JsonView json) {
  std::vector<uint16_t> ports;
  for (const JsonView port : json["ports"].items()) {
    if (const auto number = port["port"].integer(); number && port["protocol"].text("TCP") == "TCP") {
      ports.push_back(static_cast<uint16_t>(*number));
    }
  }
  Slice slice{.service = json["metadata"]["labels"][kServiceNameLabel].string()};
  for (const JsonView endpoint : json["endpoints"].items()) {
    const std::string ip = endpoint["addresses"].at(0).string();
    if (ip.empty() || endpoint["conditions"]["ready"].boolean() == false) continue;
    slice.ready.emplace(endpoint["targetRef"]["uid"].text(ip), Endpoint{ip, ports});
  }
  return slice;
}

}  // namespace

Resource slice_resource() { return {"discovery.k8s.io/v1", "endpointslices"}; }

Informer::Query slices_of_services(const std::string& ns) {
  return {.resource = slice_resource(),
          .namespaces = {ns},
          .label_selector = fmt::format("{},{}!={}", kServiceNameLabel, kSliceManagerLabel, kSliceManager),
          .optional = true};
}

struct EndpointSlices::Watch {
  Watch(Api& api, const std::string& ns)
      : informer(api, slices_of_services(ns),
                 {.put = [this](JsonView object) { slices[name_of(object)] = parse_slice(object); },
                  .gone = [this](const ObjectName& name, JsonView) { slices.erase(name); },
                  .listed = [this] { listed.notify_all(); }}) {}

  std::vector<Endpoint> ready(const std::string& service) const {
    std::vector<Endpoint> endpoints;
    std::set<std::string_view> seen;
    for (const auto& [name, slice] : slices) {
      if (slice.service != service) continue;
      for (const auto& [id, endpoint] : slice.ready) {
        if (seen.insert(id).second) endpoints.push_back(endpoint);
      }
    }
    return endpoints;
  }

  std::map<ObjectName, Slice> slices;
  Time used_at;
  Signal listed;
  Informer informer;
};

EndpointSlices::EndpointSlices(Api& api) : api_(api), sweeper_(api.loop(), [this] { drop_unused(); }) {}

Task<Result<std::vector<Endpoint>>> EndpointSlices::ready(std::string ns, std::string service) {
  if (!watches_.contains(ns)) watches_[ns] = std::make_shared<Watch>(api_, ns);
  const auto watch = watches_[ns];
  watch->used_at = api_.loop().now();
  if (!sweeper_.pending()) sweeper_.after(kIdleTimeout);
  if (!watch->informer.synced() && !watch->informer.error()) co_await watch->listed.wait(watch->used_at + kListTimeout);
  if (const auto error = watch->informer.error()) co_return fail("cannot watch EndpointSlices: {}", error->message);
  if (!watch->informer.synced())
    co_return fail(ErrorKind::timed_out, "the API server has not listed the EndpointSlices");
  co_return watch->ready(service);
}

void EndpointSlices::drop_unused() {
  std::erase_if(watches_, [&](const auto& entry) { return entry.second->used_at < api_.loop().now() - kIdleTimeout; });
  if (!watches_.empty()) sweeper_.after(kIdleTimeout);
}

}  // namespace spate
