#pragma once

#include "sources/azure/cloud.h"
#include "sources/http/token.h"

namespace spate::azure {

inline constexpr std::string_view kWorkloadProvider = "azure-workload";

struct TokenUse {
  std::string scope;
  ServiceHosts hosts;  // Left empty, only those that the administrator allows.
  std::string prefix = "Bearer ";
};

// Trades spate's federated token for Microsoft Entra's access tokens, and shares them. Get it with
// `services.get<WorkloadIdentity>()`.
class WorkloadIdentity {
 public:
  explicit WorkloadIdentity(Services& services) : services_(services), requests_(services.get<HttpRequests>()) {}

  std::shared_ptr<RequestSigner> signer(const PodIdentity& identity, TokenUse use);
  // For another protocol than HTTP. The caller asks IdentityHosts where it may go.
  std::shared_ptr<CachedToken> token(const PodIdentity& identity, const std::string& scope);

 private:
  Task<Result<AccessToken>> fetch(PodIdentity identity, std::string scope);

  Services& services_;
  HttpRequests& requests_;
  SharedByKey<CachedToken> tokens_;
};

// The login server in spate's AZURE_AUTHORITY_HOST, or else the cloud's, or else the public cloud's.
Result<Url> configured_authority(const Cloud* cloud = nullptr);
// The scope of all that was granted on a resource.
std::string scope_of(std::string_view resource);

// For a trigger that takes a `connection` or pod identity: whether it is the latter. Reports having neither.
bool uses_workload_identity(Params& params);

}  // namespace spate::azure
