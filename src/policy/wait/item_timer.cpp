#include "policy/wait/item_timer.h"

#include <algorithm>
#include <cmath>

namespace spate {
namespace {

constexpr double kFewItems = 4;
constexpr double kEnoughItems = 10;
constexpr double kItemsRemembered = 20;
constexpr double kShortestItem = 1e-3;
// A slower drain may only mean more arrivals, so it lengthens the estimate by at most this factor.
constexpr double kMostDrainRise = 1.5;

}  // namespace

void ItemTimer::add(double items, double seconds, double in_flight) {
  // An item that takes longer than the mean counts as several, so that a slowdown is followed before many have
  // finished.
  const double usual = std::max(mean().value_or(seconds), kShortestItem);
  const double weight = items > 0 ? std::max(items, seconds / usual) : 0;
  const double kept = std::exp(-weight / std::max(kItemsRemembered, 2 * in_flight));
  items_ = items_ * kept + items;
  seconds_ = seconds_ * kept + seconds;
  items_seen_ += items;
  known_ = known_ || items_seen_ >= std::clamp(in_flight, 1.0, kFewItems);
}

std::optional<double> ItemTimer::reliable_mean() const { return items_seen_ >= kEnoughItems ? mean() : std::nullopt; }

void DrainTimer::add(double fall, double seconds, double in_flight) {
  // A measurement begins when the queue stops growing.
  seconds_ = fall < 0 && fall_ == 0 ? 0 : seconds_ + seconds;
  fall_ += std::max(fall, 0.0);
  if (fall_ < std::max(estimate_ ? kEnoughItems : kFewItems, 2 * in_flight)) return;
  // The items that were in flight at the beginning were half done, on average.
  const double measured = seconds_ / (fall_ - in_flight / 2);
  estimate_ = std::min(measured, std::max(estimate_.value_or(measured), kShortestItem) * kMostDrainRise);
  fall_ = seconds_ = 0;
}

}  // namespace spate
