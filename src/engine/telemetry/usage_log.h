#pragma once

#include <cstddef>
#include <vector>

#include "base/non_copyable.h"
#include "base/time.h"
#include "engine/telemetry/object_registry.h"

namespace spate {

// What happened to one object during some time. The figures are floats, so that a period takes 32 bytes.
struct Usage {
  float items = 0;  // That arrived.
  float replica_seconds = 0;
  float watched_seconds = 0;  // The part of `replica_seconds` during which the queue was being read.
  float busy_seconds = 0;     // The part of `watched_seconds` in which a replica was seen to hold an item.
  float waited_seconds = 0;   // By all items together.
  float longest_wait = 0;

  Usage& operator+=(const Usage& other);
  // The share of a period that is cut in two. The longest wait stays, because it is not known in which part it was.
  Usage part(double share) const;
};

// One object's usage over the last day, as periods of unequal length. To save memory it joins the neighbours whose
// items came at the most similar rates, so a burst stays sharp while steady traffic takes few periods.
class UsageLog : NonCopyable {
 public:
  static constexpr Duration kKept = 24h;
  static constexpr size_t kMostPeriods = 4'096;
  static constexpr size_t kFewestPeriods = 16;
  // Once all logs together have this many periods, a log grows only to an equal share of them.
  static constexpr size_t kSharedPeriods = 32'768;

  struct Period {
    Time start;  // It ends where the next begins.
    Usage usage;
  };

  // `totals` is shared by all logs, and must outlive this one.
  UsageLog(UsageTotals& totals, Time start);
  ~UsageLog();

  // Adds the time from the end of the log until `end`.
  void append(Time end, const Usage& usage);
  // Adds items that arrived at some time between `since` and the end of the log, evenly over that time.
  void spread_items(Time since, double items);

  Time end() const { return end_; }
  // The periods from `since` on, of which the first may be cut.
  std::vector<Period> periods(Time since) const;
  Usage sum(Time since) const;

 private:
  Time end_of(size_t index) const { return index + 1 < periods_.size() ? periods_[index + 1].start : end_; }
  double seconds_of(size_t index) const { return to_seconds(end_of(index) - periods_[index].start); }
  Usage usage_since(size_t index, Time since) const;
  bool extends_last(Time end, const Usage& usage) const;
  bool is_full() const;
  double cost_of_joining(size_t first) const;
  void join_most_similar();

  UsageTotals& totals_;
  std::vector<Period> periods_;
  Time end_;
};

}  // namespace spate
