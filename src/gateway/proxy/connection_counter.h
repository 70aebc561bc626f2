#pragma once

#include <array>
#include <functional>

#include "base/loop.h"
#include "spec/objects/connection_rules.h"

namespace spate::gateway {

// Keeps the ConnectionCounts of one Service, and says when they have changed: at once for a first connection, and
// otherwise a few times a second. Its timer runs only until the counts have settled.
class ConnectionCounter : NonCopyable {
 public:
  ConnectionCounter(Loop& loop, std::function<void()> changed);

  // `weight` is the connection's share of the load. `is_urgent` means that no pod is there to take the connection.
  void opened(double weight, bool is_urgent);
  void closed(double weight);
  void add_held(int change);
  void refused();
  void timed_out();

  ConnectionCounts counts() const;
  int64_t held() const { return counts_.held; }

 private:
  // The load over one tick.
  struct Sample {
    double weighted_seconds = 0;
    Duration length{};
  };
  static constexpr size_t kTicksInMean = 4;

  // Call this before each change.
  void note_change();
  void integrate(Time now);
  void tick();
  void report();

  Loop& loop_;
  std::function<void()> changed_;
  ConnectionCounts counts_;
  ConnectionCounts reported_;
  double open_weight_ = 0;
  std::array<Sample, kTicksInMean> samples_{};  // The latest first.
  Sample current_;
  Time integrated_until_;
  size_t quiet_ticks_ = 0;
  Time reported_at_ = kLongAgo;
  Alarm ticker_{loop_, [this] { tick(); }};
  Alarm early_report_{loop_, [this] { report(); }};
};

}  // namespace spate::gateway
