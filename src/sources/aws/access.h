#pragma once

#include "sources/aws/endpoints.h"
#include "sources/aws/keyring.h"

namespace spate::aws {

// What AWS triggers share: `awsRegion`, and credentials chosen in KEDA's order.
class Access {
 public:
  void declare(Params& params);
  // For a type where AWS is one way of several: whether the manifest asks for it.
  bool is_asked_for(const Params& params) const;
  // Call it when AWS is to be used. It settles whose credentials those are.
  void check(Params& params, std::string default_region = "");

  const std::string& region() const { return region_; }
  // Else the keys are the manifest's own, and go wherever it says.
  bool is_spates_own() const { return is_spates_own_; }
  const Role& role() const { return role_; }

  std::shared_ptr<RequestSigner> signer(Services& services, const Service& service) const;
  // Presigns `url`, to be shown to `receivers`. Keep the function, which holds the cached keys.
  std::function<Task<Result<Url>>(Url url, std::chrono::seconds lifetime)> presigner(
      Services& services, const Service& service, const std::vector<Address>& receivers) const;

 private:
  bool names_operator() const { return !identity_owner_.empty() && identity_owner_ != "pod"; }
  void check_keys(Params& params) const;
  std::shared_ptr<CachedToken> keys(Services& services) const;

  std::string region_;
  std::string identity_owner_;
  Role role_;
  Secret key_id_;
  Secret secret_key_;
  Secret session_token_;
  bool is_spates_own_ = true;
};

}  // namespace spate::aws
