#include "sources/http/throttling.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace spate {
namespace {

constexpr Duration kUsualRest = 1min;
constexpr Duration kAwsRest = 30s;

// GitHub names the moment of the reset, and Datadog the seconds until it.
std::optional<Duration> time_to_reset(const Headers& headers, WallTime now) {
  constexpr int64_t kEarliestMoment = 1'000'000'000;
  constexpr int64_t kLongestSeconds = 3600;
  for (const std::string prefix : {"x-ratelimit-", "ratelimit-"}) {
    const auto reset = parse_integer(headers[prefix + "reset"]);
    if (!reset || parse_integer(headers[prefix + "remaining"]) != 0) continue;
    const int64_t seconds = *reset - (*reset >= kEarliestMoment ? std::chrono::system_clock::to_time_t(now) : 0);
    return std::chrono::seconds(std::clamp<int64_t>(seconds, 1, kLongestSeconds));
  }
  return std::nullopt;
}

bool is_aws_throttling(const HttpResponse& reply) {
  const auto names = [&](std::string_view code) { return reply.body.contains(code); };
  return reply.status == 400 &&
         std::ranges::any_of(std::array{"<Code>Throttling", "ThrottlingException", "RequestLimitExceeded",
                                        "LimitExceededException", "ProvisionedThroughputExceeded"},
                             names);
}

}  // namespace

std::optional<Duration> rest_asked_by(const HttpResponse& reply, bool rationed, WallTime now) {
  const auto asked = retry_after(reply.headers, now);
  // Azure DevOps warns in this way before it refuses.
  if (reply.ok()) return rationed ? asked : std::nullopt;
  if (reply.status == 503) return asked;
  if (is_aws_throttling(reply)) return kAwsRest;
  if (reply.status != 429 && reply.status != 403) return std::nullopt;
  if (asked) return asked;
  if (const auto reset = time_to_reset(reply.headers, now)) return reset;
  if (rationed && (reply.status == 429 || reply.body.contains("rate limit"))) return kUsualRest;
  return std::nullopt;
}

}  // namespace spate
