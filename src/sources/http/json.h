#pragma once

#include "base/json.h"
#include "sources/http/requests.h"

namespace spate {

// Makes the call a POST of `body`.
void post_json(HttpCall& call, JsonView body);

Result<Json> json_of(const HttpResponse& reply);
// `fetch`, then `json_of`.
Task<Result<Json>> fetch_json(HttpRequests& requests, HttpCall call);

// The finite number, or text that holds one, at a path such as `queues.0.size`. Absent or null is an error.
Result<double> pick_number(JsonView document, std::string_view path);
// The items of the list that is the member `name`. Absent is an error, so that a stray reply is no empty queue.
Result<std::vector<JsonView>> pick_list(JsonView object, std::string_view name);

}  // namespace spate
