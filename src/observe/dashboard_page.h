#pragma once

#include <string_view>

#include "net/http/message.h"

namespace spate {

// The response to a request for one of the dashboard's files, such as "/" or "/main.js", or else a 404.
HttpResponse dashboard_page(std::string_view path);

}  // namespace spate
