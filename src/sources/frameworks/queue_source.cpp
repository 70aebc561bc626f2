#include "sources/frameworks/queue_source.h"

#include <algorithm>

#include "base/text.h"
#include "sources/frameworks/detection.h"
#include "sources/queues/wait_target.h"

namespace spate::frameworks {
namespace {

// Time for a pod to start, and for Sidekiq's first look at its scheduled jobs.
constexpr Duration kDefaultWakeAhead = 30s;
// Jobs become overdue, and lose their locks, with no change that Redis could push.
constexpr Duration kRecountWhileAtWork = 10s;
constexpr Duration kShortestRecount = 20ms;

std::string describe_counts(const JobCounts& counts) {
  std::string text = fmt::format("{} waiting, {} running", counts.waiting, counts.running);
  if (counts.due > 0) text += fmt::format(", {} due", counts.due);
  if (counts.stranded > 0) text += fmt::format(", {} stranded or overdue", counts.stranded);
  return text;
}

}  // namespace

// A check of the workers may keep the queues alive after this source, and they must not call its runner then.
QueueSource::~QueueSource() {
  if (queues_) queues_->on_change({});
}

void QueueSource::declare(Params& params) {
  params.add(selector_.entries, "queues", "Names of the queues. `*` and `?` make a name a pattern.")
      .required(default_queue_.empty())
      .or_default(std::string(default_queue_))
      .tenant_may_set();
  params.add(target_, "queueLength", "Jobs per replica, counting those that run.").above(0).or_default("5");
  params.add(activation_, "activationQueueLength", "Active above this many jobs.").or_default("0");
  params
      .add(wake_ahead_, "wakeAhead",
           "How long before its time a scheduled job counts. By default 30 s, and on a ScaledJob 0.")
      .at_most(to_seconds(24h));
  connection_.declare(params);
}

void QueueSource::check(Params& params) {
  check_connection(params);
  if (selector_.entries.empty() && params.given("queues"))
    params.error("queues", "names no queue", "list the names, as in default,mailers");
  if (const auto selected = selector_.select(); !selected)
    params.error("queues", fmt::format("lists more than {} queues", QueueSelector::kMostQueues),
                 "use several triggers");
  for (const std::string& entry : selector_.entries) {
    if (const auto guess = guess_framework(entry); guess && guess->type == type_ && guess->queue != entry)
      params.warning("queues", quote(entry) + " looks like a key, not a queue's name", "write " + quote(guess->queue));
    if (entry.starts_with('[') || entry.starts_with("- "))
      params.error("queues", "looks like a YAML list", "separate the names with commas, as in default,mailers");
  }
  if (wake_ahead_ > 0s && wake_ahead_ < 1s)
    params.warning("wakeAhead", "is under a second, as a bare number means milliseconds", "add a unit, as in 30s");
}

Result<RedisLocation> QueueSource::redis_location(ServiceLocator& services) const {
  if (connection_.settings().addresses.empty()) return fail("the server's address is not known");
  return RedisLocation{services, redis::Client::shared(services, connection_.settings()), prefix_, selector_};
}

Result<> QueueSource::start(const SourceContext& context) {
  TRY(queues_, open(context.services));
  queues_->on_change(context.changed);
  if (context.owner.has_wait_target()) queues_->follow_arrivals();
  loop_ = &context.services.loop();
  recount_.emplace(*loop_, context.changed);
  // A Job that starts early finds nothing to do and ends, and then another is started.
  if (!wake_ahead_) wake_ahead_ = context.owner.meta.kind == "ScaledJob" ? 0s : kDefaultWakeAhead;
  return {};
}

Task<Result<Reading>> QueueSource::read() {
  CO_TRY(const JobCounts counts, co_await queues_->count(loop_->wall() + wake_ahead_.value_or(0s)));
  plan_recount(counts);
  const bool recovering = recovery_.wants_worker(counts.stranded, loop_->now());
  const int64_t jobs = std::max<int64_t>(counts.waiting + counts.running + counts.due, recovering ? 1 : 0);
  std::string name = fmt::format("{}-{}", type_, join(selector_.entries, "-"));
  std::ranges::replace_if(name, [](char c) { return c == '*' || c == '?'; }, '_');
  Reading reading = simple_reading(metric_name(name), static_cast<double>(jobs), target_, activation_);
  reading.metrics.front().taken = static_cast<double>(counts.running);
  reading.detail = describe_counts(counts);
  QueueState state{.length = static_cast<double>(counts.waiting), .arrivals = queues_->arrivals()};
  if (counts.missing.empty()) state.in_flight = static_cast<double>(counts.running);
  // Workers may report a job only with their next heartbeat, so only asking them shows that they are idle.
  state.may_hide_work = true;
  set_queue(reading, state);
  if (counts.stranded > 0 && !recovering) {
    reading.gap = fmt::format(
        "some jobs are overdue or were left by a killed worker, and {} of a worker's time did "
        "not recover them, so they keep none running for now",
        spate::describe(RecoveryAttempts::kAttempt));
  }
  reading.mark_partial(counts.missing);
  co_return reading;
}

void QueueSource::plan_recount(const JobCounts& counts) {
  const Time now = loop_->now();
  Time next = counts.recount_at;
  if (counts.running + counts.due + counts.stranded > 0) next = std::min(next, now + kRecountWhileAtWork);
  if (counts.next_due) next = std::min(next, now + (*counts.next_due - wake_ahead_.value_or(0s) - loop_->wall()));
  if (recount_) recount_->at(std::max(next, now + kShortestRecount));
}

std::string QueueSource::describe() const {
  return fmt::format("{} queues {}", describe_server(), quote(join(selector_.entries, ",")));
}

SourceType framework_type(std::string name, std::string_view measures, std::string_view details, std::string tested_on,
                          std::function<std::unique_ptr<Source>()> make, bool counts_arrivals) {
  return {.name = std::move(name),
          .summary = fmt::format("{} KEDA does not have this type. See [Long jobs](../guides/long-jobs.md).\n\n{}",
                                 measures, details),
          .interval = 1s,
          .tested_on = std::move(tested_on),
          .make = std::move(make),
          .traits = {.pushes = true,
                     .unit = "job",
                     .queue = {{.arrivals = counts_arrivals, .in_flight = true, .busy_workers = true}}}};
}

}  // namespace spate::frameworks
