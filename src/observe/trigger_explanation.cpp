// The part of explanation.h that describes a single trigger, and the functions that format amounts and durations.

#include <cmath>

#include "base/text.h"
#include "engine/triggers/trigger_runner.h"
#include "engine/triggers/trigger_set.h"
#include "observe/explanation.h"
#include "observe/wait_explanation.h"
#include "policy/readings/pod_usage.h"
#include "policy/replicas/demand.h"

namespace spate {
namespace {

std::string amount_in_words(std::string_view unit, const Metric& metric) {
  std::string amount = amount_text(metric, metric.value);
  if (metric.pods) return amount + (metric.pods->goal.utilization ? " of the pods' requests" : " a pod");
  return unit.empty() ? amount : fmt::format("{} {}{}", amount, unit, metric.value == 1 ? "" : "s");
}

std::string describe_metric(const Snapshot& snapshot, const TriggerRunner& runner, const Metric& metric) {
  const TriggerSpec& trigger = runner.spec();
  std::string amount = amount_in_words(runner.traits().unit, metric);
  if (trigger.in_formula) return amount + ", which goes into the formula";
  if (metric.exact) return amount;
  if (runner.serves_wait_target() && sizes_for_wait(snapshot)) return amount + ", which the wait target sizes for";
  const bool each =
      !metric.pods && trigger.metric_type.value_or(MetricType::average_value) == MetricType::average_value;
  const char* share = snapshot.job != nullptr ? " a Job" : each ? " a replica" : "";
  return fmt::format("{}, against a target of {}{}", amount, amount_text(metric, metric.target), share);
}

std::string describe_activity(const TriggerRunner& runner, const Reading& reading) {
  const TriggerSpec& trigger = runner.spec();
  if (trigger.in_formula || runner.traits().reads_pod_resources()) return "";
  const auto activation = activation_of(trigger);
  if (!activation) return reading.active ? " Active." : " Not active.";
  return fmt::format(" {}: {} is {}.", reading.active ? "Active" : "Not active", activation->parameter,
                     format_number(activation->threshold));
}

std::string describe_next_read(const TriggerRunner& runner, Time now) {
  if (runner.hears_pushes()) return ", and again as soon as it changes";
  return runner.polls_at() == kNever ? "" : ", and again in " + duration_text(runner.polls_at() - now);
}

std::string describe_failure(const Snapshot& snapshot, const TriggerRunner& runner, const Sample& sample, Time now) {
  if (!sample.failing_since) return runner.error();
  std::string text = fmt::format("Failing for {}; tried {} ago{}. {}", duration_text(now - *sample.failing_since),
                                 duration_text(now - sample.taken_at), describe_next_read(runner, now), runner.error());
  if (snapshot.object == nullptr || !snapshot.object->fallback) return text;
  return fmt::format("{}. Failures counted: {}; fallback applies above {}.", text,
                     count_failures(sample, snapshot.object->polling_interval),
                     snapshot.object->fallback->failure_threshold);
}

}  // namespace

std::string amount_text(const Metric& metric, double amount) {
  constexpr double kMebibyte = 1 << 20;
  if (!metric.pods) return format_number(amount);
  const UsageGoal& goal = metric.pods->goal;
  if (goal.utilization) return format_number(amount) + "%";
  return goal.cpu ? format_number(std::round(amount * 1000)) + "m"
                  : format_number(std::round(amount / kMebibyte * 10) / 10) + "Mi";
}

std::optional<Activation> activation_of(const TriggerSpec& trigger) {
  for (const auto& [name, text] : trigger.metadata) {
    if (!name.starts_with("activation")) continue;
    if (const auto threshold = parse_number(trim(text))) return Activation{printable(name), *threshold};
  }
  return std::nullopt;
}

std::string duration_text(Duration duration) {
  if (duration >= 1ms && duration < 1s) return fmt::format("{} ms", duration / 1ms);
  if (duration < 1ms) return "0 s";
  const auto seconds = std::chrono::round<std::chrono::seconds>(duration).count();
  const auto both = [](int64_t large, const char* large_unit, int64_t small, const char* small_unit) {
    return small == 0 ? fmt::format("{} {}", large, large_unit)
                      : fmt::format("{} {} {} {}", large, large_unit, small, small_unit);
  };
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return both(seconds / 60, "min", seconds % 60, "s");
  return both(seconds / 3600, "h", seconds / 60 % 60, "min");
}

std::string describe_trigger(const Snapshot& snapshot, size_t index, Time now) {
  if (snapshot.triggers == nullptr) return "Not being read.";
  const TriggerRunner& runner = snapshot.triggers->runner(index);
  const Sample& sample = snapshot.samples()[index];
  if (!runner.error().empty()) return describe_failure(snapshot, runner, sample, now);
  if (!sample.reading) return "Not read yet.";
  const Reading& reading = *sample.reading;
  if (reading.metrics.empty()) return "The HPA reads it.";
  std::vector<std::string> metrics;
  metrics.reserve(reading.metrics.size());
  for (const Metric& metric : reading.metrics) {
    metrics.push_back((reading.metrics.size() > 1 ? printable(metric.name) + " is " : "") +
                      describe_metric(snapshot, runner, metric));
  }
  // What is wrong at the gateway has a sentence of its own in the explanation.
  const bool shows_gap = !reading.gap.empty() && runner.traits().reads != TriggerTraits::Reads::gateway;
  return fmt::format("{}{}.{} Read {} ago{}.{}", join(metrics, "; "),
                     reading.detail.empty() ? "" : ": " + reading.detail, describe_activity(runner, reading),
                     duration_text(now - sample.taken_at), describe_next_read(runner, now),
                     shows_gap ? " Incomplete: " + reading.gap + "." : "");
}

}  // namespace spate
