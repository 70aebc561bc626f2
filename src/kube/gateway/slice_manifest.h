#pragma once

#include "kube/gateway/links.h"
#include "kube/gateway/service_watch.h"

namespace spate {

// The annotation that says which controller made a slice, so that another one leaves it alone.
inline constexpr std::string_view kSliceControllerAnnotation = "spate.sh/controller";

// What the slices of one Service are made from.
struct SlicePlan {
  ObjectName service;
  std::vector<std::string> families;
  std::vector<ServicePort> ports;  // Their `number` is the port on the gateways.
  std::vector<GatewayEndpoint> gateways;
  Json owner;  // An entry for `ownerReferences`.
  std::string controller;
};

// Returns one EndpointSlice for each of the Service's IP families, by name. Fails if no gateway has such an address.
Result<std::map<std::string, Json>> slice_manifests(const SlicePlan& plan);

// The fields of a stored slice that `slice_manifests` sets, so that the two can be compared.
Json managed_fields_of(JsonView slice);

}  // namespace spate
