#pragma once

#include <functional>
#include <memory>

#include "base/log.h"
#include "engine/ports/platform.h"
#include "engine/status/event_budget.h"
#include "engine/status/workers_condition.h"

namespace spate {

// The result of one evaluation of an object. A field that is empty is not known now, and keeps its earlier value.
struct ObservedStatus {
  std::optional<Condition> ready;
  std::optional<Condition> active;
  std::optional<Condition> fallback;
  Condition paused;
  std::vector<std::pair<std::string, bool>> activity;  // Whether each metric's trigger is active.
  std::optional<std::string> gaps;                     // What the readings lack. An empty string if nothing.
  std::optional<Condition> hpa;                        // Unlike the other conditions, it is removed if empty.
  const WorkerHealth* health = nullptr;                // Null means that all is well.
};

// The conditions that ScaledObjects and ScaledJobs share, with KEDA's reasons.
Condition ready_condition(const std::string& kind);
Condition check_failed(const std::string& kind, std::string_view message);
Condition trigger_failed(std::string_view message, bool others_are_active);
Condition active_condition(bool active, bool cooling_down);

// The fields of a status that describe its triggers.
Json describe_triggers(const std::vector<TriggerSpec>& triggers);

// An immutable Condition that shares its memory with all equal ones, because most objects show the same few.
class SharedCondition {
 public:
  SharedCondition(const Condition& condition = {});

  operator const Condition&() const { return *shared_; }
  const Condition* operator->() const { return shared_.get(); }
  bool operator==(const Condition& other) const { return *shared_ == other; }

 private:
  std::shared_ptr<const Condition> shared_;
};

// Reports on one ScaledObject or ScaledJob in its `.status`, in Kubernetes events and in the log. It reports only
// changes, and delays those that keep going back and forth.
class StatusKeeper {
 public:
  // `sink` may be null. `stored` is the status that an earlier process left. `fields` returns the fields of the status
  // other than the conditions.
  StatusKeeper(const EngineContext& engine, const ObjectMeta& meta, std::unique_ptr<StatusSink> sink, JsonView stored,
               std::function<Json()> fields);

  // Starts again from the status that is stored now, and returns that status.
  Json reload();
  // Returns when to call again, if a change is being held back.
  Time update(const ObservedStatus& observed);
  // Makes the next `update` write the status even if no condition has changed.
  void fields_changed() { dirty_ = true; }
  // Call after an edit of the object, so that the changes which follow are reported without damping.
  void edited();

  // The value of `.status.conditions`.
  Json conditions() const;

  // Posts an event, unless the object has had too many. Events with a key are exempt, because JobEvents limits those.
  void event(Event event);
  void warn(const Problem& problem);
  void log(log::Level level, std::string_view message, const Json& fields) const;

 private:
  // Delays a value that flaps. A first change passes quickly, but another within a minute must last 15 s to pass.
  class Damper {
   public:
    // Returns whether the change may be reported now. If not, lowers `review_at` to the time when it may.
    bool admits(Time now, Duration first_delay, Time& review_at);
    void withdraw() { offered_at_ = kNever; }
    Time offered_at() const { return offered_at_; }

   private:
    Time offered_at_ = kNever;
    Time admitted_at_ = kLongAgo;
  };

  void start_from(JsonView stored);
  void update_ready(const Condition& ready, Time& review_at);
  void update_active(const Condition& active, Time& review_at);
  void update_switch(SharedCondition& shown, const Condition& wanted, std::string_view on, std::string_view off);
  void update_gaps(const std::string& gaps, Time& review_at);
  void update_workers(const WorkerHealth* health, Time& review_at);
  void write();

  const EngineContext& engine_;
  const ObjectMeta& meta_;
  std::unique_ptr<StatusSink> sink_;
  std::function<Json()> fields_;

  SharedCondition ready_;
  SharedCondition active_;
  SharedCondition fallback_;
  SharedCondition paused_;
  std::optional<SharedCondition> hpa_;
  std::unique_ptr<WorkersCondition> workers_;  // Null while the object has no such condition.
  std::vector<std::pair<std::string, bool>> activity_;
  std::string gaps_;
  std::optional<WallTime> last_active_;
  bool dirty_ = true;
  bool posts_warnings_ = true;
  int events_left_out_ = 0;

  Damper recovery_;
  Damper new_cause_;
  Damper going_idle_;
  Damper activity_change_;
  Damper gaps_change_;
  EventBudget<20, 30> event_budget_;
  log::FailureLog failure_log_;
};

// The condition of that type in `status`. If there is none, its status is Unknown.
Condition find_condition(JsonView status, const std::string& type);

}  // namespace spate
