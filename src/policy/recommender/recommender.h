#pragma once

#include <memory>

#include "policy/recommender/draft.h"
#include "policy/replicas/cooldown.h"
#include "policy/replicas/freshness.h"
#include "policy/replicas/hpa_cycle.h"
#include "policy/replicas/rate_limit.h"
#include "policy/replicas/schedule_floor.h"
#include "policy/replicas/surge.h"
#include "policy/replicas/unstarted.h"

namespace spate {

// Decides the replica count of one ScaledObject. It does no I/O and reads no clock, and assumes that the situation it
// was last given has lasted until its next call.
//
// DemandModel and WaitSizer say how many replicas the readings need. Each of the other members is one rule that delays
// or limits a move towards that count, and this class applies them in order.
class Recommender {
 public:
  explicit Recommender(Past past = {});
  Recommender(Recommender&& other) noexcept;
  Recommender& operator=(Recommender&& other) noexcept;
  ~Recommender();

  // Call before the first decision, for an object that another process has scaled until now. With no checkpoint from
  // that process, the windows start again, and scale-down policies are assumed to have just been used up.
  void take_over(const Checkpoint* checkpoint, Time now);
  // Records a change of count that may be spate's own: a late write by the previous leader, or a write by this process
  // that got no answer.
  void presume_scaled(const ScaledObject& object, int from, int to, Time now);

  Decision decide(const ScaledObject& object, const Situation& situation);
  // Takes in the readings while an earlier decision is still being carried out, so that the windows and the cooldown
  // miss none of them. The result describes the demand, but has no count to act on.
  Decision observe(const ScaledObject& object, const Situation& situation);
  // Records that `decision` was carried out. `presumed` is true if its write got no answer, but the count now matches.
  void scaled(const ScaledObject& object, const Decision& decision, Time now, bool presumed = false);
  // Stops the windows and the cooldown until the next decision, for a time in which nothing can be decided.
  void stop_clocks(Time now);
  // Like `stop_clocks`, but afterwards the windows start again from the target's count.
  void pause(Time now);
  // Forgets what was worked out from the previous triggers.
  void triggers_changed();

  const RateLimit& rate_limit() const { return rate_limit_; }
  // Null unless a wait target took part in the last decision.
  const WaitReport* wait_report() const;

 private:
  struct WaitTarget;

  Decision decide_without_brake(const ScaledObject& object, const Situation& situation);
  void apply_brake(Decision& decision, const Situation& situation) const;
  DecisionDraft assess(const ScaledObject& object, const Situation& situation);
  void add_wait_target(DecisionDraft& draft);
  static void raise_hpa_floor(DecisionDraft& draft);
  bool wait_target_is_idle(const DecisionDraft& draft) const;
  void advance(Time now);
  void end_recommendation(Time now);
  void recommend(const DecisionDraft& draft);
  void restart_scale_in_delays(int replicas);
  void follow_schedule_floor(const DecisionDraft& draft);

  void choose_count(DecisionDraft& draft);
  bool try_deactivating(DecisionDraft& draft);
  void follow_demand_in_cycles(DecisionDraft& draft);
  void follow_demand(DecisionDraft& draft);
  void limit_scale_out(DecisionDraft& draft, int wanted);
  void limit_scale_in(DecisionDraft& draft, int wanted);
  void remove_unstarted(DecisionDraft& draft, int recommended);
  bool require_fresh_readings(DecisionDraft& draft,
                              FreshnessCheck::Validity validity = FreshnessCheck::Validity::expires);

  DemandModel demand_model_;
  std::optional<int> recommendation_;  // Goes into the windows as time passes.
  ReadingClocks clocks_;
  Stabilizer stabilizer_;
  Cooldown cooldown_;
  RateLimit rate_limit_;
  Surge surge_;
  BusyHold busy_hold_;
  FreshnessCheck freshness_;
  UnstartedReplicas unstarted_;
  ScheduleFloor schedule_floor_;
  std::unique_ptr<HpaCycle> cycle_;   // Null except at KEDA's pace.
  std::unique_ptr<WaitTarget> wait_;  // Null until the queue of an object with a wait target has been read.
};

}  // namespace spate
