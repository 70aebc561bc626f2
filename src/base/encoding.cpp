#include "base/encoding.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <exception>
#include <memory>

namespace spate {
namespace {

const unsigned char* in(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* out(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
int length(std::string_view text) { return static_cast<int>(text.size()); }

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(out(text), in(bytes), length(bytes)));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  // OpenSSL would treat a dash as the end of the data, and accept the text before it.
  if (text.contains('-')) return std::nullopt;
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  EVP_DecodeInit(decoder.get());
  std::string bytes(text.size() + 3, '\0');
  int body = 0;
  int tail = 0;
  if (EVP_DecodeUpdate(decoder.get(), out(bytes), &body, in(text), length(text)) < 0 ||
      EVP_DecodeFinal(decoder.get(), out(bytes) + body, &tail) < 0) {
    return std::nullopt;
  }
  bytes.resize(body + tail);
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(in(bytes), bytes.size(), out(digest));
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.empty() ? "" : key.begin(), length(key), in(bytes), bytes.size(), out(digest), nullptr);
  return digest;
}

std::string random_name() {
  std::string bytes(8, '\0');
  if (RAND_bytes(out(bytes), length(bytes)) != 1) std::terminate();
  return to_hex(bytes);
}

std::string fingerprint(std::initializer_list<std::string_view> parts) {
  std::string framed;
  for (const auto part : parts) framed.append(std::to_string(part.size())).append(":").append(part);
  return sha256(framed);
}

}  // namespace spate
