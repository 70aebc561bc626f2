#pragma once

#include <optional>
#include <string_view>

// Reads what the heading of a trace's column says about its cells.
namespace spate::simulate {

struct TimeUnit {
  std::string_view name;      // As `--time-format` takes it.
  std::string_view plural;    // As the output shows it.
  std::string_view headings;  // The words for it in a heading.
  double seconds;
};

inline constexpr TimeUnit kTimeUnits[] = {
    {"ns", "nanoseconds", "ns nanos nanosecond nanoseconds", 1e-9},
    {"us", "microseconds", "us µs μs usec micros microsecond microseconds", 1e-6},
    {"ms", "milliseconds", "ms msec millis millisecond milliseconds", 1e-3},
    {"s", "seconds", "s sec secs second seconds", 1},
    {"min", "minutes", "min mins minute minutes", 60},
    {"h", "hours", "h hr hrs hour hours", 3600},
    {"day", "days", "day days", 86'400},
    {"week", "weeks", "wk week weeks", 604'800},
};

// What a heading says about a column of times that are written as numbers.
struct TimeHeading {
  bool names_time = false;       // It sets the column apart from others, as "timestamp" or "minute" does.
  bool names_date = false;       // It is "date" or "day", so that 20270104 is a date.
  bool plain = false;            // It is absent or says no more than "time", which means seconds or Unix time.
  std::optional<TimeUnit> unit;  // Set if it names one unit.
};

TimeHeading read_time_heading(std::string_view heading);

// What a heading says about a column of numbers that may be the items.
struct ItemsHeading {
  enum class Kind {
    plain,         // It says nothing that spate knows, which means counts.
    count,         // "requests"
    rate,          // "rpm", "items per 5 min"
    unclear_rate,  // "throughput", "items per pod"
    total,         // "orders_total", which may be a running total
    queue_length,  // "backlog"
    measure,       // "duration", "status"
  };

  Kind kind = Kind::plain;
  double period = 0;  // The seconds that a rate is per.
};

ItemsHeading read_items_heading(std::string_view heading);

}  // namespace spate::simulate
