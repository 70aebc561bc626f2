#pragma once

#include <algorithm>

#include "engine/status/status_keeper.h"
#include "engine/telemetry/decision_recorder.h"
#include "engine/triggers/trigger_set.h"

namespace spate {

// The part that the reconcilers of ScaledObjects and ScaledJobs have in common. It holds the object, its running
// triggers and its status, and calls `evaluate` whenever the `evaluation_` alarm rings.
template <class Object>
class Reconciler {
 public:
  const ObjectMeta& meta() const { return object_.meta; }

 protected:
  // `platform` opens the status sink. `stored` is the object's `.status`, as an earlier process left it.
  Reconciler(const EngineContext& engine, auto& platform, Object object, JsonView stored)
      : engine_(engine),
        object_(std::move(object)),
        status_(engine, object_.meta, platform.open_status_sink(object_.meta), stored,
                [this] { return status_fields(); }) {}
  ~Reconciler() = default;

  // Decides, acts and reports.
  virtual void evaluate() = 0;
  // Applies a new or edited object and the problems found in it. It must call `set_problems`.
  virtual void configure(const Problems& problems) = 0;
  // Starts from the `.status` that the previous leader left.
  virtual void resume_from(JsonView stored) = 0;
  // The fields of `.status` other than the conditions.
  virtual Json status_fields() const = 0;
  // How the object appears in the live API and the metrics.
  virtual Snapshot snapshot() const = 0;

  bool acting() const { return has_led_ && engine_.write_gate.acting(); }

  // Call when this process becomes the leader. The first time, it starts the object as after a restart and returns
  // true.
  bool begin_leading() {
    if (std::exchange(has_led_, true)) return false;
    resume_from(status_.reload());
    if (triggers_) triggers_->wake();
    // A standby reports no warnings, so all of them count as new.
    configure(std::exchange(problems_, {}));
    return true;
  }

  bool is_unchanged(const Object& object, const Problems& problems) const {
    return object == object_ && problems.all() == problems_.all();
  }

  // Stops the triggers if the edit has changed them.
  void replace_object(Object edited) {
    if (edited.triggers == object_.triggers) {
      // The running triggers point into this vector, so it must survive the edit.
      edited.triggers.swap(object_.triggers);
    } else {
      triggers_.reset();
    }
    object_ = std::move(edited);
    status_.edited();
  }

  // Also reports the warnings that are new.
  void set_problems(const Problems& problems) {
    for (const auto& problem : problems.all()) {
      if (has_led_ && problem.severity == Severity::warning && std::ranges::count(problems_.all(), problem) == 0)
        status_.warn(problem);
    }
    problems_ = problems;
  }

  // Starts the triggers, unless they already run with these settings. Returns whether it started them.
  bool start_triggers(TriggerOwner owner, Pace pace) {
    if (triggers_ && triggers_->runs(owner, pace)) return false;
    triggers_ = std::make_unique<TriggerSet>(
        engine_, std::move(owner), object_.triggers, pace, [this] { evaluation_.soon(); }, recorder_);
    return true;
  }

  void report_trigger_warnings() {
    if (!triggers_) return;
    for (const auto& warning : triggers_->take_warnings()) status_.warn(warning);
  }

  // The Ready condition, if the manifest or a trigger's configuration has an error.
  std::optional<Condition> configuration_error() const {
    if (problems_.has_errors()) return check_failed(object_.meta.kind, problems_.error_text());
    if (triggers_ && triggers_->misconfigured()) return check_failed(object_.meta.kind, triggers_->errors());
    return std::nullopt;
  }

  // Ends an evaluation.
  void update_status(const ObservedStatus& observed) {
    evaluation_.no_later_than(status_.update(observed));
    recorder_.reported();
  }

  const EngineContext& engine_;
  Object object_;
  Problems problems_;
  bool has_led_ = engine_.write_gate.acting();  // False while this process has only been a standby.
  DecisionRecorder recorder_{engine_.services, object_.meta, [this] { return snapshot(); }};
  Alarm evaluation_{engine_.loop(), [this] { evaluate(); }};
  StatusKeeper status_;
  std::unique_ptr<TriggerSet> triggers_;  // Null while the object is paused or has errors.
};

}  // namespace spate
