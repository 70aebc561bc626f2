#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/seconds.h"

namespace spate::simulate {

// Items that arrive at random times between `at` and `at + span`. A fraction of an item is carried over to the next
// batch.
struct Batch {
  Duration at{};
  double items = 0;
  Duration span{};

  bool operator==(const Batch&) const = default;
};

// One item of work in a run.
struct Item {
  Duration arrives{};
  Duration takes{};

  bool operator==(const Item&) const = default;
};

// The traffic that `spate simulate` plays: how many items arrive in the queue, when, and how long they take. It comes
// from a built-in pattern or from a CSV trace.
struct Load {
  static constexpr double kMostItems = 10'000'000;
  static constexpr Duration kLongest = std::chrono::days(366);
  // The start of a load that has no dates: a Monday, at midnight UTC.
  static constexpr WallTime kDefaultStart = std::chrono::sys_days(std::chrono::January / 4 / 2027);

  // The items that arrive from `at` on take `factor` times as long.
  struct Slowdown {
    Duration at{};
    double factor = 1;
  };

  std::vector<Batch> batches;  // In order of time.
  Duration item_time = 2s;     // The mean.
  double item_spread = 0;      // The standard deviation of the items' times, which are lognormal, over their mean.
  std::optional<Slowdown> slowdown;
  WallTime start = kDefaultStart;
  // What a trace from `spate record` says of the workers, and of how far its own figures can be trusted.
  struct Recorded {
    std::optional<Duration> item_time;
    std::optional<Duration> start_time;
    std::optional<int> concurrency;
    std::vector<std::string> notes;
  };
  Recorded recorded;
  std::vector<std::string> reading;  // Sentences that say how a trace was read.

  double items() const;
  Duration length() const;
  // The arrival time of each item, in order. The same seed gives the same times.
  std::vector<Duration> arrivals(unsigned seed) const;
  // Those arrivals, each with the time that its item takes.
  std::vector<Item> draw(unsigned seed) const;
};

std::vector<std::string> pattern_names();
std::optional<Load> find_pattern(std::string_view name);

// What the user says about a trace, where the file leaves it open. An empty field says nothing.
struct TraceOptions {
  std::string column;  // The column of items, by its heading or its number from 1.
  std::string values;  // One of value_kinds().
  std::string time_column;
  std::string time_format;  // One of time_formats().
  std::string decimal;      // "point" or "comma".
  bool at_once = false;     // A row's items arrive at its time, not between then and the next row's.
};

std::vector<std::string> value_kinds();
std::vector<std::string> time_formats();

// Parses CSV as a spreadsheet saves it. An error begins with its line number, as in "12: …".
Result<Load> parse_trace(std::string_view text, const TraceOptions& options = {});

}  // namespace spate::simulate
