#pragma once

#include <algorithm>
#include <span>

#include "policy/brake/growth_cap.h"
#include "policy/readings/reading.h"
#include "policy/replicas/busy_hold.h"
#include "policy/schedules/limits.h"
#include "spec/objects/annotations.h"
#include "spec/objects/behavior.h"

// The input and the output of the policy that decides a ScaledObject's replica count.
namespace spate {

// The brake, as an input of a decision. With the brake an operator freezes all scaling, or caps how many replicas all
// objects together may add in a minute.
struct BrakeState {
  bool frozen = false;
  GrowthCap* cap = nullptr;  // The Recommender asks for a share, and the caller spends it.
  bool limits_hpa = false;   // The cap is keeping this object's HPA from adding all the replicas that it wants.
};

// Everything that a decision depends on, apart from the ScaledObject and its history.
struct Situation {
  Time now;
  Pace pace = Pace::fast;
  int replicas = 0;
  int ready = 0;
  Duration target_age{};                 // The longest that the target's replicas can have been running.
  std::optional<Duration> grace;         // How long a removed replica may take to finish its work.
  bool removes_unstarted_first = false;  // A scale-in removes the replicas that have not started before others.
  bool can_be_woken = true;              // If no trigger could wake the target, it always counts as active.
  std::optional<int> started;            // The answer to `Decision::needs_started_count`.
  std::span<const Sample> samples;       // One for each trigger.
  Duration hpa_period = kHpaPeriod;      // The sync period that is imitated at KEDA's pace.
  bool hpa_sets_count = false;           // A real HPA does. spate only scales to and from the idle count.
  BusyState busy;
  const ScheduleLimits* schedules = nullptr;  // Null if no Schedule sets a floor or a ceiling now.
  BrakeState brake;

  bool awaits_first_read() const {
    return std::ranges::any_of(samples, [](const Sample& sample) { return sample.taken_at == kLongAgo; });
  }
};

// The rule that had the last word on the count.
enum class Why {
  load,            // The count is what the readings ask for.
  at_minimum,      // `minReplicaCount`, or a Schedule's floor.
  at_maximum,      // `maxReplicaCount`, or a Schedule's ceiling.
  idle,            // No trigger is active, and the cooldown is over.
  cooling_down,    // No trigger is active, but the cooldown is still running.
  blind,           // A trigger cannot be read.
  paused,          // A pause annotation.
  window,          // A stabilization window.
  rate_limit,      // A scaling policy.
  first_step,      // Surge allows one step until it has seen whether the backlog lasts.
  draining,        // Surge has seen that the backlog drains without more replicas.
  taken_back,      // Replicas that have not started are removed early.
  busy,            // Replicas that are at work are kept.
  confirming,      // A scale-in waits for fresh readings.
  between_cycles,  // The count is left to the next sync of an HPA, real or imitated.
  frozen,          // The brake's freeze.
  growth_cap,      // The brake's cap on replicas added in a minute.
};

// The count that an object should have now, and why.
struct Decision {
  int replicas = 0;
  Why why = Why::load;
  std::string reason;  // The arithmetic and the limit, in words.
  // The count from which scaling policies measure this change. Like an HPA, they ignore moves to or from the idle
  // count.
  int stepped_from = 0;
  bool active = false;
  bool complete = false;  // Every trigger has a reading, or is in fallback.
  bool cooling_down = false;
  bool fallback = false;
  std::string error;   // Why the formula has no value, although its triggers have readings.
  CountBounds bounds;  // The object's own bounds, narrowed by Schedules.
  // The count that an HPA must keep: a Schedule's floor that ended within its window, or the replicas that may be busy.
  int hpa_floor = 0;

  // A scale-in is being made, confirmed or held, so the caller must keep `Situation::busy` up to date.
  bool scale_in_due = false;
  bool may_remove_busy = false;       // A pause or the bound on a hold lets this scale-in interrupt work.
  bool holds_for_brief_jobs = false;  // The hold ends, or has ended, because no long job has been seen.
  // An early scale-in may go ahead only if the workers can still be checked at least this well.
  BusyState::Check needs_check = BusyState::Check::none;
  Time hold_ends_at = kNever;  // When busy replicas stop holding up the scale-in, if they do now.

  // The caller must decide again by `review_at`, and as soon as it has the readings or the count that are asked for.
  Time review_at = kNever;
  Time needs_readings_since = kLongAgo;
  bool needs_started_count = false;

  std::optional<int> wanted;       // What the readings ask for, before any limit or delay.
  Time cooldown_ends_at = kNever;  // When the cooldown ends, if it is running.

  // The `minReplicas` and `maxReplicas` of an HPA.
  CountBounds hpa_bounds() const { return {0, std::max({bounds.least, hpa_floor, 1}), std::max(bounds.most, 1)}; }
  void review_by(Time when) { review_at = std::min(review_at, when); }
};

}  // namespace spate
