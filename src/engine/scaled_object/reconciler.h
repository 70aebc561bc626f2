#pragma once

#include "engine/reconciler/reconciler.h"
#include "engine/scaled_object/connection_hold.h"
#include "engine/scaled_object/leaving_workers.h"
#include "engine/scaled_object/status.h"
#include "engine/scaled_object/takeover.h"
#include "engine/scaled_object/worker_check.h"
#include "engine/schedules/index.h"
#include "policy/recommender/recommender.h"
#include "policy/replicas/contention.h"

namespace spate {

// Runs one ScaledObject. Whenever a reading, the target or a timer calls for it, it asks the Recommender for a replica
// count, writes that count to the target, and updates the ScaledObject's status.
class ScaledObjectReconciler final : public Reconciler<ScaledObject>, private Checkpoints::Source {
 public:
  // `stored` is the object's `.status`, as an earlier process left it.
  ScaledObjectReconciler(const EngineContext& engine, ScaledObject object, const Problems& problems, JsonView stored);
  ~ScaledObjectReconciler() override;

  void update(ScaledObject object, const Problems& problems);
  void review() { evaluation_.soon(); }
  // Call when this process becomes the leader. The object starts from its stored status, as after a restart.
  void begin_acting();
  // Leaves the target to the ScaledObject called `rival`. An empty name means that this object may scale it.
  void yield_to(std::string rival);
  // Stops scaling, and restores the target's original count if the object asks for that. `has_successor` returns
  // whether another ScaledObject names the target, in which case the count is left to that object.
  Task<> retire(std::function<bool()> has_successor);

  const ScaledObject& object() const override { return object_; }
  // Which of two objects with one target may scale it: the older, or at equal ages the one that has not yielded before.
  bool outranks(const ScaledObjectReconciler& other) const;

 private:
  using Shields = std::vector<std::unique_ptr<LeavingWorkers>>;

  struct FailedWrite {
    Decision decision;
    int from;
    std::string error;
  };

  void evaluate() override;
  void configure(const Problems& problems) override;
  void resume_from(JsonView stored) override;
  Json status_fields() const override { return describe_object(object_, facts_, hpa_name_, triggers_.get()); }
  Snapshot snapshot() const override;  // In snapshot.cpp.
  std::optional<Checkpoint> checkpoint() const override;

  // Starting, and handing over to the next leader.
  void resume_trigger_failures();
  void offer_checkpoint();
  void forget_history();
  void forget_writes();
  void open_target();

  // Observing and deciding.
  void observe_during_request();
  void stop_clocks();
  std::optional<Condition> obstacle(const std::optional<Result<TargetState>>& state) const;
  void observe(const TargetState& state);
  void notice_lost_write(int replicas);
  int contested_part(int replicas) const;
  Situation situation_of(const TargetState& state) const;
  Decision decide(const Situation& situation);
  std::span<const Sample> samples() const { return triggers_ ? triggers_->samples() : std::span<const Sample>(); }
  Pace pace() const { return has_wait_target_ ? Pace::fast : object_.annotations.pace.value_or(engine_.pace); }

  // For the hpa driver.
  bool hpa_sets_count(const TargetState& state) const;
  bool cap_limits_hpa() const;
  bool steer_hpa(const Decision& decision, const TargetState& state);
  Result<HpaInputs> hpa_inputs() const;

  // Sparing busy replicas, in busy_replicas.cpp.
  std::optional<BusyReplicas> busy_replicas() const;
  BusyState busy_state(int replicas) const;
  BusyState::Check busy_check() const;
  WorkerCheck* worker_check();
  void on_workers_checked();
  void follow_workers(const Decision& decision);
  Task<bool> confirm_scale_in(int from, const Decision& decision);
  Task<Result<bool>> prepare_scale_in(int from, const Decision& decision, Shields& shields);
  Task<Shields> prepare_shields();
  void start_shields(Shields shields);

  // Going to zero behind the gateway, in gateway_routes.cpp.
  bool gateway_needs_pod() const;
  Task<Result<bool>> hold_connections(ConnectionHold& hold);
  void reconsider_hold(const Decision& latest);

  // Acting and reporting.
  bool act(const Decision& decision, const TargetState& state);
  Task<Result<bool>> scale(int from, const Decision& decision);
  std::function<bool()> still_wanted(bool scales_in) const;
  Task<> write(Decision decision, int from, Time decided_at);
  void record_write(const Decision& decision, int from, bool presumed);
  Task<> count_started(int replicas);
  void report(const Decision& decision, const TargetState& state);
  void report(ObservedStatus observed);

  std::string rival_;
  TargetFacts facts_;
  std::string hpa_name_;
  bool had_yielded_ = false;
  bool can_be_woken_ = true;
  bool has_wait_target_ = false;  // The object has the annotation, and a trigger that is a queue.
  bool has_gateway_trigger_ = false;
  bool retired_ = false;
  bool hpa_acts_ = false;
  bool preparing_hold_ = false;      // The request is waiting for the gateway, before a scale-in to zero.
  bool scaling_out_ = false;         // The last request to the target was to add replicas.
  bool writes_first_count_ = false;  // The last write went to a target that had not started.

  Recommender recommender_;
  std::unique_ptr<Takeover> takeover_;  // Null unless another process scaled the object until recently.
  int replicas_ = 0;                    // The target's count at the last decision or write.
  size_t target_uid_hash_ = 0;
  Contention contention_;
  std::optional<int> started_;  // The result of `count_started`, for the next decision.
  Time next_write_ = kLongAgo;
  Backoff retry_{100ms, 1min};
  Backoff after_conflict_{1ms, 500ms};
  std::unique_ptr<FailedWrite> failed_write_;
  // The replica count from before a write that got no answer. That write may still be applied later.
  std::optional<int> unanswered_from_;

  ScheduleIndex::Entry schedule_entry_{engine_.services, object_.meta, evaluation_};
  std::unique_ptr<HpaDelegate> hpa_delegate_;  // Null except with the hpa driver.
  std::unique_ptr<Target> target_;
  std::unique_ptr<WorkerCheck> worker_check_;    // Null unless a scale-in is due.
  std::unique_ptr<std::string> unseen_workers_;  // Why the last check could not see the workers. Null if it could.
  std::unique_ptr<TaskGroup> shielding_;         // Null until a scale-in has removed workers that could lose a job.
  Running request_;  // The request to the target that is under way. Nothing is decided until it ends.
};

}  // namespace spate
