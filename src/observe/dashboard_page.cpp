#include "observe/dashboard_page.h"

#include <string>

#include "net/http/server.h"
#include "observe/dashboard.h"

namespace spate {
namespace {

// Only the page's own files may load. Trusted Types makes any attempt to parse text as markup an error.
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

HttpResponse dashboard_page(std::string_view path) {
  const std::string_view name = path.size() > 1 ? path.substr(1) : "index.html";
  const auto text = dashboard_file(name);
  if (!text) return text_response(404, "not found\n");
  return {.headers = {{"content-type", content_type_of(name)}, {"content-security-policy", kContentSecurityPolicy}},
          .body = std::string(*text)};
}

}  // namespace spate
