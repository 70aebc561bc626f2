#include "advise/advice.h"

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "advise/search.h"
#include "base/seconds.h"

namespace spate::advise {
namespace {

using namespace simulate;
using Verdict = Advice::Verdict;

// These are in the unit of `Simulation::effort`. They keep a day's trace under 30 s on two cores.
constexpr double kSearchEffort = 12;
constexpr double kRepeatedSearchEffort = 3;
constexpr double kConfirmationEffort = 14;
constexpr double kEffortForOtherWait = 0.8;
constexpr double kMostEffortForDay = 13;              // For one variant on the whole load.
constexpr double kMostDays = 3;                       // A longer load gets no more effort.
constexpr double kMostEffortForSmallestSample = 2.5;  // Even the shortest search runs it about 15 times.
constexpr double kSlowEffort = 60;
constexpr int kMostConfirmations = 8;
// About as many trials as a search takes, from which the size of the sample follows.
constexpr int kTrialsWithWaitTarget = 8;
constexpr int kTrialsWithFixedSettings = 24;
constexpr int kFewestExcerpts = 4;
constexpr unsigned kOtherSeeds = 2;
// Settings that meet the wait are changed only to save at least this share of the cost.
constexpr double kLeastSaving = 0.05;

// Measures the effort on a small sample, and returns the largest that the search can afford. Empty if there is none.
std::optional<Sample> choose_sample(const Question& question, const Levers& levers, const Variant& today) {
  // A wait target may keep replicas for 5 min whatever today's delays are. Jobs are not kept.
  const Duration delay = levers.is_job() ? 2min : std::max<Duration>(levers.delay(), 5min);
  Sample small = Sample::excerpts(question, kFewestExcerpts, delay);
  const auto effort_of = [&](const Edits& edits, double most) -> std::optional<double> {
    const auto variant = question.variant(edits);
    const auto estimate = small.estimate_within(variant ? *variant : today, most);
    return estimate ? std::optional(estimate->effort) : std::nullopt;
  };
  const Edits base = levers.loosened();
  const auto with_fixed_settings = effort_of(levers.with_wait_target(base, 0s), kMostEffortForSmallestSample);
  if (!with_fixed_settings) return std::nullopt;
  double effort = kTrialsWithFixedSettings * *with_fixed_settings;
  if (levers.takes_wait_target() && effort < kSearchEffort)
    effort +=
        kTrialsWithWaitTarget *
        effort_of(levers.with_wait_target(base, question.wait), kMostEffortForTrial).value_or(kMostEffortForTrial);
  const double growth = std::clamp(0.8 * kSearchEffort / std::max(effort, 1e-3), 1.0, 1000.0);
  const double runs = growth * to_seconds(small.length()) / to_seconds(question.experiment.duration.value());
  if (small.is_whole() || runs >= 1) return Sample::whole(question, std::clamp(static_cast<int>(runs), 1, 4));
  return Sample::excerpts(question, static_cast<int>(growth * (kFewestExcerpts + 1)) - 1, delay);
}

class Adviser {
 public:
  // `estimate` is the sample's for `today`. The others must outlive this object.
  Adviser(const Question& question, const Variant& today, const Sample& sample, const Estimate& estimate)
      : question_(question),
        today_(today),
        levers_(question, today),
        sample_(sample),
        search_(question, levers_, sample, {.has_wait_target = today.sizes_for_wait, .estimate = estimate}) {
    for (unsigned seed = 1; seed <= kOtherSeeds; ++seed) other_seeds_.push_back({sample_.redrawn(seed)});
  }

  // Runs the variant exactly as `spate simulate` does, unless `estimate` shows that to take too long. It adds to
  // `effort` and changes nothing else, so it may run beside the search.
  Advice::Outcome measure(const Variant& variant, const Estimate& estimate, double& effort) const {
    Advice::Outcome outcome{
        .variant = variant, .figures = static_cast<const Figures&>(estimate), .is_estimate = !is_affordable(estimate)};
    if (!outcome.is_estimate) {
      Experiment experiment = question_.experiment;
      experiment.variants = {variant};
      const Comparison comparison = compare(experiment, question_.catalog);
      outcome.figures = comparison.results.front().figures;
      effort += comparison.results.front().effort;
    }
    outcome.meets_wait = outcome.figures.wait() <= to_seconds(question_.wait);
    return outcome;
  }

  // Besides the search, there are about eight runs on the sample and three variants on the whole load.
  double expected_effort() const {
    const Estimate& today = search_.today().estimate;
    const double on_whole = is_affordable(today) ? 3 * question_.experiment.runs * today.whole_effort : 0;
    return kSearchEffort + 8 * today.effort + on_whole;
  }

  // The first search, which needs nothing from the simulations of the whole load.
  void search() {
    const Trial* const quickest = search_.quickest();
    if (quickest != nullptr && quickest->estimate.wait() > to_seconds(question_.wait) &&
        quickest->estimate.most_replicas >= levers_.maximum())
      advice_.wait_at_maximum = quickest->estimate.wait();
    may_raise_maximum_ = advice_.wait_at_maximum.has_value();
    best_ = search_.find(kSearchEffort, may_raise_maximum_);
    advice_.search_was_cut_short = search_.was_cut_short();
  }

  Advice conclude(Advice::Outcome before, Advice::Outcome at_kedas_pace) {
    advice_.before = std::move(before);
    advice_.at_kedas_pace = std::move(at_kedas_pace);
    const Trial* const advised = find_confirmed();
    if (advised != nullptr) {
      advice_.edits = advised->edits;
      advice_.verdict = advised->edits.contains("maxReplicaCount") ? Verdict::raise_maximum : Verdict::change;
    } else {
      advice_.verdict = advice_.before.meets_wait ? Verdict::keep : Verdict::unreachable;
    }
    add_alternatives(advised != nullptr ? *advised : search_.today());
    advice_.why_delays_stay = levers_.why_delays_stay();
    if (!sample_.is_whole()) advice_.sample_length = sample_.length();
    return std::move(advice_);
  }

 private:
  struct OtherSeed {
    Sample sample;
    std::optional<Estimate> today;  // It is simulated only if it is needed.
  };

  bool is_affordable(const Estimate& estimate) const {
    const double days = to_seconds(question_.experiment.duration.value()) / to_seconds(24h);
    return question_.experiment.runs * estimate.whole_effort <= kMostEffortForDay * std::clamp(days, 1.0, kMostDays);
  }

  const Estimate& today_on(OtherSeed& other) const {
    if (!other.today) other.today = other.sample.estimate(today_);
    return *other.today;
  }

  bool today_meets_wait_on_every_seed() {
    return advice_.before.meets_wait && std::ranges::all_of(other_seeds_, [&](OtherSeed& other) {
             return corrected(today_on(other), search_.today(), advice_.before) <= to_seconds(question_.wait);
           });
  }

  // The wait on another seed, less what the excerpts are known to overstate it by.
  double corrected(const Estimate& other, const Trial& trial, const Advice::Outcome& whole) const {
    const double real = whole.figures.wait();
    return sample_.is_whole() || trial.estimate.wait() <= real ? other.wait()
                                                               : other.wait() * real / trial.estimate.wait();
  }

  bool saves_enough(const Trial& trial, double cost, double cost_today) {
    if (today_.sizes_for_wait && !trial.has_wait_target) cost *= search_.fixed_settings_factor();
    return (cost <= (1 - kLeastSaving) * cost_today && !trial.edits.contains("maxReplicaCount")) ||
           !today_meets_wait_on_every_seed();
  }

  const Trial* find_confirmed() {
    for (int round = 1; round <= kMostConfirmations; ++round) {
      if (best_ != nullptr) {
        if (!saves_enough(*best_, best_->estimate.replica_seconds, search_.today().estimate.replica_seconds)) break;
        if (auto after = confirm(*best_)) {
          if (!saves_enough(*best_, after->figures.replica_seconds, advice_.before.figures.replica_seconds)) break;
          advice_.after = std::move(after);
          return best_;
        }
        if (effort_ > kConfirmationEffort && round > 1) break;
      } else if (advice_.before.meets_wait || std::exchange(may_raise_maximum_, true)) {
        break;
      }
      best_ = search_.find(kRepeatedSearchEffort, may_raise_maximum_);
    }
    return nullptr;
  }

  // Returns the trial's figures over the whole load if it holds there and on the other seeds, and else rejects it.
  std::optional<Advice::Outcome> confirm(const Trial& trial) {
    const Variant variant = question_.variant(trial.edits).value();
    std::vector<Estimate> others;
    bool loses_work = false;
    const auto compare_loss = [&](const auto& with, const auto& today) {
      loses_work = loses_work || with.interrupted > today.interrupted || with.unfinished > today.unfinished;
    };
    for (OtherSeed& other : other_seeds_) {
      const Estimate& estimate = others.emplace_back(other.sample.estimate(variant));
      if (estimate.interrupted + estimate.unfinished > 0) compare_loss(estimate, today_on(other));
      effort_ += estimate.effort;
    }
    if (loses_work) {
      search_.reject(trial, 0, loses_work);
      return std::nullopt;
    }
    Advice::Outcome whole = measure(variant, trial.estimate, effort_);
    compare_loss(whole.figures, advice_.before.figures);
    double wait = whole.figures.wait();
    for (const Estimate& other : others) wait = std::max(wait, corrected(other, trial, whole));
    const double wanted = to_seconds(question_.wait);
    if (wait <= wanted && !loses_work) return whole;
    // Excerpts do not show a backlog that grows for hours at the maximum.
    if (wait > 2 * wanted && whole.figures.most_replicas >= levers_.maximum() && !advice_.before.meets_wait)
      may_raise_maximum_ = true;
    search_.reject(trial, wait, loses_work);
    return std::nullopt;
  }

  // `chosen` is the advised trial, or else today's.
  void add_alternatives(const Trial& chosen) {
    const auto times = [&](double factor) { return from_seconds(factor * to_seconds(question_.wait)); };
    for (const double factor : {0.5, 2.0, 4.0, 0.25}) search_.explore(times(factor), chosen, kEffortForOtherWait);

    // The chosen settings were simulated both ways, which tells how far off the sample's costs are.
    const Figures& real = (advice_.after ? *advice_.after : advice_.before).figures;
    const double estimated = chosen.estimate.replica_seconds;
    const double scale = estimated > 0 && real.replica_seconds > 0 ? real.replica_seconds / estimated : 1;
    const auto maximum_of = [](const Edits& edits) {
      const auto found = edits.find("maxReplicaCount");
      return found != edits.end() ? found->second : "";
    };
    for (const Trial* trial : search_.safe_trials()) {
      if (trial != &chosen && !trial->edits.empty() && maximum_of(trial->edits) == maximum_of(chosen.edits))
        advice_.tried.push_back({trial->edits, trial->estimate.wait(), scale * trial->estimate.replica_seconds});
    }

    const Advice::Point own{chosen.edits, real.wait(), real.replica_seconds};
    for (const double factor : {0.25, 0.5, 1.0, 2.0, 4.0}) {
      const double wait = to_seconds(times(factor));
      std::optional<Advice::Point> best;
      if (own.wait <= wait) best = own;
      // Today's settings are left for the same saving as in the advice itself.
      const double most_cost =
          best && chosen.edits.empty() ? (1 - kLeastSaving) * own.replica_seconds : std::numeric_limits<double>::max();
      for (const Advice::Point& point : advice_.tried) {
        // For the question's own wait, only what was confirmed counts.
        if (factor != 1 && point.wait <= wait && point.replica_seconds <= most_cost &&
            (!best || point.replica_seconds < 0.99 * best->replica_seconds))
          best = point;
      }
      advice_.alternatives.push_back({times(factor), std::move(best)});
    }
  }

  const Question& question_;
  const Variant& today_;
  Levers levers_;
  const Sample& sample_;
  Search search_;
  std::vector<OtherSeed> other_seeds_;
  const Trial* best_ = nullptr;
  bool may_raise_maximum_ = false;
  double effort_ = 0;  // Of the confirmations.
  Advice advice_;
};

}  // namespace

Result<Advice> advise(const Question& question, const std::function<void(double)>& on_slow) {
  TRY(const Variant today, question.variant({}));
  TRY(const Variant at_kedas_pace, question.variant({}, Pace::keda));
  if (today.trigger_model.type.empty()) return fail("no trigger of {} measures a load", question.object.key.text());
  const auto* const scaled = std::get_if<ScaledObject>(&today.object);
  if (scaled != nullptr ? scaled->annotations.paused : std::get<ScaledJob>(today.object).paused)
    return fail("{} is paused, so no setting would change its waits", question.object.key.text());

  const auto sample = choose_sample(question, Levers(question, today), today);
  const auto estimate = sample ? sample->estimate_within(today, kMostEffortForTrial) : std::nullopt;
  if (!estimate) {
    return fail("{} has too {} on this load to search its settings in good time; {}", question.object.key.text(),
                scaled != nullptr ? "much to simulate" : "many Jobs",
                scaled != nullptr ? "give a shorter trace or --wait, and check --item-time and --start-time"
                                  : "divide the trace's items and maxReplicaCount alike, or use a ScaledObject");
  }
  Adviser adviser(question, today, *sample, *estimate);
  if (const double expected = adviser.expected_effort(); expected > kSlowEffort) on_slow(expected);
  Advice::Outcome before;
  Advice::Outcome keda;
  std::jthread meanwhile([&] {
    double effort = 0;
    before = adviser.measure(today, *estimate, effort);
    keda = adviser.measure(at_kedas_pace, sample->estimate(at_kedas_pace), effort);
  });
  adviser.search();
  meanwhile.join();
  return adviser.conclude(std::move(before), std::move(keda));
}

}  // namespace spate::advise
