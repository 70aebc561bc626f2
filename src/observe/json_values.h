#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/json.h"
#include "base/loop.h"

// How the live API writes numbers, times and values that are not known.
namespace spate {

// Writes a whole number as an integer. As a double, 31 would be written as 3.1E1.
inline Json plain_number(double value) {
  const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
  return whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

// With three decimals.
inline Json rounded(double value) { return plain_number(std::round(value * 1000) / 1000); }
inline Json rounded_or_null(std::optional<double> value) { return value ? rounded(*value) : Json(); }
inline Json seconds_or_null(std::optional<Duration> duration) {
  return duration ? rounded(to_seconds(*duration)) : Json();
}
inline Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

inline WallTime wall_of(Time time, const Loop& loop) { return loop.wall() - (loop.now() - time); }

inline Json time_or_null(Time time, const Loop& loop) {
  return time == kLongAgo || time == kNever ? Json() : Json(format_rfc3339(wall_of(time, loop), 3));
}

}  // namespace spate
