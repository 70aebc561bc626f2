#include "engine/telemetry/snapshot.h"

#include <algorithm>
#include <array>

#include "engine/ports/worker_health.h"
#include "engine/triggers/trigger_set.h"
#include "policy/replicas/modifiers.h"
#include "policy/wait/report.h"

namespace spate {
namespace {

// In the order of State.
constexpr auto kStateNames = std::to_array<std::string_view>(
    {"Starting",    "Standby",     "Frozen",          "Invalid", "NoTarget",     "Conflict",
     "WriteFailed", "EditRefused", "Failing",         "Killed",  "GatewayError", "Paused",
     "Blind",       "Fallback",    "Scheduled",       "Capped",  "AtMaximum",    "MissingTarget",
     "Scaling",     "RateLimited", "AwaitingHPA",     "Pending", "Stabilizing",  "Busy",
     "CoolingDown", "Draining",    "BelowActivation", "Idle",    "AtMinimum",    "Steady"});
static_assert(kStateNames.size() == static_cast<size_t>(State::steady) + 1);

// The state of an object whose count is set by an HPA, or by spate's imitation of the HPA's cycle.
State between_cycles(const Snapshot& snapshot) {
  const int current = *snapshot.replicas;
  const int wanted = snapshot.decision->wanted.value_or(current);
  if (wanted == current) return State::steady;
  if (wanted > current && current >= snapshot.decision->bounds.most) return State::at_maximum;
  if (wanted < current && current <= std::max(snapshot.decision->bounds.least, 1)) return State::at_minimum;
  return State::awaiting_hpa;
}

State state_for_reason(const Snapshot& snapshot) {
  switch (snapshot.decision->why) {
    case Why::load: return State::steady;
    case Why::at_minimum: return State::at_minimum;
    case Why::at_maximum: return State::at_maximum;
    case Why::idle: {
      const auto lead = snapshot.leading_metric();
      return lead && lead->metric.value > 0 ? State::below_activation : State::idle;
    }
    case Why::cooling_down: return State::cooling_down;
    case Why::blind: return State::blind;
    case Why::paused: return State::paused;
    case Why::window: return State::stabilizing;
    case Why::rate_limit:
    case Why::first_step:
    case Why::draining: return State::rate_limited;
    case Why::growth_cap: return State::capped;
    case Why::busy: return State::busy;
    case Why::between_cycles: return between_cycles(snapshot);
    default: return State::scaling;
  }
}

// Whether the count is at a bound that a Schedule set, as opposed to one from the manifest.
bool is_scheduled(const Snapshot& snapshot, State state) {
  const CountBounds own = snapshot.manifest_bounds();
  const CountBounds& held = snapshot.decision->bounds;
  if (state == State::at_maximum) return held.most < own.most;
  const bool low = state == State::at_minimum || state == State::idle || state == State::below_activation;
  return low && held.rest > own.rest && snapshot.replicas == held.rest;
}

// Whether items will wait too long, for a cause that `state` does not name.
bool misses_target(const Snapshot& snapshot, State state) {
  using Obstacle = WaitReport::Obstacle;
  const WaitReport* wait = snapshot.wait;
  if (wait == nullptr || wait->obstacle == Obstacle::none) return false;
  if (wait->obstacle != Obstacle::throughput && wait->expected_wait <= wait->target) return false;
  return state != State::at_maximum && state != State::capped && state != State::rate_limited &&
         state != State::below_activation && state != State::blind;
}

// Whether a wait target keeps the last replicas, and will remove them without waiting for the cooldown.
bool skips_cooldown(const Snapshot& snapshot) {
  const WaitReport* wait = snapshot.wait;
  return wait != nullptr && wait->replicas > 0 && wait->releases_early() && !snapshot.object->sets_cooldown &&
         snapshot.decision->why != Why::between_cycles;
}

State state_of(const Snapshot& snapshot) {
  const Decision& decision = *snapshot.decision;
  if (decision.why == Why::paused) return State::paused;
  if (decision.fallback) return State::fallback;
  if (!snapshot.cause.empty()) return State::blind;
  if (decision.replicas != snapshot.replicas) return State::scaling;
  if (snapshot.triggers != nullptr && !snapshot.triggers->all_reported()) return State::starting;
  const State state = state_for_reason(snapshot);
  if (is_scheduled(snapshot, state)) return State::scheduled;
  if (misses_target(snapshot, state)) return State::missing_target;
  const bool settled = state == State::steady || state == State::at_minimum;
  const bool rests_next = settled || state == State::awaiting_hpa ||
                          (state == State::stabilizing && decision.cooldown_ends_at - 1s <= decision.review_at);
  if (decision.cooldown_ends_at != kNever && rests_next && !skips_cooldown(snapshot)) return State::cooling_down;
  return settled && snapshot.ready < snapshot.replicas ? State::pending : state;
}

}  // namespace

std::string_view name_of(State state) { return kStateNames.at(static_cast<size_t>(state)); }

std::vector<std::string_view> state_names() { return {kStateNames.begin(), kStateNames.end()}; }

bool is_trouble(State state) {
  return is_scaling_error(state) || state == State::missing_target || state == State::edit_refused ||
         state == State::failing || state == State::killed || state == State::gateway_error;
}

bool is_scaling_error(State state) {
  return state == State::invalid || state == State::no_target || state == State::conflict ||
         state == State::write_failed || state == State::blind || state == State::fallback;
}

std::span<const Sample> Snapshot::samples() const {
  return triggers != nullptr ? triggers->samples() : std::span<const Sample>();
}

std::optional<LeadingMetric> Snapshot::leading_metric() const {
  std::optional<LeadingMetric> best;
  int candidates = 0;
  const auto offer = [&](const Sample& sample) {
    ++candidates;
    if (!sample.reading) return;
    candidates += static_cast<int>(sample.reading->metrics.size()) - 1;
    for (const Metric& metric : sample.reading->metrics) {
      if (!best || metric.value * best->metric.target > best->metric.value * metric.target)
        best = LeadingMetric{metric};
    }
  };
  const auto all = samples();
  for (size_t i = 0; i < all.size(); ++i) {
    if (!specs()[i].in_formula) offer(all[i]);
  }
  if (!all.empty() && object != nullptr && object->modifiers) offer(CompositeModel().combine(*object, all).sample);
  if (best) best->alone = candidates == 1;
  return best;
}

std::string_view Snapshot::gateway_error() const {
  const auto all = samples();
  for (size_t i = 0; i < all.size(); ++i) {
    const bool has_gap = all[i].reading && !all[i].reading->gap.empty();
    if (has_gap && triggers->runner(i).traits().reads == TriggerTraits::Reads::gateway) return all[i].reading->gap;
  }
  return {};
}

void classify(Snapshot& snapshot) {
  snapshot.cause = snapshot.decision->error;
  if (snapshot.cause.empty() && snapshot.triggers != nullptr) snapshot.cause = snapshot.triggers->errors();
  snapshot.state = state_of(snapshot);
  if (snapshot.state == State::blind && snapshot.cause.empty() && snapshot.triggers != nullptr)
    snapshot.cause = snapshot.triggers->gaps();
}

void put_trouble_first(Snapshot& snapshot) {
  const State sizing = snapshot.sizing = snapshot.state;
  const bool has_gateway_error = !snapshot.gateway_error().empty();
  // A gateway that counts connections leaves the object blind when it fails, which is the lesser news.
  const bool is_blind_through_gateway =
      sizing == State::blind && has_gateway_error && snapshot.triggers->errors().empty();
  if (sizing == State::standby || (is_scaling_error(sizing) && !is_blind_through_gateway)) return;
  const WorkerHealth* health = snapshot.health;
  const bool is_settled = sizing == State::idle || sizing == State::below_activation || sizing == State::at_minimum ||
                          sizing == State::steady;
  if (!snapshot.refused_edit.empty()) {
    snapshot.state = State::edit_refused;
  } else if (health != nullptr && health->failing > 0) {
    snapshot.state = State::failing;
  } else if (has_gateway_error) {
    snapshot.state = State::gateway_error;
  } else if (health != nullptr && health->killed > 0) {
    snapshot.state = State::killed;
  } else if (health != nullptr && health->draining > 0 && is_settled) {
    snapshot.state = State::draining;
  }
}

}  // namespace spate
