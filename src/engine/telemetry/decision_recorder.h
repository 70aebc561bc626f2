#pragma once

#include "engine/telemetry/object_registry.h"
#include "engine/telemetry/snapshot.h"
#include "engine/triggers/read_observer.h"

namespace spate {

class UsageMeter;

// Records what one object's reconciler decides and does, for `spate explain`, the dashboard and /metrics. It also lists
// the object in the ObjectRegistry. Nothing that it records affects scaling.
class DecisionRecorder final : public ReadObserver, NonCopyable {
 public:
  // `meta` must outlive the recorder, and keep its kind, namespace and name. `take_snapshot` describes the object as it
  // is when called.
  DecisionRecorder(ServiceLocator& services, const ObjectMeta& meta, std::function<Snapshot()> take_snapshot);
  ~DecisionRecorder() override;

  void read_ended(const TriggerSpec& trigger, const QueueRead* queue) override;
  // `pending` is true if the decision calls for a change that the target has not yet accepted.
  void decided(const Decision& decision, bool pending, std::span<const Sample> samples);
  // Records the target's observed count. A change that spate did not make is attributed to `writer`.
  void counted(int replicas, const std::string& writer);
  // Call when another workload has become the target, whose first count is then no change.
  void forget_count() { count_ = ChartPoint::kUnknownCount; }
  void scaled(int from, int to, std::string_view reason);
  // Call `job_accepted` when the first Job of a batch has been created, and `jobs_created` after the whole batch.
  void job_accepted() { record_reaction(registry_.reactions_.jobs); }
  void jobs_created(int count, std::string_view reason);
  // Call at the end of each evaluation, to record any change of state and the next chart point.
  void reported();
  // Removes the object and its history from the registry.
  void leave();

  const ObjectMeta& meta() const { return meta_; }
  Snapshot snapshot() const;
  const Decision* decision() const { return decided_at_ == kLongAgo ? nullptr : &decision_; }
  Time decided_at() const { return decided_at_; }
  // When the replica count last changed. kLongAgo if this process has seen no change.
  Time changed_at() const { return changed_at_; }
  // The number of evaluations that ended in a state for which `is_scaling_error` is true.
  int errors() const { return errors_; }

  // Oldest first.
  std::vector<PastDecision> decisions() const { return registry_.decisions_.read(decisions_); }
  std::vector<ChartPoint> chart() const;
  // Null until the object has had a replica or an item.
  const UsageMeter* usage() const { return usage_.get(); }
  // When this process began to measure the object's usage. kNever until it leads, and has found the target or an item.
  Time watched_since() const { return watched_since_; }

 private:
  void record_reaction(Histogram& histogram);
  void add_to_history(int from, int to, State state, std::string_view reason);
  void record_state(const Snapshot& snapshot);
  void record_point(const Snapshot& snapshot);
  void record_usage(const Snapshot& snapshot);
  void start_measuring();

  ServiceLocator& services_;
  ObjectRegistry& registry_;
  const ObjectMeta& meta_;
  std::function<Snapshot()> take_snapshot_;

  Decision decision_;
  Time decided_at_ = kLongAgo;
  // When the change that is still pending was first called for.
  Time pending_since_ = kNever;
  Time changed_at_ = kLongAgo;
  Time watched_since_ = kNever;
  int count_ = ChartPoint::kUnknownCount;
  int errors_ = 0;
  State state_ = State::starting;
  bool registered_ = true;
  // The newest point is kept here, so that an object that never changes takes no slot in the History.
  ChartPoint point_;
  HistoryList decisions_;
  HistoryList points_;
  std::unique_ptr<UsageMeter> usage_;
};

}  // namespace spate
