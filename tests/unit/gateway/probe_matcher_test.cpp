#include "gateway/proxy/probe_matcher.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "support/random_text.h"

namespace spate::gateway {
namespace {

using enum ProbeMatcher::Finding;

const std::vector<std::string> kPaths{"/healthz", "/"};
const std::string kProbe = "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n";

TEST(ProbeMatcher, TellsProbesFromTraffic) {
  const struct {
    std::string bytes;
    ProbeMatcher::Finding finding;
    ProbeMatcher::Finding for_a_probe_after_it;
  } rows[] = {
      {kProbe, probe, probe},
      {"HEAD /?x=/y HTTP/1.0\r\n\r\n", probe, probe},
      {"GET /healthz HTTP/1.1\r\nContent-Length: 0\r\n\r\n", probe, probe},
      {"GET /heal", none, traffic},
      {"GET /healthzz", traffic, traffic},
      {"GET /healthz/deep HTTP/1.1\r\n\r\n", traffic, probe},
      {"POST /healthz HTTP/1.1\r\n\r\n", traffic, probe},
      {"GET /cart HTTP/1.1\r\n\r\n" + kProbe, traffic, probe},
      {"GET /healthz HTTP/1.1\r\nContent-Length: 999\r\n\r\n", traffic, traffic},
      {"GET /healthz HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", traffic, traffic},
      {"CONNECT a:1 HTTP/1.1\r\n\r\n", traffic, traffic},
      {"GET /healthz HTTP/1.0\n\n", traffic, traffic},
      {"GET /healthz HTTP/1.1\r\nCookie: " + std::string(20'000, 'x'), traffic, traffic},
      {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", traffic, traffic},
      {"\x16\x03\x01", traffic, traffic},
  };
  for (const auto& row : rows) {
    ProbeMatcher matcher;
    EXPECT_EQ(matcher.feed(row.bytes, kPaths), row.finding) << row.bytes.substr(0, 80);
    EXPECT_EQ(matcher.feed(kProbe, kPaths), row.for_a_probe_after_it) << row.bytes.substr(0, 80);
  }
}

TEST(ProbeMatcher, JudgesEachRequestHoweverItIsCutUp) {
  const std::vector<std::pair<std::string, ProbeMatcher::Finding>> requests{
      {kProbe, probe},
      {"HEAD /?a HTTP/1.1\r\n\r\n", probe},
      {"GET /health HTTP/1.1\r\n\r\n", traffic},
      {fmt::format("PUT / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", kProbe.size(), kProbe), traffic},
      {fmt::format("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n", kProbe.size(),
                   kProbe),
       traffic},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\nSum: 1\r\n\r\n", traffic},
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomText random(seed);
    ProbeMatcher matcher;
    for (int count = 0; count < 10; ++count) {
      const auto& [request, expected] = requests[random.below(requests.size())];
      ProbeMatcher::Finding found = none;
      for (size_t at = 0, size = 0; at < request.size(); at += size) {
        size = 1 + random.below(seed % 40 + 1);
        found = std::max(found, matcher.feed(request.substr(at, size), kPaths));
      }
      ASSERT_EQ(found, expected) << "seed " << seed << ": " << request;
    }
  }
}

}  // namespace
}  // namespace spate::gateway
