#include "sources/azure/signatures.h"

#include <map>

#include "base/encoding.h"
#include "base/text.h"

namespace spate::azure {
namespace {

// Needs nothing but the request and the time.
class InstantSigner final : public RequestSigner {
 public:
  InstantSigner(std::string identity, std::function<void(HttpRequest&)> sign)
      : identity_(std::move(identity)), sign_(std::move(sign)) {}

  std::string identity() const override { return identity_; }
  Task<Result<>> sign(HttpRequest& request) override {
    sign_(request);
    co_return {};
  }

 private:
  std::string identity_;
  std::function<void(HttpRequest&)> sign_;
};

std::string shared_key_text(const HttpRequest& request, const std::string& account) {
  // The method's line, then one for each of eleven standard headers, none of which is sent.
  constexpr size_t kLines = 12;
  std::string text = request.method + std::string(kLines, '\n');
  for (const auto& [name, value] : std::map(request.headers.begin(), request.headers.end())) {
    if (name.starts_with("x-ms-")) text += fmt::format("{}:{}\n", name, value);
  }
  text += fmt::format("/{}{}", account, request.url.path.empty() ? "/" : request.url.path);

  std::map<std::string, std::string> query;
  for (const auto& pair : split(request.url.query, '&')) {
    const size_t equals = pair.find('=');
    query[to_lower(percent_decode(pair.substr(0, equals)))] =
        equals == std::string::npos ? "" : percent_decode(pair.substr(equals + 1));
  }
  for (const auto& [name, value] : query) text += fmt::format("\n{}:{}", name, value);
  return text;
}

std::string shared_access_signature(const Url& url, const ServiceBusNamespace& service_bus, WallTime now) {
  const std::string resource = to_lower(percent_encode(fmt::format("https://{}{}", url.authority(), url.target())));
  const auto expiry = std::chrono::floor<std::chrono::seconds>(now + 2h).time_since_epoch().count();
  const std::string digest = hmac_sha256(service_bus.key.reveal(), fmt::format("{}\n{}", resource, expiry));
  return fmt::format("SharedAccessSignature sr={}&sig={}&se={}&skn={}", resource, percent_encode(to_base64(digest)),
                     expiry, percent_encode(service_bus.key_name));
}

}  // namespace

std::shared_ptr<RequestSigner> shared_key_signer(Loop& loop, const StorageAccount& account) {
  return std::make_shared<InstantSigner>(
      fingerprint({"SharedKey", account.name, account.key.reveal()}), [&loop, account](HttpRequest& request) {
        request.headers.set("x-ms-date", format_utc(loop.wall(), "%a, %d %b %Y %H:%M:%S GMT"));
        const std::string digest = hmac_sha256(account.key.reveal(), shared_key_text(request, account.name));
        request.headers.set("authorization", fmt::format("SharedKey {}:{}", account.name, to_base64(digest)));
      });
}

std::shared_ptr<RequestSigner> sas_signer(Loop& loop, const ServiceBusNamespace& service_bus) {
  return std::make_shared<InstantSigner>(
      fingerprint({"SAS", service_bus.key_name, service_bus.key.reveal(), service_bus.signature.reveal()}),
      [&loop, service_bus](HttpRequest& request) {
        request.headers.set("authorization", service_bus.signature.empty()
                                                 ? shared_access_signature(request.url, service_bus, loop.wall())
                                                 : service_bus.signature.reveal());
      });
}

}  // namespace spate::azure
