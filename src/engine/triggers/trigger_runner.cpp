// Runs one trigger: builds its source from its credentials, and reads the source at each poll and push.

#include "engine/triggers/trigger_runner.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/concurrency.h"
#include "base/semaphore.h"
#include "base/text.h"
#include "engine/credentials/secret_stores.h"
#include "engine/ports/counters.h"
#include "engine/ports/current_object_store.h"
#include "engine/triggers/read_observer.h"

namespace spate {
namespace {

// KEDA's default `pollingInterval`.
constexpr Duration kKedaInterval = 30s;
// A source that pushes is still polled this often, in case a push is lost.
constexpr Duration kPushBackstopInterval = 1min;
// Polling may use up about this share of a wait target, and is made at most this many times as frequent for it.
constexpr int kPollsInWaitTarget = 10;
constexpr int kMostPollSpeedUp = 5;
constexpr Duration kResolveRetry = 5s;
constexpr Duration kMaxStartRetry = 5min;
// The first push is read at once. While pushes keep coming, the gap between reads doubles up to the maximum.
constexpr auto kMinPushGap = 5ms;
constexpr auto kMaxPushGap = 200ms;
// Polls are spread over this many slots of their interval. The slots are few, so that polls go out in batches.
constexpr int kPollSlots = 20;
// A metered service may limit the calls in each second, so its polls must not be batched.
constexpr int kMeteredPollSlots = 1000;
constexpr Duration kProbeTimeout = 15s;
constexpr size_t kMaxErrorLength = 1000;

// Limits how many triggers resolve their references at once. After a start or a relist, thousands would otherwise hold
// temporary data at the same time, and leave the heap fragmented. A permit is given back after kMaxHold, so that a slow
// lookup does not block the other triggers.
struct ResolveLimiter {
  static constexpr int kConcurrency = 64;
  static constexpr Duration kMaxHold = 250ms;

  explicit ResolveLimiter(ServiceLocator& /*services*/) {}

  Semaphore permits{kConcurrency};
};

bool refers_to_objects(const TriggerSpec& spec) {
  return spec.authentication ||
         std::ranges::any_of(spec.metadata, [](const auto& entry) { return entry.first.ends_with(kFromEnv); });
}

// Rejects a reading that is empty or not finite, and raises negative values to zero.
Result<Reading> validated(Result<Reading> reading) {
  if (!reading) return reading;
  if (reading->metrics.empty()) return fail("no value");
  for (auto& metric : reading->metrics) {
    if (!std::isfinite(metric.value) || !std::isfinite(metric.target))
      return fail("{} is not a finite number", metric.name);
    metric.value = std::max(metric.value, 0.0);
  }
  return reading;
}

// Sources keep secrets out of their own messages, but a server's reply may quote one.
std::string redact_all(std::string text, const std::vector<Secret>& secrets) {
  for (const auto& secret : secrets) text = redact(std::move(text), secret.reveal());
  return text;
}

// Lists the keys that the trigger's Secrets and ConfigMaps lack. A missing key is allowed, but may be why a read fails.
std::string describe_missing_keys(const TriggerInputs* inputs) {
  if (inputs == nullptr) return {};
  std::string text;
  for (const auto& [name, problem] : inputs->unset) text += "; " + problem.cause;
  return text;
}

// The requests that the trigger's source has made so far.
int64_t count_calls(ServiceLocator& services, const TriggerSpec& spec) {
  const auto counters = services.get<Counters>().find(spec);
  if (!counters) return 0;
  int64_t calls = 0;
  for (const auto& [status, replies] : counters->replies) calls += replies;
  return calls;
}

// `source` names the trigger in messages.
Task<Result<WorkerReport>> ask_probe(std::shared_ptr<WorkerProbe> probe, Duration held_for, bool after_outage,
                                     std::string source, std::vector<Secret> secrets) {
  auto report = co_await with_timeout(kProbeTimeout, probe->ask(held_for));
  // A worker goes on with its job while it is cut off from the server, and may be slower than spate to connect again.
  if (report && after_outage && report->lists_idle_workers) report->workers.push_back({.busy = true});
  std::string& message = report ? report->gap : report.error().message;
  if (!message.empty()) message = printable(source + ": " + redact_all(message, secrets), kMaxErrorLength);
  co_return report;
}

}  // namespace

TriggerRunner::TriggerRunner(const EngineContext& engine, const TriggerOwner& owner, const TriggerSpec& spec, Pace pace,
                             Sample& sample, std::function<void()> changed, ReadObserver* observer)
    : engine_(engine),
      owner_(owner),
      spec_(spec),
      sample_(sample),
      changed_(std::move(changed)),
      observer_(observer),
      pace_(pace) {
  resolver_.soon();
}

Task<> TriggerRunner::resolve() {
  Semaphore::Permit permit;
  Alarm release(engine_.loop(), [&permit] { permit.reset(); });
  if (refers_to_objects(spec_)) {
    permit = co_await engine_.services.get<ResolveLimiter>().permits.acquire(owner_.meta.ns);
    release.after(ResolveLimiter::kMaxHold);
  }
  // Keep the old dependencies until the new ones are followed, so that the store keeps the objects in its cache. Also
  // keep the dependencies of a cancelled attempt: restarting their watches would cancel the next attempt too.
  if (!pending_dependencies_) pending_dependencies_ = std::make_unique<Dependencies>([this] { resolver_.soon(); });
  pending_dependencies_->stores = engine_.services.find<SecretStores>();
  pending_dependencies_->before_external_wait = [&permit] { permit.reset(); };
  auto inputs = co_await resolve_inputs(engine_.store, owner_, spec_, *pending_dependencies_);
  pending_dependencies_->before_external_wait = nullptr;
  auto dependencies = std::move(pending_dependencies_);
  dependencies_ = dependencies->followed.empty() ? nullptr : std::move(dependencies);
  if (!inputs) {
    misconfigured_ = false;
    drop_source();
    resolver_.no_later_than(engine_.loop().now() + kResolveRetry);
    co_return fail_with(inputs.error().message);
  }
  const bool unchanged = *inputs == (inputs_ ? *inputs_ : TriggerInputs());
  if (configured_.source && unchanged) co_return;
  build(*inputs, misconfigured_ && unchanged);
  inputs_ = *inputs == TriggerInputs() ? nullptr : std::make_unique<TriggerInputs>(std::move(*inputs));
}

void TriggerRunner::build(const TriggerInputs& inputs, bool is_retry) {
  Problems problems;
  // The old source lives until the new one has started, so that a connection they share stays open.
  reading_ = {};
  has_baseline_ = false;
  const auto old = std::exchange(configured_, configure_source(engine_.sources, spec_, inputs, problems));
  if (!is_retry) {
    std::ranges::copy_if(problems.all(), std::back_inserter(warnings_),
                         [](const Problem& p) { return p.severity == Severity::warning; });
  }
  std::string error = problems.error_text();
  if (traits().reads_pod_resources() && !engine_.reads_resources) return leave_to_hpa();
  if (configured_.source) {
    engine_.services.get<CurrentObjectStore>().store = &engine_.store;
    const auto started = configured_.source->start({engine_.services, owner_, spec_, [this] { on_push(); }});
    if (!started) {
      error = fmt::format("{}: {}", spec_.field(), redact_all(started.error().message, configured_.secrets));
      // Retry, because the cause may go away without an edit, as when a missing file or library is installed.
      failed_starts_ = is_retry ? std::min(failed_starts_ + 1, 10) : 0;
      const Duration delay = std::min(kResolveRetry * (1 << failed_starts_), kMaxStartRetry);
      resolver_.no_later_than(engine_.loop().now() + delay);
    }
  }
  misconfigured_ = !error.empty();
  if (misconfigured_) {
    drop_source();
    return fail_with(error);
  }
  open_budget();
  begin_polling();
}

void TriggerRunner::open_budget() {
  const Metering* metering = configured_.source->metering();
  if (metering == nullptr) return budget_.reset();
  budget_ = std::make_unique<ReadBudget>(engine_.services, *metering, budget_needs());
}

ReadBudget::Needs TriggerRunner::budget_needs() const {
  return {.interval = interval(),
          .keda_interval = owner_.polling_interval.value_or(kKedaInterval),
          .hpa_period = hpa_would_read() ? std::optional(engine_.hpa_period) : std::nullopt};
}

void TriggerRunner::begin_polling() {
  if (!budget_) return poller_.soon();
  poll_due_ = budget_->book_first_read(next_slot(std::min(budget_->poll_interval(), kKedaInterval)));
  poller_.at(poll_due_);
}

// A cpu or memory trigger that the HPA reads is only validated here. Its sample has no metrics and never expires.
void TriggerRunner::leave_to_hpa() {
  drop_source();
  misconfigured_ = false;
  error_.clear();
  sample_ = {.reading = Reading(), .taken_at = kNever};
  changed_();
}

void TriggerRunner::drop_source() {
  reading_ = {};
  configured_ = {};
  budget_.reset();
  poller_.cancel();
  poll_due_ = kNever;
}

void TriggerRunner::set_running(bool running) {
  if (std::exchange(running_, running) == running) return;
  if (budget_) budget_->set_needs(budget_needs());
  if (!poller_.pending()) return;
  poll_due_ = std::min(poll_due_, next_poll());
  poller_.no_later_than(poll_due_);
}

void TriggerRunner::refresh(Time since) {
  if (!sample_.reading || sample_.taken_at >= since || spec_.use_cached_metrics) return;
  if (reading_.busy()) {
    refresh_since_ = std::max(refresh_since_, since);
  } else {
    read_between_polls();
  }
}

void TriggerRunner::was_failing(Time since) {
  if (sample_.failing_since) {
    sample_.failing_since = std::min(*sample_.failing_since, since);
  } else {
    failed_before_ = since;
  }
}

void TriggerRunner::wake() {
  if (!configured_.source) return;
  reading_ = {};
  sample_ = {};
  has_baseline_ = false;
  error_.clear();
  begin_polling();
}

bool TriggerRunner::catch_up(Time since) {
  if (!engine_.write_gate.acting() && configured_.source) {
    // A standby does not poll, so nothing else would renew the sample.
    if (sample_.taken_at >= (spec_.use_cached_metrics ? engine_.loop().now() - interval() : since)) return true;
    const bool is_recent = sample_.taken_at > engine_.loop().now() - kKedaInterval + 1s;
    if (budget_ && is_recent && !reading_.busy() && !budget_->take_extra_read()) return true;
    start_reading();
    return false;
  }
  if (sample_.taken_at == kLongAgo) {
    // A metered source's first read may be booked for much later, and the caller cannot wait that long.
    if (budget_) start_reading();
    return false;
  }
  if (!sample_.reading || sample_.taken_at >= since || spec_.use_cached_metrics || hears_pushes()) return true;
  if (budget_ && !reading_.busy() && !budget_->take_extra_read()) return true;
  start_reading();
  return false;
}

std::shared_ptr<WorkerProbe> TriggerRunner::worker_probe() const {
  auto probe = configured_.source ? configured_.source->worker_probe() : nullptr;
  return probe && (sample_.reading || probe->expects_workers()) ? probe : nullptr;
}

Task<Result<WorkerReport>> TriggerRunner::ask_workers(Duration held_for) const {
  const bool after_outage = engine_.loop().now() < failed_at_ + kTimeToReconnect;
  return ask_probe(worker_probe(), held_for, after_outage, spec_.type + " " + source_text(), configured_.secrets);
}

void TriggerRunner::on_alarm() {
  if (!engine_.write_gate.acting()) return;
  if (!budget_ || engine_.loop().now() >= poll_due_) return start_reading();
  poller_.at(poll_due_);
  read_between_polls();
}

void TriggerRunner::read_between_polls() {
  if (!budget_ || budget_->take_extra_read()) return start_reading();
  poller_.no_later_than(budget_->next_extra_read());
}

void TriggerRunner::on_push() {
  if (!configured_.source || (pace_ == Pace::keda && !configured_.type->traits.keda_hears_pushes)) return;
  pushed_at_ = std::min(pushed_at_, engine_.loop().now());
  if (reading_.busy()) return;
  if (const Time allowed = read_began_ + push_gap_; allowed > engine_.loop().now()) {
    poller_.no_later_than(allowed);
  } else {
    poller_.soon();
  }
}

void TriggerRunner::start_reading() {
  if (!configured_.source || reading_.busy()) return;
  const Time now = engine_.loop().now();
  std::optional<Duration> quiet_for;
  if (const Time pushed_at = std::exchange(pushed_at_, kNever); pushed_at != kNever) {
    // After a failed read, the push says only that the server is back.
    if (sample_.reading) quiet_for = pushed_at - read_began_;
    const bool in_burst = now - read_began_ < 2 * push_gap_;
    push_gap_ = in_burst ? std::min<std::chrono::milliseconds>(2 * push_gap_, kMaxPushGap) : kMinPushGap;
  }
  read_began_ = now;
  lateness_ = now - std::min(std::exchange(poll_due_, kNever), now);
  poller_.cancel();
  reading_ = Running(engine_.loop(), read(quiet_for), [this] { after_reading(); });
}

Task<> TriggerRunner::read(std::optional<Duration> quiet_for) {
  Source& source = *configured_.source;
  const int64_t calls_before = budget_ ? count_calls(engine_.services, spec_) : 0;
  auto reading = validated(co_await with_timeout(source.read_timeout(), source.read()));
  if (budget_) budget_->set_calls_per_read(count_calls(engine_.services, spec_) - calls_before);
  if (!reading) {
    if (dependencies_) {
      for (const auto& [secret, following] : dependencies_->secrets) secret->request_refetch();
    }
    const std::string cause = redact_all(reading.error().message, configured_.secrets);
    co_return fail_with(
        fmt::format("{} {}: {}{}", spec_.type, source.describe(), cause, describe_missing_keys(inputs_.get())),
        reading.error().kind);
  }
  const QueueRead queue{queue_of(*reading), std::exchange(has_baseline_, true) ? asked_at_ : kLongAgo, quiet_for};
  // The policy takes a QueueState in a reading to mean that a wait target applies to the trigger.
  reading->queue = serves_wait_target() ? std::make_shared<const QueueState>(queue.state) : nullptr;
  metric_name_ = reading->metrics.front().name;
  sample_ = {.reading = std::move(*reading), .taken_at = engine_.loop().now()};
  asked_at_ = read_began_;
  failed_before_ = kNever;
  error_.clear();
  if (observer_ != nullptr) observer_->read_ended(spec_, traits().queue ? &queue : nullptr);
  changed_();
}

// A source that has given no QueueState knows only its value.
QueueState TriggerRunner::queue_of(const Reading& reading) const {
  const Metric& metric = reading.metrics.front();
  QueueState state = reading.queue
                         ? *reading.queue
                         : QueueState{.length = std::max(metric.value, metric.uncapped),
                                      .length_includes_taken = traits().counts != TriggerTraits::Counts::waiting};
  state.pushed = hears_pushes();
  return state;
}

void TriggerRunner::after_reading() {
  reading_ = {};
  if (budget_) budget_->set_needs(budget_needs());
  poll_due_ = next_poll();
  poller_.at(poll_due_);
  if (pushed_at_ != kNever) on_push();
  refresh(std::exchange(refresh_since_, kLongAgo));
}

void TriggerRunner::fail_with(std::string_view error, ErrorKind kind) {
  const Time now = engine_.loop().now();
  // A mistake in the manifest, or a missing Secret, is no outage, so it does not count towards fallback.
  const bool is_outage = configured_.source || (dependencies_ && dependencies_->store_failed);
  const Time since = std::min(sample_.failing_since.value_or(now), std::exchange(failed_before_, kNever));
  sample_ = {.failing_since = is_outage ? std::optional(since) : std::nullopt, .taken_at = now};
  error_ = printable(error, kMaxErrorLength);
  awaits_metrics_api_ = traits().reads_pod_resources() && kind == ErrorKind::unavailable;
  ++failures_;
  failed_at_ = now;
  if (observer_ != nullptr) observer_->read_ended(spec_, nullptr);
  changed_();
}

std::string TriggerRunner::source_text() const {
  return configured_.source
             ? printable(redact_all(configured_.source->describe(), configured_.secrets), kMaxErrorLength)
             : "";
}

Duration TriggerRunner::interval() const {
  const Source& source = *configured_.source;
  if (pace_ == Pace::fast && sample_.reading && source.pushes()) return kPushBackstopInterval;
  Duration type_default = source.interval().value_or(configured_.type->interval);
  if (serves_wait_target() && type_default > 1s) {
    const Duration shortest = std::max<Duration>(type_default / kMostPollSpeedUp, 1s);
    type_default = std::clamp(Duration(owner_.target_wait) / kPollsInWaitTarget, shortest, type_default);
  }
  const Duration asked = owner_.polling_interval.value_or(pace_ == Pace::keda ? kKedaInterval : type_default);
  const bool failing = !sample_.reading;
  // At KEDA's pace the HPA cycle asks for its own reads, but not from a failing trigger, so poll that one instead.
  if (pace_ == Pace::keda && hpa_would_read() && failing) return std::min(asked, kHpaPeriod);
  // A running workload is read as often as an HPA would read it, but no more often than the type's default.
  const Duration running_interval = std::max(type_default, kHpaPeriod);
  // Fallback depends on how long a failure lasts, so a failing trigger is polled often. A type's default that is longer
  // than KEDA's interval is only a backstop for pushes, and is too slow for this.
  if (failing) return std::min(asked, type_default > kKedaInterval ? kHpaPeriod : running_interval);
  if (pace_ == Pace::fast && hpa_would_read()) return std::min(asked, running_interval);
  return asked;
}

Time TriggerRunner::next_poll() const {
  const Duration every = budget_ ? budget_->poll_interval() : interval();
  // A new Job is subtracted from the demand until a reading is taken a whole interval after the Job was created. The
  // next slot would come just too early for that. So poll 5% late, unless the budget can pay for an extra read.
  const bool may_start_jobs = owner_.meta.kind == "ScaledJob" && sample_.reading && sample_.reading->active;
  const bool out_of_reads = budget_ && budget_->next_extra_read() > engine_.loop().now();
  return may_start_jobs && out_of_reads ? sample_.taken_at + every + every / 20 : next_slot(every);
}

Time TriggerRunner::next_slot(Duration every) const {
  const int slots = budget_ ? kMeteredPollSlots : kPollSlots;
  const auto slot = static_cast<int>(std::hash<std::string>()(configured_.source->poll_group()) % slots);
  const Time now = engine_.loop().now();
  return now + every - (now.time_since_epoch() + every / slots * slot) % every;
}

}  // namespace spate
