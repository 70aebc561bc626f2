#pragma once

#include "sources/aws/sigv4.h"
#include "sources/http/token.h"

// Keys are held as one CachedToken, which shares and renews them.
namespace spate::aws {

AccessToken as_token(const Keys& keys, WallTime expires_at);
Keys as_keys(const AccessToken& token);
// Keys that were given, not issued.
Task<Result<AccessToken>> lasting_token(Keys keys);

// The reply of STS's AssumeRole or AssumeRoleWithWebIdentity.
Result<AccessToken> parse_sts_reply(std::string_view body, std::string_view action);
// The reply of a container's or an instance's credentials endpoint.
Result<AccessToken> parse_metadata_reply(std::string_view body);

std::shared_ptr<RequestSigner> sigv4_signer(Loop& loop, std::shared_ptr<CachedToken> keys, SigningScope scope);

}  // namespace spate::aws
