#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace spate::simulate {

// Items that arrive at random moments within `span` of `at`. A fraction is carried over to the next batch.
struct Batch {
  Duration at{};
  double items = 0;
  Duration span{};

  bool operator==(const Batch&) const = default;
};

// What arrives, and when.
struct Load {
  static constexpr double kMostItems = 10'000'000;
  static constexpr Duration kLongest = std::chrono::days(366);
  // For a load without dates: a Monday, at midnight UTC.
  static constexpr WallTime kUsualStart = std::chrono::sys_days(std::chrono::January / 4 / 2027);

  std::vector<Batch> batches;  // In order of time.
  Duration item_time = 2s;
  WallTime start = kUsualStart;

  double items() const;
  Duration length() const;
  // In order. The same seed gives the same moments.
  std::vector<Duration> arrivals(unsigned seed) const;
};

std::vector<std::string> pattern_names();
std::optional<Load> find_pattern(std::string_view name);

struct TraceOptions {
  std::string column;    // That holds the items, where several might.
  bool at_once = false;  // A row's items arrive at its time, not between then and the next row's.
};

// CSV as a spreadsheet saves it. The error begins with the line, as in "12: …".
Result<Load> parse_trace(std::string_view text, const TraceOptions& options = {});

inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace spate::simulate
