#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace spate {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

inline constexpr Time kNever = Time::max();
// Before any real moment, yet safe to add a duration to or subtract from.
inline constexpr Time kLongAgo = Time(-std::chrono::years(100));

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// "250 ms", "4.5 s", "5 min".
std::string describe(Duration duration);

// Go's form ("1h30m", "250ms") or bare milliseconds, as in KEDA's parameters.
std::optional<Duration> parse_duration(std::string_view text);

// UTC, with `decimals` digits after the second.
std::string format_rfc3339(WallTime time, int decimals = 0);
std::optional<WallTime> parse_rfc3339(std::string_view text);

// UTC, in a strftime pattern.
std::string format_utc(WallTime time, const std::string& pattern);

}  // namespace spate
