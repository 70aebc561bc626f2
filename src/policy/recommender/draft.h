#pragma once

#include "policy/replicas/demand.h"
#include "policy/replicas/stabilizer.h"
#include "policy/wait/report.h"

namespace spate {

// A Decision while the Recommender is working on it, together with its inputs. It keeps the count, the cause and the
// reason in words consistent with each other, and lives for one call of the Recommender.
struct DecisionDraft {
  const ScaledObject& object;
  const Situation& situation;
  CountBounds bounds;
  int floor;  // The lowest count while a trigger is active.
  int from;   // The current count, or `floor` for a target that is waking.
  Demand demand;
  Stabilizer::Lengths windows;
  Decision decision;
  bool needs_fresh_readings = false;  // If the decision ends up as a scale-in.
  bool checked_freshness = false;
  const WaitReport* wait = nullptr;  // Null unless a wait target has proposed a count.

  bool fast() const { return situation.pace == Pace::fast; }
  bool waking() const { return situation.replicas < floor; }
  // Whether the HPA that KEDA would create has no `behavior`. Pausing one direction gives that HPA a `behavior` too.
  bool hpa_without_behavior() const {
    return !fast() && !object.behavior.given && !object.annotations.scale_in_paused &&
           !object.annotations.scale_out_paused;
  }

  // Sets the count, replacing any earlier choice. `limit` says in words what kept the count from the demand.
  void choose(int replicas, Why why, std::string_view limit = {});
  // Like `choose`, for a move that an HPA would not make, and that therefore uses up no scaling policy.
  void jump(int replicas, Why why, std::string_view limit) {
    choose(replicas, why, limit);
    decision.stepped_from = replicas;
  }

  // Like `choose`, for the demand after the bounds and the stabilization windows. Works out which of them applied.
  void choose_stabilized(int replicas);
  void review_in(std::optional<Duration> delay) {
    if (delay) decision.review_by(situation.now + *delay);
  }

  // Names the Schedule in the reason, if the bound that set the count is a Schedule's.
  void name_schedule();
  // Raises the count if it would remove a replica that is at work, for as long as `hold` allows.
  void spare_busy(BusyHold& hold);
};

}  // namespace spate
