#include "kube/gateway/slice_manifest.h"

#include "base/text.h"
#include "kube/cache/endpoint_slices.h"

namespace spate {
namespace {

Json ports_of(const SlicePlan& plan) {
  Json ports = Json::array();
  for (const ServicePort& port : plan.ports) {
    Json item = Json::object({{"name", port.name}, {"port", port.number}, {"protocol", "TCP"}});
    if (!port.app_protocol.empty()) item.set("appProtocol", port.app_protocol);
    ports.push(std::move(item));
  }
  return ports;
}

// An endpoint has no `targetRef`, because programs that read slices would look for that pod in the Service's namespace.
Json endpoints_of(const SlicePlan& plan, std::string_view family) {
  Json endpoints = Json::array();
  for (const GatewayEndpoint& gateway : plan.gateways) {
    for (const std::string& ip : gateway.ips) {
      if (ip.contains(':') != (family == "IPv6")) continue;
      Json endpoint =
          Json::object({{"addresses", Json::array({ip})},
                        {"conditions", Json::object({{"ready", true}, {"serving", true}, {"terminating", false}})}});
      if (!gateway.node.empty()) endpoint.set("nodeName", gateway.node);
      endpoints.push(std::move(endpoint));
    }
  }
  return endpoints;
}

struct SliceFields {
  std::string name;
  std::string service;
  std::string controller;
  Json owners;
  std::string family;
  Json ports;
  Json endpoints;
};

Json to_manifest(const SliceFields& slice) {
  const Json labels = Json::object({{kServiceNameLabel, slice.service}, {kSliceManagerLabel, kSliceManager}});
  return Json::object(
      {{"metadata", Json::object({{"name", slice.name},
                                  {"labels", labels},
                                  {"annotations", Json::object({{kSliceControllerAnnotation, slice.controller}})},
                                  {"ownerReferences", slice.owners}})},
       {"addressType", slice.family},
       {"ports", slice.ports},
       {"endpoints", slice.endpoints}});
}

}  // namespace

Result<std::map<std::string, Json>> slice_manifests(const SlicePlan& plan) {
  std::map<std::string, Json> slices;
  for (const std::string& family : plan.families) {
    const std::string name = fmt::format("{}-spate-{}", plan.service.second, to_lower(family));
    const Json endpoints = endpoints_of(plan, family);
    if (endpoints.items().empty()) return fail("the Service uses {}, but no gateway has such an address", family);
    slices[name] = to_manifest(
        {name, plan.service.second, plan.controller, Json::array({plan.owner}), family, ports_of(plan), endpoints});
  }
  return slices;
}

Json managed_fields_of(JsonView slice) {
  const JsonView metadata = slice["metadata"];
  return to_manifest({metadata["name"].string(), metadata["labels"][kServiceNameLabel].string(),
                      metadata["annotations"][kSliceControllerAnnotation].string(), metadata["ownerReferences"],
                      slice["addressType"].string(), slice["ports"], slice["endpoints"]});
}

}  // namespace spate
