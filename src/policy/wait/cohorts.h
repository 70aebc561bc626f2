#pragma once

#include <span>
#include <vector>

#include "base/time.h"

namespace spate {

// Remembers since when the things in a first-in, first-out line have been there, from counts alone. A wait target keeps
// one each for the items that wait, the items that are being worked on, and the replicas that are starting.
class Cohorts {
 public:
  // Things that joined at about the same time. The count may have a fraction, because some counts are estimates.
  struct Cohort {
    Time since;
    double count = 0;
  };

  // `add` and the two `take` functions do nothing with a count of zero or less.
  void add(double count, Time since);
  // Removes the oldest, and returns the sum of their ages in seconds.
  double take_oldest(double count, Time now);
  void take_newest(double count);
  // Makes the first cohort as old as `since`, and the others older in proportion. It never makes one younger.
  void stretch_back_to(Time since, Time now);

  double size() const;
  double count_older_than(Time time) const;
  Duration oldest_age(Time now) const { return cohorts_.empty() ? 0s : now - cohorts_.front().since; }
  std::span<const Cohort> oldest_first() const { return cohorts_; }

 private:
  void merge_closest();

  std::vector<Cohort> cohorts_;
};

}  // namespace spate
