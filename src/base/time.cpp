#include "base/time.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/seconds.h"
#include "base/text.h"

namespace spate {
namespace {

// Longer durations are refused, so that adding a duration to a time cannot overflow.
constexpr double kLongestSeconds = 70.0 * 365 * 24 * 3600;

std::optional<double> unit_seconds(std::string_view unit) {
  static constexpr std::array<std::pair<std::string_view, double>, 7> kUnits{
      {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}}};
  for (const auto& [name, seconds] : kUnits) {
    if (name == unit) return seconds;
  }
  return std::nullopt;
}

std::optional<double> parse_seconds(std::string_view text) {
  if (const auto milliseconds = parse_integer(text)) return static_cast<double>(*milliseconds) / 1000;
  if (text.empty()) return std::nullopt;
  constexpr std::string_view kDigits = "0123456789.";
  double total = 0;
  while (!text.empty()) {
    const size_t unit_begin = std::min(text.find_first_not_of(kDigits), text.size());
    const size_t unit_end = std::min(text.find_first_of(kDigits, unit_begin), text.size());
    const auto count = parse_number(text.substr(0, unit_begin));
    const auto unit = unit_seconds(text.substr(unit_begin, unit_end - unit_begin));
    if (!count || !unit) return std::nullopt;
    total += *count * *unit;
    text.remove_prefix(unit_end);
  }
  return total;
}

}  // namespace

std::string describe(Duration duration) {
  const double seconds = to_seconds(duration);
  if (duration > 0s && duration < 1s) return fmt::format("{:.3g} ms", std::min(seconds * 1000, 999.0));
  if (duration < 2min) return fmt::format("{:.3g} s", seconds);
  if (duration < 2h) return fmt::format("{:.3g} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto seconds = parse_seconds(text);
  if (!seconds || *seconds < 0 || *seconds > kLongestSeconds) return std::nullopt;
  return from_seconds(*seconds);
}

WallTime from_unix_seconds(double seconds) {
  constexpr double kYear2200 = 7'258'118'400;
  return WallTime(from_seconds(std::clamp(seconds, 0.0, kYear2200)));
}

std::string format_utc(WallTime time, const std::string& pattern) {
  return cctz::format(pattern, time, cctz::utc_time_zone());
}

std::string format_rfc3339(WallTime time, int decimals) {
  return format_utc(time, fmt::format("%Y-%m-%dT%H:%M:%E{}SZ", decimals));
}

std::optional<WallTime> parse_rfc3339(std::string_view text) {
  // Nanoseconds since 1970 overflow in 2262, and nothing that spate reads is before 1970.
  std::chrono::sys_time<std::chrono::microseconds> time;
  const int64_t year = parse_integer(text.substr(0, 4)).value_or(0);
  if (text.size() < 5 || text[4] != '-' || year < 1970 || year >= 2100) return std::nullopt;
  if (!cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", std::string(text), cctz::utc_time_zone(), &time)) return std::nullopt;
  return time;
}

}  // namespace spate
