#pragma once

#include "sources/gcp/key.h"
#include "sources/http/token.h"

namespace spate::gcp {

// Shares Google's access tokens among those who use them. Get it with `services.get<Keyring>()`. It does not ask where
// they are going: gcp::Access does.
class Keyring {
 public:
  explicit Keyring(Services& services) : services_(services), requests_(services.get<HttpRequests>()) {}

  std::shared_ptr<CachedToken> given(const Key& key, std::string_view scope);
  // spate's own: from the file in its GOOGLE_APPLICATION_CREDENTIALS, or else from the metadata server.
  std::shared_ptr<CachedToken> own(std::string_view scope);
  Task<Result<std::string>> own_project();

 private:
  Task<Result<AccessToken>> fetch_given(Key key, std::string scope);
  Task<Result<AccessToken>> fetch_own(std::string scope);
  Task<Result<AccessToken>> from_key(Key key, std::string scope);
  Task<Result<AccessToken>> from_federation(Json file, std::string scope);
  Task<Result<AccessToken>> exchange(Url url, Url form, Secret proof);
  Task<Result<std::string>> ask_metadata(std::string path, std::string scope = "");

  Services& services_;
  HttpRequests& requests_;
  SharedByKey<CachedToken> tokens_;
  std::string own_project_;
};

}  // namespace spate::gcp
