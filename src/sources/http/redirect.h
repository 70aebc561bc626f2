#pragma once

#include "sources/http/requests.h"

namespace spate {

bool same_origin(const Url& a, const Url& b);
bool is_redirect(const HttpResponse& reply);

// The call that a redirect asks for. Nothing that may be a credential goes to another origin.
Result<HttpCall> redirected(HttpCall call, const HttpResponse& reply);

}  // namespace spate
