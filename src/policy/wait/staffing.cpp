#include "policy/wait/staffing.h"

#include <algorithm>
#include <cmath>

namespace spate {
namespace {

// A replica that should be ready by now is expected after this share of the start time, however late it already is.
constexpr double kLateShare = 0.25;
// Some counts are estimates, and a remainder this small is no item.
constexpr double kNoItem = 0.2;
// The assumed variance of item times, relative to the square of their mean.
constexpr double kItemVariance = 0.1;

}  // namespace

double Staffing::starts_within(double time, int replicas) const {
  const double slots = std::min(replicas, ready) * items_at_once;
  const double busy_slots = std::min(slots, in_flight);
  // A busy slot starts one item in each item time on average. With long items it may well start none, so one standard
  // deviation is taken off.
  const double rounds = time / item_time;
  const double chance = std::min(rounds, 0.5);
  const double deviation = std::sqrt(busy_slots * (chance * (1 - chance) + kItemVariance * rounds));
  double starts = std::max(busy_slots * rounds - deviation, 0.0);

  // A free slot takes an item at once, and is then half an item ahead of a busy one on average.
  const auto by_slot_free_in = [&](double delay) {
    return time < delay ? 0 : std::max((time - delay) / item_time + 0.5, 1.0);
  };
  starts += (slots - busy_slots) * by_slot_free_in(0);
  double unready = std::max(replicas - ready, 0);
  for (const auto& cohort : starting) {
    const double count = std::min(cohort.count, unready);
    const double ready_in = start_time - to_seconds(now - cohort.since);
    starts += count * items_at_once * by_slot_free_in(ready_in >= 0 ? ready_in : kLateShare * start_time);
    unready -= count;
  }
  return starts + unready * items_at_once * by_slot_free_in(start_time);
}

bool Staffing::reaches(const Goal& goal, int replicas) const {
  double items = -kNoItem;
  for (const auto& cohort : waiting) {
    items += cohort.count;
    const double due_in = std::max(goal.wait - to_seconds(now - cohort.since), goal.soonest);
    if (starts_within(due_in, replicas) < items) return false;
  }
  items += std::floor(goal.arrival_rate * goal.horizon);
  return starts_within(std::max(goal.horizon + goal.horizon_wait, goal.soonest), replicas) >= items;
}

int Staffing::fewest_replicas(const Goal& goal, int most) const {
  int fewest = 0;
  while (fewest < most) {
    const int middle = fewest + (most - fewest) / 2;
    if (reaches(goal, middle)) {
      most = middle;
    } else {
      fewest = middle + 1;
    }
  }
  return fewest;
}

std::optional<double> Staffing::longest_wait(int replicas) const {
  constexpr double kMonth = 30 * 24 * 3600;
  constexpr double kPrecision = 0.05;
  double longest = 0;
  double items = -kNoItem;
  double starts_in = 0;
  for (const auto& cohort : waiting) {
    items += cohort.count;
    while (starts_within(starts_in, replicas) < items) {
      if (starts_in > kMonth) return std::nullopt;
      starts_in += kPrecision * std::max(starts_in, 1.0);
    }
    longest = std::max(longest, to_seconds(now - cohort.since) + starts_in);
  }
  return longest;
}

}  // namespace spate
