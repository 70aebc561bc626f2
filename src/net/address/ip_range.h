#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spate {

// A range of IPv4 or IPv6 addresses.
class IpRange {
 public:
  // Accepts CIDR notation such as "10.0.0.0/8", or a single address.
  static std::optional<IpRange> parse(std::string_view text);

  // False if `ip` is of the other family, or is not an address.
  bool contains(const std::string& ip) const;

 private:
  std::string network_;  // 4 or 16 bytes.
  size_t bits_ = 0;
};

}  // namespace spate
