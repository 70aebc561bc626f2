// Turns the readings of a ScaledObject's triggers into the number of replicas that they need, with the HPA's formulas.
#include "policy/replicas/demand.h"

#include <algorithm>
#include <cmath>

#include "base/quantity.h"
#include "base/text.h"
#include "policy/readings/pod_usage.h"
#include "policy/replicas/rate_limit.h"

namespace spate {
namespace {

// The HPA works in whole thousandths, which keeps 0.3 / 0.1 from rounding up to 4.
double thousandths(double value) { return std::round(std::min(value, 1e300) * 1000); }
double in_targets(const Metric& metric) {
  return thousandths(metric.value) / std::max(thousandths(metric.target), 1.0);
}

// For an AverageValue metric: the value divided by the target for one replica.
void add_average(const Metric& metric, const Behavior& behavior, int current, Demand& demand) {
  const double load = in_targets(metric);
  const int needed = to_count(std::ceil(load));
  if (metric.exact) return propose(demand, needed, fmt::format("{} asks for {}", metric.name, needed), true);
  demand.backlog = std::max(demand.backlog, load);
  // A Kafka lag that was capped or rounded to fit the partitions stands for one exact count, so no tolerance applies.
  const bool is_adjusted = metric.uncapped > 0 && metric.uncapped != metric.value;
  const bool tolerated = needed != current && !is_adjusted && behavior.tolerates(load / current);
  propose(demand, tolerated ? current : needed,
          fmt::format("{} is {} at {} a replica, which {} {}", metric.name, format_number(metric.value),
                      format_number(metric.target), tolerated ? "is within tolerance of" : "needs",
                      tolerated ? current : needed),
          false);
}

// For a Value metric: the ready replicas times the ratio of the value to its target.
int scale_by_ratio(double ratio, const Behavior& behavior, int current, int ready) {
  if (ready == 0 || behavior.tolerates(ratio)) return current;
  const int needed = to_count(std::ceil(ratio * ready));
  // While the metric is above its target, replicas that are still starting must not cause a scale-in.
  return ratio > 1 ? std::max(needed, current) : needed;
}

std::string describe_ratio(const Metric& metric, int ready) {
  const char* unit = metric.pods && metric.pods->goal.utilization ? "%" : "";
  const std::string pods = metric.pods ? fmt::format("{} pods measured and {} not", metric.pods->counted.pods,
                                                     metric.pods->missing.pods + metric.pods->unready.pods)
                                       : fmt::format("{} ready", ready);
  return fmt::format("{} is {}{} against a target of {}{} with {}", metric.name, format_number(metric.value), unit,
                     format_number(metric.target), unit, pods);
}

// A target at zero has no pods to measure, so nothing is missing.
bool is_partial(const Reading& reading, const Situation& situation) {
  return reading.partial && (!reading.no_pods || situation.replicas > 0);
}

void add_unreadable(const ScaledObject& object, const Situation& situation, const Sample& sample, std::string_view name,
                    Demand& demand) {
  const auto count = fallback_replicas(object, sample, situation.replicas);
  if (!count) {
    demand.complete = false;
    return;
  }
  demand.active = demand.active_without_queues = demand.fallback = true;
  propose(demand, *count, fmt::format("{} keeps failing, so fallback asks for {}", name, *count), true);
}

}  // namespace

void propose(Demand& demand, int replicas, std::string basis, bool certain) {
  if (certain) demand.certain = std::max(demand.certain, replicas);
  if (demand.replicas >= replicas) return;
  demand.replicas = replicas;
  demand.basis = std::move(basis);
}

int count_failures(const Sample& sample, std::optional<Duration> polling_interval) {
  if (!sample.failing_since) return 0;
  const Duration cadence = std::min(polling_interval.value_or(kHpaPeriod), kHpaPeriod);
  // The margin keeps a read that ends a little early from delaying the count by a whole period.
  return 1 + static_cast<int>((sample.taken_at - *sample.failing_since + cadence / 20) / cadence);
}

std::optional<int> fallback_replicas(const ScaledObject& object, const Sample& sample, int current) {
  if (!object.fallback || count_failures(sample, object.polling_interval) <= object.fallback->failure_threshold)
    return std::nullopt;
  switch (object.fallback->mode) {
    case Fallback::Mode::current: return current;
    case Fallback::Mode::current_if_higher: return std::max(current, object.fallback->replicas);
    case Fallback::Mode::current_if_lower: return std::min(current, object.fallback->replicas);
    default: return object.fallback->replicas;
  }
}

Demand DemandModel::assess(const ScaledObject& object, const Situation& situation, int current) {
  Demand demand{.active = object.annotations.force_activation || !situation.can_be_woken};
  demand.active_without_queues = demand.active;
  for (size_t trigger = 0; trigger < situation.samples.size(); ++trigger) {
    const TriggerSpec& spec = object.triggers[trigger];
    const Sample& sample = situation.samples[trigger];
    if (!sample.reading) forget(trigger);
    // Fallback does not apply to cpu and memory.
    if (sample.reading ? is_partial(*sample.reading, situation) : spec.is_resource()) demand.complete = false;
    if (spec.in_formula || (!sample.reading && spec.is_resource())) continue;
    add(object, situation, current, {sample, trigger, spec.type, spec.metric_type, spec.use_cached_metrics}, demand);
  }
  if (object.modifiers) {
    Composite composite = composite_.combine(object, situation.samples);
    add(object, situation, current,
        {composite.sample, object.triggers.size(), "the formula", object.modifiers->metric_type}, demand);
    if (!composite.sample.reading) forget(object.triggers.size());
    demand.fallback = demand.fallback || composite.fallback;
    demand.error = std::move(composite.error);
  }
  return demand;
}

// Drops a failing trigger's proposals, so that they do not come back after the outage.
void DemandModel::forget(size_t trigger) {
  std::erase_if(held_, [trigger](const Held& held) { return held.trigger == trigger; });
}

void DemandModel::add(const ScaledObject& object, const Situation& situation, int current, const Input& input,
                      Demand& demand) {
  const auto& reading = input.sample.reading;
  if (!reading) return add_unreadable(object, situation, input.sample, input.name, demand);
  demand.active = demand.active || reading->active;
  // `useCachedMetrics` asks for no reads besides the polls.
  if (!input.cached) demand.read_at = std::min(demand.read_at, input.sample.taken_at);
  if (reading->queue) return;
  demand.active_without_queues = demand.active_without_queues || reading->active;
  const bool average = input.metric_type.value_or(MetricType::average_value) == MetricType::average_value;
  for (size_t index = 0; index < reading->metrics.size(); ++index) {
    if (const Metric& metric = reading->metrics[index]; (average && !metric.pods) || metric.exact) {
      add_average(metric, object.behavior, current, demand);
    } else {
      add_proportional(object, situation, current, input, index, demand);
    }
  }
}

void DemandModel::add_proportional(const ScaledObject& object, const Situation& situation, int current,
                                   const Input& input, size_t index, Demand& demand) {
  const Metric& metric = input.sample.reading->metrics[index];
  const size_t trigger = input.trigger;
  auto held = std::ranges::find_if(held_, [&](const Held& h) { return h.trigger == trigger && h.metric == index; });
  bool holding = false;
  if (held == held_.end()) {
    held = held_.emplace(held_.end());
  } else if (situation.pace == Pace::fast && (held->until || held->made_at_count != situation.replicas)) {
    if (!held->until) held->until = situation.now + kHpaPeriod;
    if (situation.now < *held->until) demand.review_at = std::min(demand.review_at, *held->until);
    holding = situation.now < *held->until || (metric.sampled_at && metric.sampled_at == held->sampled_at);
  }
  if (!holding) {
    const int needed = metric.pods ? replicas_for_usage(*metric.pods, object.behavior, current, situation.pace)
                                   : scale_by_ratio(in_targets(metric), object.behavior, current, situation.ready);
    const bool stepped =
        situation.pace == Pace::fast && !object.behavior.up && needed > hpa_step(current, object.behavior.given);
    *held = {trigger,
             index,
             stepped ? hpa_step(current, object.behavior.given) : needed,
             situation.replicas,
             metric.sampled_at,
             {},
             fmt::format("{}, which needs {}{}", describe_ratio(metric, situation.ready), needed,
                         stepped ? ", a step at a time" : "")};
  }
  // Another trigger may have added pods since the proposal was made.
  if (metric.pods && hides_load(*metric.pods, situation.pace) && held->proposal < current)
    return propose(demand, current, fmt::format("{} has no sample for some pods", metric.name), true);
  propose(demand, held->proposal, held->basis, true);
}

}  // namespace spate
