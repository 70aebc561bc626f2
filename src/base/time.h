#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace spate {

using namespace std::chrono_literals;

// The time types that spate uses, and their text forms. `Time` is monotonic and is for deadlines and intervals.
// `WallTime` is calendar time and can jump.
using Duration = std::chrono::nanoseconds;
using Time = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

inline constexpr Time kNever = Time::max();
// Earlier than any real time. Unlike `Time::min()`, it does not overflow in arithmetic.
inline constexpr Time kLongAgo = Time(-std::chrono::years(100));

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Converts seconds since 1970. A time outside the years 1970 to 2200 becomes the nearer of the two.
WallTime from_unix_seconds(double seconds);

// Formats a duration for people, as in "250 ms", "4.5 s" or "5 min".
std::string describe(Duration duration);

// Parses a duration as KEDA's parameters write it: in Go's form ("1h30m", "250ms"), or as a number of milliseconds.
std::optional<Duration> parse_duration(std::string_view text);

// Formats a time in UTC, with `decimals` digits of fractional seconds.
std::string format_rfc3339(WallTime time, int decimals = 0);
// Accepts only the years 1970 to 2099.
std::optional<WallTime> parse_rfc3339(std::string_view text);

// Formats a time in UTC, using a strftime pattern.
std::string format_utc(WallTime time, const std::string& pattern);

}  // namespace spate
