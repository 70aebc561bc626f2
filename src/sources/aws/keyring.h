#pragma once

#include "sources/aws/keys.h"

namespace spate::aws {

struct Role {
  std::string arn;
  std::string external_id;
  bool tries_web_identity = false;  // Before AssumeRole with spate's own keys.
};

// Shares keys among the triggers that use them. Get it with `services.get<Keyring>()`. It does not ask where they
// are going: triggers use aws::Access, which does.
class Keyring {
 public:
  explicit Keyring(Services& services);

  std::shared_ptr<CachedToken> given(const Keys& keys);
  // spate's own: from its environment, a web identity token, its container, or its instance. `region` picks the STS.
  std::shared_ptr<CachedToken> own(const std::string& region);
  std::shared_ptr<CachedToken> assumed(const Role& role, const std::string& region);

 private:
  using Fetch = std::function<Task<Result<AccessToken>>()>;

  std::shared_ptr<CachedToken> shared(const std::string& key, Fetch fetch);
  Task<Result<AccessToken>> fetch_own(std::string region);
  Task<Result<AccessToken>> fetch_assumed(Role role, std::string region, std::shared_ptr<CachedToken> own_keys);
  Task<Result<AccessToken>> from_web_identity(std::string role_arn, std::string session_name, std::string region);
  Task<Result<AccessToken>> from_container();
  Task<Result<AccessToken>> from_instance();
  Task<Result<AccessToken>> ask_sts(std::string action, Url form, std::string region, HttpCall call);

  Services& services_;
  HttpRequests& requests_;
  SharedByKey<CachedToken> tokens_;
};

}  // namespace spate::aws
