#include "policy/wait/cohorts.h"

#include <algorithm>

namespace spate {
namespace {

constexpr size_t kMostCohorts = 24;
// What is left of a count after rounding errors.
constexpr double kNothing = 1e-6;

}  // namespace

void Cohorts::add(double count, Time since) {
  if (count < kNothing) return;
  cohorts_.push_back({cohorts_.empty() ? since : std::max(since, cohorts_.back().since), count});
  if (cohorts_.size() > kMostCohorts) merge_closest();
}

// The merged cohort has the mean age of the two, so the sum of all ages stays as it was.
void Cohorts::merge_closest() {
  size_t best = 0;
  const auto gap_after = [this](size_t i) { return cohorts_[i + 1].since - cohorts_[i].since; };
  for (size_t i = 1; i + 1 < cohorts_.size(); ++i) {
    if (gap_after(i) < gap_after(best)) best = i;
  }
  const double later = cohorts_[best + 1].count;
  cohorts_[best].count += later;
  cohorts_[best].since += std::chrono::duration_cast<Duration>(gap_after(best) * (later / cohorts_[best].count));
  cohorts_.erase(cohorts_.begin() + static_cast<ptrdiff_t>(best) + 1);
}

double Cohorts::take_oldest(double count, Time now) {
  double ages = 0;
  while (count > 0 && !cohorts_.empty()) {
    Cohort& first = cohorts_.front();
    const double taken = std::min(count, first.count);
    ages += taken * to_seconds(now - first.since);
    count -= taken;
    first.count -= taken;
    if (first.count < kNothing) cohorts_.erase(cohorts_.begin());
  }
  return ages;
}

void Cohorts::take_newest(double count) {
  while (count > 0 && !cohorts_.empty()) {
    const double taken = std::min(count, cohorts_.back().count);
    count -= taken;
    cohorts_.back().count -= taken;
    if (cohorts_.back().count < kNothing) cohorts_.pop_back();
  }
}

double Cohorts::size() const { return count_older_than(kNever); }

double Cohorts::count_older_than(Time time) const {
  double count = 0;
  for (const Cohort& cohort : cohorts_) count += cohort.since < time ? cohort.count : 0;
  return count;
}

void Cohorts::stretch_back_to(Time since, Time now) {
  const Duration missing = (now - since) - oldest_age(now);
  if (missing <= 0s || cohorts_.empty()) return;
  const double all = size();
  double behind = all;
  for (Cohort& cohort : cohorts_) {
    cohort.since -= std::chrono::duration_cast<Duration>(missing * (behind / all));
    behind -= cohort.count;
  }
}

}  // namespace spate
