#pragma once

#include "net/http.h"

namespace spate {

// AWS throttles with a 400.
bool is_aws_throttling(const HttpResponse& reply);

// How long a reply asks its client to stay away, by Retry-After or by the headers of a spent quota. A service that
// is `rationed` gets a rest even if its refusal names no time.
std::optional<Duration> rest_asked_by(const HttpResponse& reply, bool rationed, WallTime now);

}  // namespace spate
