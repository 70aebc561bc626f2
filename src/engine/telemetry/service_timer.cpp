#include "engine/telemetry/service_timer.h"

#include <algorithm>
#include <cmath>

namespace spate {
namespace {

constexpr double kFewestItems = 10;
// The mean is of about this much time with a backlog.
constexpr double kMemory = 6 * 3600;
// A window has at least this many items, and this many for each replica, so that chance has little effect on it.
constexpr double kWindowItems = 50;
constexpr double kWindowItemsPerReplica = 8;
// A slower window may only have had more arrivals, so it counts for much less than a faster one.
constexpr double kWeightOfFaster = 0.5;
constexpr double kMostRise = 1.01;

}  // namespace

void ServiceTimer::add(const Interval& interval) {
  const auto [taken, seen, ready_seconds, ready, warm] = interval;
  if (first_takes_ > 0 || !warm) {
    first_takes_ = std::max(std::min<double>(first_takes_, ready) - taken, 0.0);
    return;
  }
  const double kept = std::exp(-ready_seconds / std::max(ready, 1) / kMemory);
  taken_ = taken_ * kept + taken;
  seconds_ = seconds_ * kept + ready_seconds;

  window_seen_ += seen;
  window_seconds_ += ready_seconds;
  if (window_seen_ < std::max(kWindowItems, kWindowItemsPerReplica * ready)) return;
  const double measured = window_seconds_ / window_seen_;
  if (fastest_ == 0) fastest_ = measured;
  fastest_ = std::min(std::lerp(fastest_, measured, kWeightOfFaster), fastest_ * kMostRise);
  window_seen_ = window_seconds_ = 0;
}

std::optional<double> ServiceTimer::mean() const {
  return taken_ >= kFewestItems ? std::optional(seconds_ / taken_) : std::nullopt;
}

}  // namespace spate
