#include "advise/levers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "policy/jobs/strategy.h"
#include "simulate/simulated_sources.h"

namespace spate::advise {
namespace {

using namespace simulate;
using Counts = TriggerTraits::Counts;

// A simulation knows only the mean item time, so that has to fit into the grace period this many times before a replica
// that may be at work is removed sooner. A wait target asks the same of a stated item time.
constexpr int kItemsInGrace = 4;
constexpr const char* kWindow = "scaleDown.stabilizationWindowSeconds";

Edits with(Edits edits, const std::string& name, std::string value, bool is_as_today) {
  if (is_as_today) {
    edits.erase(name);
  } else {
    edits[name] = std::move(value);
  }
  return edits;
}

std::string in_seconds(Duration duration) { return std::to_string(duration / 1s); }

// The name of what to remove so that `scaleDown` goes and no empty mapping is left. Empty if it holds more than a
// window.
std::string removal_of_window(JsonView spec) {
  const JsonView advanced = spec["advanced"];
  const JsonView config = advanced["horizontalPodAutoscalerConfig"];
  const JsonView down = config["behavior"]["scaleDown"];
  if (down.members().size() > (down["stabilizationWindowSeconds"].is_null() ? 0 : 1)) return "";
  if (config["behavior"].members().size() > 1) return "scaleDown";
  if (config.members().size() > 1) return "behavior";
  return advanced.members().size() > 1 ? "advanced.horizontalPodAutoscalerConfig" : "advanced";
}

}  // namespace

Levers::Levers(const Question& question, const Variant& today)
    : question_(question), today_(today), scaled_(std::get_if<ScaledObject>(&today.object)) {}

bool Levers::takes_wait_target() const {
  // A new wait target would also remove replicas sooner from under the work of the other triggers.
  if (has_other_triggers() && !today_.sizes_for_wait) return false;
  return !is_job() && today_.trigger_model.traits.queue && !scaled_->modifiers;
}

bool Levers::counts_arrivals() const {
  const auto& queue = today_.trigger_model.traits.queue;
  return queue && queue->arrivals;
}

bool Levers::has_other_triggers() const {
  return std::visit(
      [](const auto& object) { return std::ranges::count(object.triggers, kZeroSourceType, &TriggerSpec::type) > 0; },
      today_.object);
}

std::string Levers::why_delays_stay() const {
  if (is_job()) return "";
  if (has_other_triggers()) return "the work that the other triggers measure is not simulated";
  const auto& queue = today_.trigger_model.traits.queue;
  if (queue && queue->busy_workers && !scaled_->annotations.max_hold) return "";
  const Duration item_time = std::max(question_.experiment.load.item_time, scaled_->annotations.item_time);
  if (kItemsInGrace * item_time <= today_.grace) return "";
  return fmt::format(
      "a removed pod might not finish its item; a terminationGracePeriodSeconds of {} or more would allow shorter ones",
      std::chrono::ceil<std::chrono::seconds>(kItemsInGrace * item_time).count());
}

int Levers::minimum() const { return is_job() ? std::get<ScaledJob>(today_.object).min_jobs : scaled_->min_replicas; }

int Levers::maximum() const { return is_job() ? most_jobs(std::get<ScaledJob>(today_.object)) : scaled_->max_replicas; }

int Levers::lowest_minimum() const {
  // Every trial starts from this minimum, so a warning about it would leave nothing to try.
  const int lowest = lowest_safe_minimum();
  for (const int count : {lowest, std::max(lowest, 1)}) {
    if (count < minimum() && question_.variant(with_minimum({}, count))) return count;
  }
  return minimum();
}

int Levers::lowest_safe_minimum() const {
  // The simulation cannot tell what a standing Job does, nor what the other triggers' work needs.
  if (is_job() || has_other_triggers()) return minimum();
  // An estimated trace may lack the very items that standing replicas took at once.
  if (question_.is_estimated()) return minimum();
  if (scaled_->idle_replicas) return *scaled_->idle_replicas + 1;
  // A trigger that is no queue may measure what only a running replica causes.
  const TriggerTraits& traits = today_.trigger_model.traits;
  const bool wakes = traits.can_wake() && traits.queue && traits.counts != Counts::in_progress;
  // A minimum also protects running work, as the last replicas are never removed.
  return !why_delays_stay().empty() ? minimum() : std::min(minimum(), wakes ? 0 : 1);
}

int Levers::highest_minimum(int maximum) const {
  for (const Schedule& schedule : today_.schedules) maximum = std::min(maximum, schedule.ceiling.value_or(maximum));
  return std::max(maximum, minimum());
}

Duration Levers::delay() const {
  return is_job() ? 0s : std::max(scaled_->cooldown, scaled_->behavior.down_or_default().window);
}

Edits Levers::loosened() const {
  return with_minimum(with_polling(with({}, "pace", "fast", today_.pace == Pace::fast), {}), lowest_minimum());
}

Edits Levers::with_wait_target(Edits edits, Duration wait) const {
  if (wait == 0s) edits = with(std::move(edits), "item-time", "", annotation("spate.sh/item-time") == 0s);
  // A wait target has so far kept the object at the fast pace.
  if (wait == 0s && today_.sizes_for_wait && question_.pace == Pace::keda) edits["pace"] = "fast";
  edits = with(std::move(edits), "target-wait", wait > 0s ? write_duration(wait) : "",
               annotation("spate.sh/target-wait") == wait);
  return wait > 0s && !counts_arrivals() && annotation("spate.sh/item-time") == 0s ? with_item_time(edits) : edits;
}

Edits Levers::with_item_time(Edits edits) const {
  const Duration stated = annotation("spate.sh/item-time");
  const Duration item_time = question_.experiment.load.item_time;
  // A longer time may be there for long items that the mean hides, so it is never shortened. The annotation would also
  // apply to the other triggers' items, whose time is not known.
  return with(std::move(edits), "item-time", write_duration(item_time), stated >= item_time || has_other_triggers());
}

Edits Levers::without_delays(Edits edits) const {
  edits = with(std::move(edits), "cooldownPeriod", "", !scaled_->sets_cooldown);
  if (!scaled_->behavior.down) return edits;
  if (const std::string name = removal_of_window(question_.object.json["spec"]); !name.empty())
    return with(std::move(edits), name, "", /*is_as_today=*/false);
  // The policies in `scaleDown` stay, and so it keeps a window of its own.
  const Duration window = std::max<Duration>(30s, question_.experiment.workers.start_time);
  return with(std::move(edits), kWindow, in_seconds(window), scaled_->behavior.down->window <= window);
}

Edits Levers::with_delay(Edits edits, Duration delay) const {
  edits = with(std::move(edits), "cooldownPeriod", in_seconds(delay), scaled_->cooldown == delay);
  return with(std::move(edits), kWindow, in_seconds(delay), scaled_->behavior.down_or_default().window == delay);
}

Edits Levers::with_target(Edits edits, double target) const {
  const TriggerModel& model = today_.trigger_model;
  if (model.target_parameter.empty()) return edits;
  return with(std::move(edits),
              fmt::format("spec.triggers[{}].metadata.{}", today_.loaded_trigger, model.target_parameter),
              format_number(target), model.target == target);
}

Edits Levers::with_minimum(Edits edits, int count) const {
  return with(std::move(edits), "minReplicaCount", std::to_string(count), count == minimum());
}

Edits Levers::with_maximum(Edits edits, int count) const {
  return with(std::move(edits), "maxReplicaCount", std::to_string(count), count == maximum());
}

Edits Levers::with_polling(Edits edits, std::optional<Duration> interval) const {
  const auto written = std::visit([](const auto& object) { return object.polling_interval; }, today_.object);
  // Polling faster than the type does by itself could load the server or raise the bill.
  if (interval && *interval < today_.trigger_model.interval) return edits;
  return with(std::move(edits), "pollingInterval", interval ? in_seconds(*interval) : "", written == interval);
}

Edits Levers::with_strategy(Edits edits, bool accurate) const {
  const auto formula = accurate ? JobStrategy::Formula::accurate : JobStrategy::Formula::standard;
  return with(std::move(edits), "scalingStrategy.strategy", accurate ? "accurate" : "default",
              std::get<ScaledJob>(today_.object).strategy.formula == formula);
}

std::vector<double> Levers::targets(Duration wait) const {
  const TriggerModel& model = today_.trigger_model;
  const JsonView trigger = question_.object.json["spec"]["triggers"].at(today_.loaded_trigger);
  if (model.target_parameter.empty() || !trigger["metadata"][model.target_parameter + "FromEnv"].is_null()) return {};
  // The largest is what one replica can start within the wait. A still larger target may suit this trace, as when one
  // replica is enough, but would leave any heavier load waiting too long.
  const double at_once = question_.experiment.workers.concurrency;
  const double each_second = at_once / to_seconds(question_.experiment.load.item_time);
  const double in_time = each_second * to_seconds(wait);
  if (is_job()) return {at_once};
  switch (model.traits.counts) {
    case Counts::rate: return round_numbers(each_second / 10, each_second);
    case Counts::in_progress: return round_numbers(1, at_once);
    case Counts::waiting: return round_numbers(1, std::max(in_time, 1.0));
    default: return round_numbers(1, in_time + at_once);
  }
}

std::vector<double> round_numbers(double least, double most) {
  std::vector<double> numbers;
  for (int exponent = -3; exponent <= 6; ++exponent) {
    for (const int digits : {10, 12, 15, 20, 25, 30, 40, 50, 60, 80}) {
      // Dividing gives the number that is nearest to the decimal, which multiplying by 0.1 does not.
      const double number = exponent < 0 ? digits / std::pow(10, -exponent) : digits * std::pow(10, exponent);
      if (number >= least && number <= most && (number < 1 || number == std::floor(number))) numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace spate::advise
