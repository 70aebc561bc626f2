#include "sources/http/transport.h"

#include "sources/http/params.h"

namespace spate {

void HttpTransport::declare(Params& params) {
  tls.declare(params);
  declare_timeout(params, timeout);
}

HttpCall HttpTransport::call(Url url, Headers headers) const {
  return {{.url = std::move(url),
           .headers = std::move(headers),
           .route = std::make_shared<HttpRoute>(HttpRoute{.tls = tls.settings()}),
           .timeout = timeout}};
}

Headers basic_login(const std::string& user, const Secret& password) {
  return user.empty() ? Headers() : Headers{{"authorization", basic_authorization(user, password)}};
}

void check_needs(Params& params, std::string_view given, std::string_view needed) {
  if (!params.given(given) || !params.missing(needed)) return;
  params.error(needed, fmt::format("is required with {}", given), fmt::format("give it, or remove {}", given));
}

std::string shown_url(std::string_view text) {
  const auto url = parse_url(text);
  return url ? url->shown() : "";
}

}  // namespace spate
