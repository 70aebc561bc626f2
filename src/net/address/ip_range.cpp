#include "net/address/ip_range.h"

#include "base/text.h"
#include "net/address/url.h"

namespace spate {

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const size_t slash = text.find('/');
  IpRange range;
  range.network_ = text.contains('\0') ? "" : ip_bytes(std::string(text.substr(0, slash)));
  const int64_t all_bits = std::ssize(range.network_) * 8;
  const auto bits = slash == std::string_view::npos ? all_bits : parse_integer(text.substr(slash + 1));
  if (range.network_.empty() || !bits || *bits < 0 || *bits > all_bits) return std::nullopt;
  range.bits_ = static_cast<size_t>(*bits);
  return range;
}

bool IpRange::contains(const std::string& ip) const {
  const std::string bytes = ip_bytes(ip);
  if (bytes.size() != network_.size()) return false;
  for (size_t bit = 0; bit < bits_; ++bit) {
    if (((bytes[bit / 8] ^ network_[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace spate
