// Reads Sidekiq's queues and scheduled jobs, and tells which of its processes are busy.

#include <algorithm>
#include <set>

#include "base/concurrency.h"
#include "base/json.h"
#include "sources/frameworks/open.h"
#include "sources/frameworks/sidekiq_processes.h"

namespace spate::frameworks {
namespace {

using sidekiq::Process;

// All queues share the sets of scheduled jobs, so only a job's payload tells whose it is. This many are read.
constexpr size_t kMostDueJobs = 200;
// A job that has been taken shows in a heartbeat within this time.
constexpr Duration kHeartbeatLag = 15s;
// Where changes of the queues are no guide, an idle process is believed for this long after its heartbeat.
constexpr Duration kFreshHeartbeat = 500ms;

class SidekiqQueues final : public RedisQueues {
 public:
  using RedisQueues::RedisQueues;

  Task<Result<JobCounts>> count(WallTime due_by) override {
    CO_TRY(const auto lists, co_await waiting_keys());
    // Reading the sets here has their changes pushed.
    std::vector<Words> commands{{"ZCARD", prefix_ + "schedule"}, {"ZCARD", prefix_ + "retry"}};
    for (const Words& list : lists) commands.push_back({"LLEN", list.front()});
    CO_TRY(const auto lengths, co_await keys_.read(std::move(commands)));
    const bool reuses_costly = loop_.now() < costly_valid_until_;
    if (!reuses_costly) CO_TRY_VOID(co_await count_costly(due_by));

    JobCounts counts = costly_;
    if (reuses_costly) counts.next_due.reset();
    for (const Reply& length : std::span(lengths).subspan(2)) counts.waiting += length.integer;
    const bool may_be_running = counts.running > 0 || unchanged_since(lists) > loop_.now() - kHeartbeatLag;
    if (reuses_costly || may_be_running) counts.recount_by(costly_valid_until_);
    co_return counts;
  }

 private:
  std::string list_of(const std::string& queue) const { return prefix_ + "queue:" + queue; }
  bool is_counted(const std::string& queue) const { return queues_.matches(queue) && !paused_.contains(queue); }
  bool takes_selected(const Process& process) const {
    return std::ranges::any_of(process.queues, [this](const std::string& queue) { return queues_.matches(queue); });
  }

  Task<Result<std::vector<Words>>> waiting_keys() override {
    // Only Sidekiq Pro pauses queues.
    std::vector<Words> commands{{"SMEMBERS", prefix_ + "paused"}};
    if (queues_.has_patterns()) commands.push_back({"SMEMBERS", prefix_ + "queues"});
    CO_TRY(const auto replies, co_await keys_.read(std::move(commands)));
    const auto paused = redis::texts_in(replies.front());
    paused_ = {paused.begin(), paused.end()};
    CO_TRY(const auto queues, queues_.select(redis::texts_in(replies.back())));
    std::vector<Words> lists;
    for (const std::string& queue : queues) {
      if (is_counted(queue)) lists.push_back({list_of(queue)});
    }
    co_return lists;
  }

  // Counts the running and the scheduled jobs. That means reading payloads, so the result is reused for a while.
  Task<Result<>> count_costly(WallTime due_by) {
    const Time began = loop_.now();
    JobCounts counts;
    CO_TRY(const auto processes, co_await read_processes(/*all=*/false));
    for (const Process& process : processes) {
      const auto is_elsewhere = [this](const sidekiq::RunningJob& job) { return !queues_.matches(job.queue); };
      if (takes_selected(process))
        counts.running += std::max<int64_t>(process.busy - std::ranges::count_if(process.jobs, is_elsewhere), 0);
    }
    for (const char* set : {"schedule", "retry"}) CO_TRY_VOID(co_await count_due(prefix_ + set, due_by, counts));
    costly_ = std::move(counts);
    costly_valid_until_ = began + std::clamp<Duration>(20 * (loop_.now() - began), 1s, 30s);
    co_return {};
  }

  Task<Result<>> count_due(std::string set, WallTime due_by, JobCounts& counts) {
    const std::string due = score_of(due_by);
    const auto replies = co_await redis::call_all(
        *bulk_, {{"ZRANGEBYSCORE", set, "-inf", due, "WITHSCORES", "LIMIT", "0", std::to_string(kMostDueJobs)},
                 {"ZRANGEBYSCORE", set, "(" + due, "+inf", "WITHSCORES", "LIMIT", "0", "1"}});
    const bool too_large = failed_with(replies, ErrorKind::malformed_reply);
    if (!replies && !too_large) co_return fail(replies.error());
    const auto jobs = replies ? redis::scored_members(replies->front()) : std::vector<redis::ScoredMember>();
    for (const auto& job : jobs) {
      if (!is_counted(Json::parse(job.member).value_or(Json())["queue"].string("default"))) continue;
      ++(from_unix_seconds(job.score) < loop_.wall() - kOverdue ? counts.stranded : counts.due);
    }
    if (replies) {
      for (const auto& next : redis::scored_members(replies->back())) counts.note_due(from_unix_seconds(next.score));
    }
    // A job of the selected queues may be among those that were not read. Any Sidekiq process moves every due job to
    // its queue, so a worker is needed for that only if no process runs.
    if (too_large || jobs.size() == kMostDueJobs) {
      CO_TRY(const auto processes, co_await read_processes(/*all=*/true));
      if (processes.empty()) ++counts.stranded;
      counts.recount_by(loop_.now() + kHeartbeatLag);
    }
    co_return {};
  }

  // Without `all`, skips the processes that are known to take none of the selected queues.
  Task<Result<std::vector<Process>>> read_processes(bool all) {
    CO_TRY(const Reply listed, co_await redis::call_one(*bulk_, {"SMEMBERS", prefix_ + "processes"}));
    if (listed.items.size() > kMostWorkers)
      co_return fail(ErrorKind::too_large, "Sidekiq lists more than {} processes", kMostWorkers);
    std::set<std::string> elsewhere;
    std::vector<std::string> identities;
    std::vector<Task<Result<std::optional<Process>>>> reads;
    for (const Reply& identity : listed.items) {
      if (!all && on_other_queues_.contains(identity.text)) {
        elsewhere.insert(identity.text);
        continue;
      }
      identities.push_back(identity.text);
      reads.push_back(sidekiq::read_process(*bulk_, prefix_ + identity.text));
    }
    std::vector<Process> processes;
    auto results = co_await when_all(std::move(reads));
    for (size_t i = 0; i < results.size(); ++i) {
      CO_TRY(auto process, std::move(results[i]));
      if (!process) continue;
      if (!takes_selected(*process)) elsewhere.insert(identities[i]);
      processes.push_back(std::move(*process));
    }
    on_other_queues_ = std::move(elsewhere);
    co_return processes;
  }

  Task<Result<WorkerReport>> find_workers(Duration held_for) override {
    CO_TRY(const auto processes, co_await read_processes(/*all=*/true));
    std::set<Words> lists;
    for (const Process& process : processes) {
      for (const std::string& queue : process.queues) lists.insert({list_of(queue)});
    }
    // The lists are read only to have them watched, which `is_still_idle` relies on.
    CO_TRY_VOID(co_await any_exists({lists.begin(), lists.end()}));

    WorkerReport report{.lists_idle_workers = true};
    std::optional<Duration> next_beat;  // The first of a process that holds up the scale-in.
    for (const Process& process : processes) {
      const Worker& worker = report.workers.emplace_back(describe_process(process, held_for));
      if (worker.busy && !worker.on_other_queues)
        next_beat = std::min(next_beat.value_or(Duration::max()), until_next_beat(process));
    }
    report.ask_again_in = std::max<Duration>(next_beat.value_or(1s), 10ms * processes.size());
    co_return report;
  }

  Worker describe_process(const Process& process, Duration held_for) const {
    Worker worker{.name = process.host,
                  .host = process.host,
                  .pid = process.pid,
                  .busy = process.busy > 0 || !is_still_idle(process, held_for),
                  .busy_for = process.busy > 0 && process.jobs.empty() ? std::nullopt : std::optional(Duration()),
                  .on_other_queues = !takes_selected(process)};
    // A job may have ended since the heartbeat, so its age is taken at the heartbeat.
    const WallTime beat_at = loop_.wall() - (loop_.now() - process.beat_at);
    for (const auto& job : process.jobs) worker.busy_for = std::max(*worker.busy_for, beat_at - job.started_at);
    return worker;
  }

  // A process that was idle at its heartbeat still is, if no job has passed through its queues since.
  bool is_still_idle(const Process& process, Duration held_for) const {
    const bool is_fresh = loop_.now() - process.beat_at <= kFreshHeartbeat;
    if (process.quiet || (is_fresh && (held_for >= kPatienceForQuiet || !keys_.pushes()))) return true;
    return std::ranges::all_of(process.queues, [&](const std::string& queue) {
      return keys_.unchanged_since(list_of(queue)) <= process.beat_at - kSettleTime;
    });
  }

  Duration until_next_beat(const Process& process) const {
    const Duration left = process.beat_at + process.between_beats - loop_.now();
    // A heartbeat comes a little late, by the time that the one before took. One that is very late may never come.
    return left > 0s ? left + 50ms : std::clamp<Duration>(-left, 100ms, 2s);
  }

  std::set<std::string> paused_;
  std::set<std::string> on_other_queues_;  // Identities of processes.
  JobCounts costly_;
  Time costly_valid_until_ = kLongAgo;
};

}  // namespace

std::shared_ptr<JobQueues> open_sidekiq(const RedisLocation& location) {
  return std::make_shared<SidekiqQueues>(location);
}

}  // namespace spate::frameworks
