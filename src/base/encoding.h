#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace spate {

// Base64, hexadecimal and SHA-256, mostly through OpenSSL.

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);

// These two return the digest as raw bytes, not as hexadecimal.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

// Returns 16 random hexadecimal digits, for a name that no other process has.
std::string random_name();

// Hashes several values into one map key, as for sharing a client among triggers with equal settings. Two keys are
// equal only if all their parts are, and a key does not reveal its parts, so they may be credentials.
std::string fingerprint(std::initializer_list<std::string_view> parts);

}  // namespace spate
