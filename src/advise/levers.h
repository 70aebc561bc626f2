#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/question.h"

namespace spate::advise {

// The settings of one object that the search may change, and the values that are safe to try. Each `with_` function
// returns `edits` with one setting changed, and leaves out an edit that would change nothing.
class Levers {
 public:
  // Both must outlive this object. `today` is the object with no edits.
  Levers(const Question& question, const simulate::Variant& today);

  bool is_job() const { return scaled_ == nullptr; }
  bool takes_wait_target() const;
  bool counts_arrivals() const;
  // Whether a trigger other than cron is left out of the simulation.
  bool has_other_triggers() const;
  // Why replicas must not be removed sooner than today, as the end of a sentence. Empty if they may be.
  std::string why_delays_stay() const;
  int minimum() const;
  int maximum() const;
  // The lowest minimum that is safe, and that `spate check` does not warn of.
  int lowest_minimum() const;
  // A minimum overrides the ceiling of a Schedule, so it must not rise above any.
  int highest_minimum(int maximum) const;

  // Where every search starts: at spate's own pace and polling interval, and with the lowest minimum.
  Edits loosened() const;
  // A `wait` of zero removes the wait target.
  Edits with_wait_target(Edits edits, Duration wait) const;
  Edits with_item_time(Edits edits) const;
  // Leaves it to a wait target when replicas go.
  Edits without_delays(Edits edits) const;
  // Sets both the cooldown and the scale-down window.
  Edits with_delay(Edits edits, Duration delay) const;
  Edits with_target(Edits edits, double target) const;
  Edits with_minimum(Edits edits, int count) const;
  Edits with_maximum(Edits edits, int count) const;
  Edits with_polling(Edits edits, std::optional<Duration> interval) const;
  Edits with_strategy(Edits edits, bool accurate) const;

  // The values to try for the trigger's target, in rising order. Empty if the target cannot be set in the manifest.
  std::vector<double> targets(Duration wait) const;
  // The longest of today's cooldown and scale-down window.
  Duration delay() const;

 private:
  Duration annotation(const char* name) const { return duration_annotation(question_.object, name); }
  int lowest_safe_minimum() const;

  const Question& question_;
  const simulate::Variant& today_;
  const ScaledObject* scaled_;  // Null for a ScaledJob.
};

// Round numbers about a quarter apart, as people would write them, from `least` to `most`. Those above 1 are whole.
std::vector<double> round_numbers(double least, double most);

}  // namespace spate::advise
