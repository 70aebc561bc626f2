#include "sources/tls_params.h"

namespace spate {

void TlsParams::declare(Params& params) {
  declare_certificates(params);
  declare_unsafe_ssl(params);
}

Param& TlsParams::declare_certificates(Params& params) {
  params.add(ca, "ca", "Certificate authority to trust besides the system's, in PEM.").from("a");
  Param& certificate = params.add(cert, "cert", "Client certificate, in PEM.").from("a");
  params.add(key, "key", "Private key of the client certificate, in PEM.").from("a");
  params.add(key_password, "keyPassword", "Password of an encrypted private key.").from("a");
  return certificate;
}

Param& TlsParams::declare_unsafe_ssl(Params& params) {
  return params.add(unsafe_ssl, "unsafeSsl", "Accept any server certificate.").or_default("false");
}

Param& TlsParams::declare_switch(Params& params, std::string_view help) {
  return params.add(switch_text, "tls", help).from("a").one_of({"enable", "disable"}).or_default("disable");
}

void TlsParams::check(Params& params) { check_pair(params, "cert", "key"); }

void TlsParams::check_pair(Params& params, const char* cert_name, const char* key_name) {
  for (const auto& [given, needed] : {std::pair(cert_name, key_name), std::pair(key_name, cert_name)}) {
    if (params.given(given) && params.missing(needed)) {
      params.error(given, fmt::format("{} is given without {}", given, needed),
                   "pass both from the TriggerAuthentication, or neither");
    }
  }
}

TlsSettings TlsParams::settings() const {
  return {.ca = ca, .certificate = cert, .key = key, .key_password = key_password, .insecure = unsafe_ssl};
}

}  // namespace spate
