#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace spate {

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);

// Both return raw bytes.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

// A key for sharing things: equal only if every part is, and it gives none of them away.
std::string fingerprint(std::initializer_list<std::string_view> parts);

}  // namespace spate
