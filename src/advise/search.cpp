#include "advise/search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/seconds.h"

namespace spate::advise {
namespace {

using namespace simulate;

// Fixed settings do not adapt, so they must leave some of the wait unused, and be clearly cheaper than a wait target.
constexpr double kShareWithFixedSettings = 0.95;
constexpr double kFixedSettingsFactor = 1.1;
// They are more likely to be fitted to a trace that misses part of the day.
constexpr double kFixedSettingsFactorOnShortTrace = 1.25;
// Each further edit has to save this share of the cost.
constexpr double kCostOfEdit = 0.015;
constexpr int kMostReplicas = 10'000;

bool raises_maximum(const Edits& edits) { return edits.contains("maxReplicaCount"); }

}  // namespace

Search::Search(const Question& question, const Levers& levers, const Sample& sample, Trial today)
    : question_(question),
      levers_(levers),
      sample_(sample),
      effort_limit_(std::numeric_limits<double>::max()),
      share_with_fixed_settings_(levers.is_job() ? 1 : kShareWithFixedSettings),
      may_use_wait_target_(levers.takes_wait_target()),
      may_shorten_delays_(levers.why_delays_stay().empty()) {
  trials_.emplace(Edits(), std::move(today));
}

// Null if the edits are not valid, or if the effort is used up.
const Trial* Search::attempt(const Edits& edits) {
  auto found = trials_.find(edits);
  if (found == trials_.end()) {
    if (effort_ >= effort_limit_) {
      cut_short_ = true;
      return nullptr;
    }
    found = trials_.emplace(edits, std::nullopt).first;
    if (const auto variant = question_.variant(edits)) {
      const auto estimate = sample_.estimate_within(*variant, kMostEffortForTrial);
      if (estimate) found->second = Trial{edits, variant->sizes_for_wait, *estimate};
      effort_ += estimate ? estimate->effort : kMostEffortForTrial;
      cut_short_ = cut_short_ || !estimate;
    }
  }
  return found->second ? &*found->second : nullptr;
}

// Tries the edits, keeps them if they are the best so far, and returns whether their waits are short enough.
bool Search::meets(const Edits& edits) {
  const Trial* const trial = attempt(edits);
  if (trial == nullptr || !is_quick(*trial)) return false;
  const bool is_allowed = trial->has_wait_target ? may_use_wait_target_ : true;
  if (is_allowed && is_safe(*trial) && !edits.empty() && (best_ == nullptr || score(*trial) < score(*best_)))
    best_ = trial;
  return true;
}

bool Search::is_quick(const Trial& trial) const {
  const double share = trial.has_wait_target ? share_with_wait_target_ : share_with_fixed_settings_;
  return trial.estimate.wait() <= share * to_seconds(wait_);
}

bool Search::is_safe(const Trial& trial) const {
  return !trial.rejected && trial.estimate.interrupted <= today().estimate.interrupted &&
         trial.estimate.unfinished <= today().estimate.unfinished;
}

double Search::fixed_settings_factor() const {
  return question_.covers_a_day() ? kFixedSettingsFactor : kFixedSettingsFactorOnShortTrace;
}

double Search::score(const Trial& trial) const {
  return trial.estimate.replica_seconds * (1 + kCostOfEdit * static_cast<double>(trial.edits.size())) *
         (trial.has_wait_target ? 1 : fixed_settings_factor()) * (raises_maximum(trial.edits) ? 1000 : 1);
}

const Trial* Search::find(double effort, bool may_raise_maximum) {
  wait_ = question_.wait;
  best_ = nullptr;
  last_target_.reset();
  Edits base = levers_.loosened();
  if (may_raise_maximum) base = levers_.with_maximum(base, std::max(kMostReplicas, levers_.maximum()));
  // Each step may use what the earlier ones have left over.
  const double began = effort_;
  const auto allow = [&](double share) { effort_limit_ = began + share * effort; };
  allow(0.45);
  if (may_use_wait_target_) try_wait_targets(base);
  allow(may_raise_maximum ? 0.65 : 0.85);
  levers_.is_job() ? try_job_settings(base) : try_fixed_settings(base);
  // The maximum must come down whatever that takes, and it takes few trials.
  effort_limit_ = std::numeric_limits<double>::max();
  if (best_ != nullptr && raises_maximum(best_->edits)) lower_maximum();
  effort_limit_ = std::max(began + effort, effort_ + 0.15 * effort);
  if (best_ != nullptr) drop_edits();
  return best_;
}

void Search::try_wait_targets(const Edits& base) {
  const Edits free = may_shorten_delays_ ? levers_.without_delays(base) : base;
  const Edits plain = levers_.with_wait_target(free, wait_);
  const bool met = meets(plain);
  if ((meets(levers_.with_item_time(plain)) || met) && best_ != nullptr) return;
  // Delays that are set by hand keep replicas through pauses in the load.
  meets(levers_.with_wait_target(base, wait_));
  for (const double share : {0.75, 0.5, 0.25}) {
    const Duration wanted = from_seconds(share * to_seconds(wait_));
    const Duration target = wanted >= 5s ? std::chrono::floor<std::chrono::seconds>(wanted) : wanted;
    if (meets(levers_.with_wait_target(free, target)) || target < question_.experiment.workers.start_time) break;
  }
  try_minimums(plain);
}

void Search::try_fixed_settings(const Edits& base) {
  const Edits fixed = levers_.with_wait_target(base, 0s);
  const WorkerModel& workers = question_.experiment.workers;
  bool met = try_targets(fixed);
  // A replica that goes sooner than a new one starts would only have to be started again.
  const Duration shortest = may_shorten_delays_ ? workers.start_time / 3 : levers_.delay();
  for (const Duration delay : {120s, 60s, 30s, 15s, 5s}) {
    if (delay >= shortest && !try_targets(levers_.with_delay(fixed, delay))) break;
  }
  // Replicas that are already running are all that helps when a pod is slow to start.
  if (met && best_ != nullptr && 2 * workers.start_time <= wait_) return;
  for (const Duration delay : {300s, 900s, 3600s}) {
    if (!met && delay > levers_.delay()) met = try_targets(levers_.with_delay(fixed, delay));
  }
  const auto targets = levers_.targets(wait_);
  const auto with_minimum =
      try_minimums(targets.empty() ? fixed : levers_.with_target(fixed, targets[targets.size() / 2]));
  if (!with_minimum) return;
  try_targets(*with_minimum);
  if (may_shorten_delays_ && levers_.delay() > 60s) try_targets(levers_.with_delay(*with_minimum, 60s));
}

// A Job's cost hardly depends on the settings, so this looks for the fewest edits that are quick enough.
void Search::try_job_settings(const Edits& base) {
  const auto targets = levers_.targets(wait_);
  const Edits one_round = targets.empty() ? base : levers_.with_target(base, targets.front());
  for (const bool accurate : {true, false}) {
    const Edits edits = levers_.with_strategy(one_round, accurate);
    // The polling interval is also the time for which an item is reserved for a new Job.
    for (const auto interval : {std::optional<Duration>(), {15s}, {5s}, {1s}}) {
      if (meets(levers_.with_polling(edits, interval))) break;
    }
  }
}

// Looks for the largest target that is quick enough, and returns whether there is one.
bool Search::try_targets(const Edits& base) {
  const auto targets = levers_.targets(wait_);
  if (targets.empty()) return meets(base);
  const size_t guess = last_target_.value_or(targets.size() - std::min<size_t>(targets.size(), 3));
  const size_t count =
      count_leading(targets.size(), guess, [&](size_t i) { return meets(levers_.with_target(base, targets[i])); });
  last_target_ = count > 0 ? count - 1 : 0;
  return count > 0;
}

// Returns `base` with the lowest minimum that is quick enough.
std::optional<Edits> Search::try_minimums(const Edits& base) {
  const Trial* const without = attempt(base);
  if (without == nullptr) return std::nullopt;
  const int most = levers_.highest_minimum(raises_maximum(base) ? kMostReplicas : levers_.maximum());
  auto counts = round_numbers(levers_.lowest_minimum() + 1, most - 1);
  counts.push_back(most);
  const auto edits_of = [&](size_t i) { return levers_.with_minimum(base, static_cast<int>(counts[i])); };
  const size_t guess = std::ranges::lower_bound(counts, without->estimate.most_replicas / 4) - counts.begin();
  const size_t too_few = count_leading(counts.size(), guess, [&](size_t i) { return !meets(edits_of(i)); });
  return too_few < counts.size() ? std::optional(edits_of(too_few)) : std::nullopt;
}

// Replaces the best trial's maximum, which is far too high, by one step more than the lowest that will do.
void Search::lower_maximum() {
  const Trial* const unlimited = best_;
  const auto counts = round_numbers(levers_.maximum() + 1, 1.6 * unlimited->estimate.most_replicas + 2);
  const auto passing = [&](size_t i) -> const Trial* {
    const Trial* const trial = attempt(levers_.with_maximum(unlimited->edits, static_cast<int>(counts[i])));
    return trial != nullptr && is_quick(*trial) && is_safe(*trial) ? trial : nullptr;
  };
  const size_t guess = std::ranges::lower_bound(counts, unlimited->estimate.most_replicas / 2) - counts.begin();
  const size_t too_few = count_leading(counts.size(), guess, [&](size_t i) { return passing(i) == nullptr; });
  best_ = too_few + 1 < counts.size() ? passing(too_few + 1) : nullptr;
  if (best_ == nullptr && too_few < counts.size()) best_ = passing(too_few);
}

void Search::drop_edits() {
  for (const Trial* const first = best_; const auto& [name, value] : first->edits) {
    Edits fewer = best_->edits;
    fewer.erase(name);
    // Without this edit it would be fixed settings, which have been tried.
    if (name != "target-wait" && (name != "item-time" || levers_.counts_arrivals())) meets(fewer);
  }
}

void Search::reject(const Trial& trial, double wait, bool loses_work) {
  trials_.at(trial.edits).value().rejected = true;
  if (loses_work) (trial.has_wait_target ? may_use_wait_target_ : may_shorten_delays_) = false;
  const double wanted = to_seconds(question_.wait);
  if (wait <= wanted) return;
  // The sample has shown too short a wait by this much. That it is far too short says more about the trial, though.
  double& share = trial.has_wait_target ? share_with_wait_target_ : share_with_fixed_settings_;
  share = std::min(share, 0.97 * trial.estimate.wait() / wanted * std::max(wanted / wait, 0.6));
}

void Search::explore(Duration wait, const Trial& near, double effort) {
  const bool was_cut = cut_short_;
  wait_ = wait;
  effort_limit_ = effort_ + effort;
  last_target_.reset();
  const Edits base = levers_.with_minimum(near.edits, levers_.lowest_minimum());
  if (levers_.is_job()) {
    try_job_settings(base);
  } else if (near.has_wait_target) {
    const Edits edits = levers_.with_wait_target(base, wait);
    if (!meets(edits)) try_minimums(edits);
  } else if (!try_targets(base)) {
    try_minimums(base);
  }
  cut_short_ = was_cut;
}

const Trial* Search::quickest() {
  effort_limit_ = std::numeric_limits<double>::max();
  const Edits base = levers_.loosened();
  if (!levers_.is_job()) {
    Edits standing =
        levers_.with_minimum(levers_.with_wait_target(base, 0s), levers_.highest_minimum(levers_.maximum()));
    if (!question_.object.json["spec"]["idleReplicaCount"].is_null()) standing["idleReplicaCount"] = "";
    return attempt(standing);
  }
  const auto targets = levers_.targets(question_.wait);
  return attempt(levers_.with_strategy(targets.empty() ? base : levers_.with_target(base, targets.front()), true));
}

std::vector<const Trial*> Search::safe_trials() const {
  std::vector<const Trial*> safe;
  for (const auto& [edits, trial] : trials_) {
    if (trial && is_safe(*trial)) safe.push_back(&*trial);
  }
  return safe;
}

size_t count_leading(size_t count, size_t guess, const std::function<bool(size_t)>& holds) {
  size_t low = 0;
  size_t high = count;
  // The steps away from the guess double until the answer is enclosed, and then the range is halved.
  for (size_t at = guess, step = 1; low < high; step = std::min(2 * step, count)) {
    at = low > 0 && high < count ? low + (high - low) / 2 : std::clamp(at, low, high - 1);
    if (holds(at)) {
      low = at + 1;
      at += step;
    } else {
      high = at;
      at -= std::min(step, at);
    }
  }
  return low;
}

}  // namespace spate::advise
