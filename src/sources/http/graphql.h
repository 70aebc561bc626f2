#pragma once

#include "sources/http/json.h"

namespace spate {

void post_graphql(HttpCall& call, std::string_view query, Json variables = Json::object());
// The reply's `data`. GraphQL reports errors with status 200, and may give part of the data beside them.
Result<Json> graphql_data(const HttpResponse& reply);

}  // namespace spate
