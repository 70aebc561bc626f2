#pragma once

#include "engine/secret_stores.h"

namespace spate::stores {

inline constexpr size_t kLargestReply = size_t{1} << 20;
// A store is asked seldom, and in the background.
inline constexpr Duration kTimeout = 10s;

struct Opened {
  std::unique_ptr<SecretReader> reader;
  bool as_spate = false;  // It logs in with spate's own identity, or one that is got with it.
};

// Each does no I/O. `refresh` is how often a stored secret is read again.
Result<Opened> open_vault(Services& services, const SecretRequest& request, Duration refresh);
Result<Opened> open_aws(Services& services, const SecretRequest& request, Duration refresh);
Result<Opened> open_azure(Services& services, const SecretRequest& request, Duration refresh);
Result<Opened> open_gcp(Services& services, const SecretRequest& request, Duration refresh);

// A secret that changes only when someone rotates it.
FetchedSecret stored(TextMap values, Duration refresh);
// The members that are text, a whole number, or true or false.
TextMap plain_members(JsonView object);
Task<Result<AccountTokens::Token>> account_token(Services& services, std::string ns, std::string name);

}  // namespace spate::stores
