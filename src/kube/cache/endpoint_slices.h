#pragma once

#include "engine/ports/endpoints.h"
#include "kube/cache/informer.h"

namespace spate {

inline constexpr std::string_view kServiceNameLabel = "kubernetes.io/service-name";
// This label, with this value, marks the slices that point a Service at spate's gateway.
inline constexpr std::string_view kSliceManagerLabel = "endpointslice.kubernetes.io/managed-by";
inline constexpr std::string_view kSliceManager = "spate.sh";

Resource slice_resource();
// Selects the slices of a namespace's Services, except those that point at the gateway.
Informer::Query slices_of_services(const std::string& ns);

// Finds the ready endpoints of a Service. It starts watching a namespace's EndpointSlices on the first request for that
// namespace, and stops when there has been no request for a long time.
class EndpointSlices final : public ServiceEndpoints {
 public:
  explicit EndpointSlices(Api& api);

  Task<Result<std::vector<Endpoint>>> ready(std::string ns, std::string service) override;

 private:
  struct Watch;

  void drop_unused();

  Api& api_;
  std::map<std::string, std::shared_ptr<Watch>> watches_;
  Alarm sweeper_;
};

}  // namespace spate
