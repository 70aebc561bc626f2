#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "advise/levers.h"
#include "advise/sample.h"

namespace spate::advise {

// A simulation of the sample is given up after this much of `Simulation::effort`.
inline constexpr double kMostEffortForTrial = 5;

// One set of edits that the search has simulated on its sample.
struct Trial {
  Edits edits;
  bool has_wait_target = false;
  Estimate estimate;
  bool rejected = false;  // It did not hold when it was confirmed.
};

// Looks for the cheapest edits that meet a wait on a Sample, and that interrupt or leave unfinished no more than
// today's settings do. It remembers every trial, so searching again costs only the new ones. The work is bounded by
// `Simulation::effort` and never by a clock, so the result depends only on the question.
class Search {
 public:
  // The first three must outlive this object. `today` is the trial with no edits.
  Search(const Question& question, const Levers& levers, const Sample& sample, Trial today);

  // Returns the best edits for the question's wait, or null. It makes new trials for about `effort`.
  const Trial* find(double effort, bool may_raise_maximum);
  // Makes `find` avoid the trial and those like it. `wait` is what it really gave, and `loses_work` that it interrupted
  // or left more than today's settings.
  void reject(const Trial& trial, double wait, bool loses_work);
  // Tries edits like those of `near` for another wait, for about `effort`.
  void explore(Duration wait, const Trial& near, double effort);
  // The quickest that the object can be within today's maximum, whatever the cost. Null if that cannot be tried.
  const Trial* quickest();

  const Trial& today() const { return trials_.at({}).value(); }
  std::vector<const Trial*> safe_trials() const;
  // Fixed settings are chosen over a wait target only if that costs more than this many times as much.
  double fixed_settings_factor() const;
  // Whether the bound on the effort has kept `find` from a trial.
  bool was_cut_short() const { return cut_short_; }

 private:
  const Trial* attempt(const Edits& edits);
  bool meets(const Edits& edits);
  bool is_quick(const Trial& trial) const;
  bool is_safe(const Trial& trial) const;
  double score(const Trial& trial) const;

  void try_wait_targets(const Edits& base);
  void try_fixed_settings(const Edits& base);
  void try_job_settings(const Edits& base);
  bool try_targets(const Edits& base);
  std::optional<Edits> try_minimums(const Edits& base);
  void lower_maximum();
  void drop_edits();

  const Question& question_;
  const Levers& levers_;
  const Sample& sample_;
  std::map<Edits, std::optional<Trial>> trials_;  // Empty for edits that are not valid, or too slow to simulate.
  double effort_ = 0;
  double effort_limit_ = 0;
  bool cut_short_ = false;

  // The state of the search that is under way.
  Duration wait_{};
  const Trial* best_ = nullptr;
  std::optional<size_t> last_target_;  // An index of `Levers::targets`, where the next search among them starts.

  // What rejections have taught. The first two are the shares of the wait that a trial may use.
  double share_with_wait_target_ = 1;
  double share_with_fixed_settings_;
  bool may_use_wait_target_;
  bool may_shorten_delays_;
};

// `holds` is true for the first few of `count` indices and false for the rest. Returns how many it is true for, with
// few calls if that is near `guess`.
size_t count_leading(size_t count, size_t guess, const std::function<bool(size_t)>& holds);

}  // namespace spate::advise
