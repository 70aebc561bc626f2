// Reads the network settings from environment variables, and decides which proxy, if any, a URL goes through.
#include "net/address/settings.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"
#include "net/address/ip_range.h"

namespace spate {
namespace {

std::string variable_in_either_case(const char* name) {
  const std::string value = environment_variable(name);
  return value.empty() ? environment_variable(to_lower(name).c_str()) : value;
}

Result<std::optional<Url>> proxy_variable(const char* name) {
  const std::string text = variable_in_either_case(name);
  if (text.empty()) return std::nullopt;
  auto url = parse_proxy(text);
  if (!url) return fail("{} {}", name, url.error().message);
  return std::move(*url);
}

bool in_network(const std::string& host, std::string_view cidr) {
  const auto range = IpRange::parse(cidr);
  return range && range->contains(host);
}

// Whether one entry of NO_PROXY matches the address.
bool bypasses(const Address& address, std::string entry) {
  const std::string host = to_lower(address.host);
  if (entry == "*" || entry == host) return true;
  if (entry.contains('/')) return in_network(host, entry);
  if (entry.starts_with("*.")) entry.erase(0, 1);
  const auto listed = parse_address(entry, address.port);
  if (!listed || listed->port != address.port) return false;
  return host == listed->host || host.ends_with(listed->host.starts_with('.') ? listed->host : "." + listed->host);
}

}  // namespace

Result<Url> parse_proxy(const std::string& text) {
  TRY(Url url, parse_url(text.contains("://") ? text : "http://" + text));
  constexpr uint16_t kSocksPort = 1080;
  const bool is_socks5 = url.scheme == "socks5" || url.scheme == "socks5h";
  if (!is_socks5 && url.scheme != "http" && url.scheme != "https")
    return fail("must be an http://, https:// or socks5:// proxy, not {}://", url.scheme);
  if (url.address.port == 0) url.address.port = kSocksPort;
  return url;
}

Result<NetworkSettings> NetworkSettings::from_environment() {
  NetworkSettings settings;
  if (const auto text = environment_variable("KEDA_HTTP_DEFAULT_TIMEOUT"); !text.empty()) {
    const auto timeout = parse_duration(text);
    if (!timeout || *timeout <= 0s)
      return fail("KEDA_HTTP_DEFAULT_TIMEOUT must be milliseconds above 0, got {}", quote(text));
    settings.default_timeout = *timeout;
  }
  if (const auto text = environment_variable("KEDA_HTTP_MIN_TLS_VERSION"); !text.empty()) {
    static constexpr std::array<std::string_view, 4> kNames{"TLS10", "TLS11", "TLS12", "TLS13"};
    const auto* const name = std::ranges::find(kNames, text);
    if (name == kNames.end())
      return fail("KEDA_HTTP_MIN_TLS_VERSION must be TLS10, TLS11, TLS12 or TLS13, got {}", quote(text));
    settings.min_tls_version = static_cast<TlsVersion>(name - kNames.begin());
  }
  if (const auto text = environment_variable("SPATE_REQUESTS_PER_SECOND"); !text.empty()) {
    constexpr int kHighestRate = 1'000'000;
    const int64_t rate = parse_integer(text).value_or(0);
    if (rate < 1 || rate > kHighestRate) {
      return fail("SPATE_REQUESTS_PER_SECOND must be from 1 to {}, got {}", kHighestRate, quote(text));
    }
    settings.requests_per_second = static_cast<int>(rate);
  }
  settings.keep_alive = !parse_boolean(environment_variable("KEDA_HTTP_DISABLE_KEEP_ALIVE")).value_or(false);
  settings.tls_ciphers = split(environment_variable("KEDA_HTTP_TLS_CIPHER_LIST"), ',');
  TRY(settings.http_proxy, proxy_variable("HTTP_PROXY"));
  TRY(settings.https_proxy, proxy_variable("HTTPS_PROXY"));
  settings.no_proxy = split(to_lower(variable_in_either_case("NO_PROXY")), ',');
  return settings;
}

std::optional<Url> NetworkSettings::proxy_for(const Url& url) const {
  const auto& proxy = url.scheme == "https" ? https_proxy : http_proxy;
  const std::string& host = url.address.host;
  if (!proxy || host == "localhost" || in_network(host, "127.0.0.0/8") || in_network(host, "::1/128"))
    return std::nullopt;
  if (std::ranges::any_of(no_proxy, [&](const auto& entry) { return bypasses(url.address, entry); }))
    return std::nullopt;
  return proxy;
}

}  // namespace spate
