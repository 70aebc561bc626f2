#include "net/address/ip_range.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdint>

#include "support/random_text.h"

namespace spate {
namespace {

using namespace std::string_literals;

TEST(IpRange, ContainsTheAddressesOfItsPrefixAndFamily) {
  const struct {
    const char* range;
    const char* ip;
    bool contains;
  } rows[] = {
      {"10.0.0.7", "10.0.0.7", true},      {"10.0.0.7", "10.0.0.6", false}, {"10.1.2.3/8", "10.255.0.1", true},
      {"0.0.0.0/0", "203.0.113.9", true},  {"0.0.0.0/0", "::1", false},     {"::/0", "10.0.0.1", false},
      {"fd00::/9", "fd7f::1", true},       {"fd00::/9", "fd80::1", false},  {"::1", "0:0:0:0:0:0:0:1", true},
      {"0.0.0.0/0", "example.com", false},
  };
  for (const auto& row : rows)
    EXPECT_EQ(IpRange::parse(row.range).value().contains(row.ip), row.contains) << row.range << " " << row.ip;
}

TEST(IpRange, RefusesWhatIsNoRange) {
  for (const std::string& text : {""s, "/8"s, "10.0.0.0/"s, "10.0.0.0/33"s, "10.0.0.0/-1"s, "::/129"s, "10.0.0/8"s,
                                  "10.0.0.0/8/8"s, "example.com"s, "10.0.0.1\0x"s})
    EXPECT_FALSE(IpRange::parse(text)) << text;
}

TEST(IpRange, AFlippedBitMattersOnlyInThePrefix) {
  const auto text_of = [](uint32_t ip) {
    return fmt::format("{}.{}.{}.{}", ip >> 24, ip >> 16 & 255, ip >> 8 & 255, ip & 255);
  };
  RandomText random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto network = static_cast<uint32_t>(random.below(size_t{1} << 32));
    const size_t prefix = random.below(33);
    const size_t bit = random.below(32);
    const std::string range = fmt::format("{}/{}", text_of(network), prefix);
    EXPECT_EQ(IpRange::parse(range).value().contains(text_of(network ^ 0x8000'0000U >> bit)), bit >= prefix) << range;
  }
}

}  // namespace
}  // namespace spate
