#include "sources/http/throttling.h"

#include <algorithm>
#include <array>

#include "base/json.h"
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

// A rest may hold other namespaces' triggers too, and errors quote what a manifest wrote. So this and the next look
// only where the server speaks for itself.
bool is_github_throttling(const HttpResponse& reply) {
  const std::string message = Json::parse(reply.body).value_or(Json())["message"].string();
  return message.starts_with("API rate limit") || message.starts_with("You have exceeded a secondary rate limit");
}

}  // namespace

bool is_aws_throttling(const HttpResponse& reply) {
  if (reply.status != 400) return false;
  const auto json = Json::parse(reply.body);
  const auto names = [&](std::string_view code) {
    return json ? (*json)["__type"].text().contains(code) : reply.body.contains(fmt::format("<Code>{}", code));
  };
  return std::ranges::any_of(
      std::array{"Throttling", "RequestLimitExceeded", "LimitExceededException", "ProvisionedThroughputExceeded"},
      names);
}

std::optional<Duration> rest_asked_by(const HttpResponse& reply, bool rationed, WallTime now) {
  const auto asked = retry_after(reply.headers, now);
  // Azure DevOps warns in this way before it refuses.
  if (reply.ok()) return rationed ? asked : std::nullopt;
  if (reply.status == 503) return asked;
  if (is_aws_throttling(reply)) return kAwsRest;
  if (reply.status != 429 && reply.status != 403) return std::nullopt;
  if (asked) return asked;
  if (const auto reset = time_to_reset(reply.headers, now)) return reset;
  if (rationed && (reply.status == 429 || is_github_throttling(reply))) return kUsualRest;
  return std::nullopt;
}

}  // namespace spate
