#pragma once

#include <chrono>
#include <cstdint>

#include "engine/credentials/trigger_inputs.h"
#include "engine/ports/platform.h"
#include "engine/ports/worker_probe.h"
#include "engine/triggers/configure.h"
#include "engine/triggers/read_budget.h"

namespace spate {

class ReadObserver;

// Runs one trigger and keeps its Sample up to date. It resolves the trigger's credentials and variables, rebuilds the
// source when they change, polls the source, and also reads it whenever the source announces a change (a push). All
// reads of a metered source stay within its ReadBudget.
class TriggerRunner {
 public:
  // `owner`, `spec`, `sample` and `observer`, which may be null, must outlive the runner. `changed` is called after
  // every read, and must only schedule work.
  TriggerRunner(const EngineContext& engine, const TriggerOwner& owner, const TriggerSpec& spec, Pace pace,
                Sample& sample, std::function<void()> changed, ReadObserver* observer = nullptr);

  // Says whether the workload has replicas. While it has, the trigger is read at least as often as an HPA would read
  // it.
  void set_running(bool running);
  // Starts a read, unless the sample was taken at or after `since`. The budget may delay the read until the next poll.
  void refresh(Time since);
  // Like `refresh`, for an HPA's request that is waiting for the value. Returns true if the current sample is to be
  // served: it is fresh, or the source pushes, or the budget has no read to spare. Otherwise wait for `changed`.
  bool catch_up(Time since);
  // Starts polling when this process becomes the leader. Drops any sample that was read on demand as a standby, because
  // that sample may be old.
  void wake();
  // Records that the previous leader's reads had been failing since `since`. If the first read here also fails, the
  // time until fallback counts from `since`.
  void was_failing(Time since);

  // Null unless the source can tell which workers are busy, and is worth asking now.
  std::shared_ptr<WorkerProbe> worker_probe() const;
  bool tells_workers() const { return worker_probe() != nullptr; }
  // Asks that probe, which must exist. The task may outlive the runner.
  Task<Result<WorkerReport>> ask_workers(Duration held_for) const;

  std::shared_ptr<ServiceRoute> service_route() const {
    return configured_.source ? configured_.source->service_route() : nullptr;
  }

  // When the last successful read began.
  Time asked_at() const { return asked_at_; }
  // Why there is no reading, with the type, the server and the cause. Empty while there is a reading.
  const std::string& error() const { return error_; }
  // Whether the error is only that the cluster's metrics API is down.
  bool awaits_metrics_api() const { return !error_.empty() && awaits_metrics_api_; }
  // The name of the first metric in the last reading. Before any reading, the trigger's type.
  const std::string& metric_name() const { return metric_name_.empty() ? spec_.type : metric_name_; }
  // Whether the error is in the manifest, as opposed to at the server.
  bool misconfigured() const { return misconfigured_; }
  const TriggerSpec& spec() const { return spec_; }
  TriggerTraits traits() const { return configured_.source ? configured_.traits() : TriggerTraits(); }
  bool serves_wait_target() const { return owner_.has_wait_target() && !spec_.in_formula && traits().queue; }
  // What is read, and where; empty while there is no source.
  std::string source_text() const;
  bool hears_pushes() const { return pace_ == Pace::fast && configured_.source && configured_.source->pushes(); }
  // When the next poll is due. kNever while a read is under way, or no poll is planned.
  Time polls_at() const { return poller_.pending() ? poll_due_ : kNever; }
  // How long after its planned time the last read began.
  Duration lateness() const { return lateness_; }
  int failures() const { return failures_; }
  // The warnings about the trigger's parameters that were found since the last call.
  std::vector<Problem> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void start_resolving() {
    resolving_ = Running(engine_.loop(), resolve(), [this] { resolving_ = {}; });
  }
  Task<> resolve();
  void build(const TriggerInputs& inputs, bool is_retry);
  void leave_to_hpa();
  void drop_source();
  void open_budget();
  ReadBudget::Needs budget_needs() const;
  void begin_polling();
  void on_alarm();
  void on_push();
  void read_between_polls();
  void start_reading();
  Task<> read(std::optional<Duration> quiet_for);
  QueueState queue_of(const Reading& reading) const;
  void after_reading();
  void fail_with(std::string_view error, ErrorKind kind = ErrorKind::other);
  // Whether KEDA's HPA would be reading this trigger at present.
  bool hpa_would_read() const { return running_ && !spec_.use_cached_metrics; }
  // The polling interval, before any budget lengthens it.
  Duration interval() const;
  Time next_poll() const;
  // The next time at which this source's slot comes round in a cycle of length `every`. Sources with the same
  // description get the same slot, so that they can share a read.
  Time next_slot(Duration every) const;

  const EngineContext& engine_;
  const TriggerOwner& owner_;
  const TriggerSpec& spec_;
  Sample& sample_;
  std::function<void()> changed_;
  ReadObserver* observer_;

  std::string error_;
  std::string metric_name_;
  std::vector<Problem> warnings_;
  Pace pace_;
  bool misconfigured_ = false;
  bool awaits_metrics_api_ = false;
  bool running_ = false;
  bool has_baseline_ = false;  // This source has given a reading that the next can be compared with.
  uint8_t failed_starts_ = 0;
  int failures_ = 0;
  // The shortest time between the starts of two reads that pushes ask for. It has 32 bits to save memory.
  std::chrono::duration<int32_t, std::chrono::milliseconds::period> push_gap_{};
  Duration lateness_{};
  // Set by `was_failing`.
  Time failed_before_ = kNever;
  Time refresh_since_ = kLongAgo;  // The `since` of a `refresh` that was called during a read.
  Time poll_due_ = kNever;
  Time pushed_at_ = kNever;  // The first push since the last read began.
  Time read_began_ = kLongAgo;
  Time asked_at_ = kLongAgo;
  Time failed_at_ = kLongAgo;

  Alarm poller_{engine_.loop(), [this] { on_alarm(); }};
  Alarm resolver_{engine_.loop(), [this] { start_resolving(); }};
  std::unique_ptr<TriggerInputs> inputs_;  // Null if the trigger has no inputs.
  std::unique_ptr<Dependencies> dependencies_;
  // The dependencies of a `resolve` that has not finished.
  std::unique_ptr<Dependencies> pending_dependencies_;
  ConfiguredSource configured_;
  std::unique_ptr<ReadBudget> budget_;  // Null unless the source is metered.
  Running resolving_;
  Running reading_;
};

}  // namespace spate
