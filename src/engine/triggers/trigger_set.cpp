#include "engine/triggers/trigger_set.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "policy/replicas/demand.h"

namespace spate {

TriggerSet::TriggerSet(const EngineContext& engine, TriggerOwner owner, std::span<const TriggerSpec> specs, Pace pace,
                       const std::function<void()>& changed, ReadObserver& observer)
    : owner_(std::move(owner)), specs_(specs), pace_(pace), samples_(specs_.size()) {
  runners_.reserve(specs_.size());
  for (size_t i = 0; i < specs_.size(); ++i)
    runners_.push_back(
        std::make_unique<TriggerRunner>(engine, owner_, specs_[i], pace, samples_[i], changed, &observer));
}

std::string indexed_metric_name(const TriggerSpec& trigger, std::string_view metric) {
  return fmt::format("s{}-{}", trigger.index, metric);
}

bool TriggerSet::tells_workers() const { return std::ranges::any_of(runners_, &TriggerRunner::tells_workers); }

std::vector<Task<Result<WorkerReport>>> TriggerSet::ask_workers(Duration held_for) const {
  std::vector<Task<Result<WorkerReport>>> questions;
  for (const auto& runner : runners_) {
    if (runner->tells_workers()) questions.push_back(runner->ask_workers(held_for));
  }
  return questions;
}

Time TriggerSet::asked_at() const {
  Time oldest = kNever;
  for (size_t i = 0; i < samples_.size(); ++i) {
    if (samples_[i].reading) oldest = std::min(oldest, runners_[i]->asked_at());
  }
  return oldest;
}

bool TriggerSet::all_reported() const {
  return std::ranges::all_of(samples_, [](const Sample& sample) { return sample.taken_at != kLongAgo; });
}

bool TriggerSet::any_active() const {
  return std::ranges::any_of(samples_, [](const Sample& sample) { return sample.reading && sample.reading->active; });
}

bool TriggerSet::misconfigured() const { return std::ranges::any_of(runners_, &TriggerRunner::misconfigured); }

std::string TriggerSet::errors() const {
  std::vector<std::string> errors;
  for (const auto& runner : runners_) {
    if (!runner->error().empty()) errors.push_back(runner->error());
  }
  return join(errors, "; ");
}

bool TriggerSet::only_metrics_api_is_down() const {
  const auto awaits = [](const auto& runner) { return runner->awaits_metrics_api(); };
  const auto fails_otherwise = [&](const auto& runner) { return !runner->error().empty() && !awaits(runner); };
  return std::ranges::any_of(runners_, awaits) && std::ranges::none_of(runners_, fails_otherwise);
}

std::string TriggerSet::gaps() const {
  std::vector<std::string> gaps;
  for (const auto& sample : samples_) {
    // A cpu and a memory trigger report the same missing pods, so skip duplicates.
    if (sample.reading && !sample.reading->gap.empty() && std::ranges::count(gaps, sample.reading->gap) == 0)
      gaps.push_back(sample.reading->gap);
  }
  return join(gaps, "; ");
}

std::vector<Problem> TriggerSet::take_warnings() {
  std::vector<Problem> warnings;
  for (const auto& runner : runners_) std::ranges::move(runner->take_warnings(), std::back_inserter(warnings));
  return warnings;
}

Json TriggerSet::health() const {
  Json health;
  for (size_t i = 0; i < samples_.size(); ++i) {
    if (specs_[i].is_resource()) continue;
    const int failures = count_failures(samples_[i], owner_.polling_interval);
    health.set(indexed_metric_name(specs_[i], runners_[i]->metric_name()),
               Json::object({{"numberOfFailures", failures}, {"status", failures > 0 ? "Failing" : "Happy"}}));
  }
  return health;
}

std::vector<std::pair<std::string, bool>> TriggerSet::activity() const {
  std::vector<std::pair<std::string, bool>> activity;
  for (size_t i = 0; i < samples_.size(); ++i) {
    const auto& reading = samples_[i].reading;
    if (specs_[i].is_resource()) continue;
    if (!reading) return {};
    for (const auto& metric : reading->metrics)
      activity.emplace_back(indexed_metric_name(specs_[i], metric.name), reading->active);
  }
  return activity;
}

}  // namespace spate
