// Reads RQ's queues, registries and workers.

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "sources/frameworks/open.h"

namespace spate::frameworks {
namespace {

class RqQueues final : public RedisQueues {
 public:
  using RedisQueues::RedisQueues;

  Task<Result<JobCounts>> count(WallTime due_by) override {
    CO_TRY(const Selection selection, co_await select());
    JobCounts counts;
    std::vector<Task<Result<>>> parts;
    for (const std::string& queue : selection.queues) {
      parts.push_back(count_queue(queue, counts));
      if (!selection.suspended) parts.push_back(count_scheduled(key("scheduled", queue), 1, due_by, counts));
    }
    CO_TRY_VOID(co_await run_together(std::move(parts)));
    co_return selection.suspended ? JobCounts{.running = counts.running} : counts;
  }

  bool may_lose_jobs_at_exit() const override { return true; }

 private:
  struct Selection {
    std::vector<std::string> queues;
    bool suspended = false;  // `rq suspend` pauses every queue.
  };

  static std::string key(std::string_view kind, const std::string& name) { return fmt::format("rq:{}:{}", kind, name); }

  Task<Result<Selection>> select() {
    std::vector<Words> commands{{"EXISTS", "rq:suspended"}};
    if (queues_.has_patterns()) commands.push_back({"SMEMBERS", "rq:queues"});
    CO_TRY(const auto replies, co_await keys_.read(std::move(commands)));
    std::vector<std::string> existing = redis::texts_in(replies.back());
    for (std::string& name : existing) name.erase(0, key("queue", "").size());
    CO_TRY(auto queues, queues_.select(existing));
    co_return Selection{std::move(queues), replies.front().integer > 0};
  }

  // A started job's score is the time at which it counts as abandoned, which its worker keeps putting off.
  Words count_running(const std::string& queue) const {
    return {"ZCOUNT", key("wip", queue), "(" + score_of(loop_.wall()), "(+inf"};
  }

  Task<Result<>> count_queue(std::string queue, JobCounts& counts) {
    CO_TRY(const auto replies, co_await keys_.read({{"LLEN", key("queue", queue)},
                                                    count_running(queue),
                                                    {"ZCOUNT", key("wip", queue), "-inf", score_of(loop_.wall())},
                                                    {"LLEN", key("queue", queue) + ":intermediate"}}));
    counts.waiting += replies[0].integer;
    counts.running += replies[1].integer;
    const int64_t abandoned = replies[2].integer + replies[3].integer;
    if (abandoned == 0) co_return {};
    // A worker recovers such jobs when it starts, unless another has taken the lock for that in the last 15 minutes.
    CO_TRY(const auto lock, co_await keys_.read({{"PTTL", key("clean_registries", queue)}}));
    if (const int64_t left = lock.front().integer; left >= 0) {
      counts.recount_by(loop_.now() + std::chrono::milliseconds(std::min<int64_t>(left + 1, 60'000)));
    } else {
      counts.stranded += abandoned;
    }
    co_return {};
  }

  Task<Result<std::vector<Words>>> waiting_keys() override {
    CO_TRY(const Selection selection, co_await select());
    std::vector<Words> groups;
    if (selection.suspended) co_return groups;
    for (const std::string& queue : selection.queues) groups.push_back({key("queue", queue)});
    co_return groups;
  }

  Task<Result<WorkerReport>> find_workers(Duration /*held_for*/) override {
    CO_TRY(const Reply registered, co_await redis::call_one(*bulk_, {"SMEMBERS", "rq:workers"}));
    if (registered.items.size() > kMostWorkers)
      co_return fail(ErrorKind::too_large, "RQ has more than {} workers", kMostWorkers);
    WorkerReport report{.lists_idle_workers = true,
                        .ask_again_in = std::max<Duration>(1s, 10ms * registered.items.size())};
    std::vector<Task<Result<>>> parts;
    parts.reserve(registered.items.size());
    for (const Reply& worker : registered.items) parts.push_back(add_worker(worker.text, report));
    CO_TRY_VOID(co_await run_together(std::move(parts)));
    // RQ unregisters a worker whose heartbeat was once late, even though it goes on working.
    CO_TRY(const int64_t started, co_await count_started());
    const auto accounts_for_one = [](const Worker& worker) { return worker.busy && !worker.on_other_queues; };
    if (started > std::ranges::count_if(report.workers, accounts_for_one)) report.workers.push_back({.busy = true});
    co_return report;
  }

  Task<Result<int64_t>> count_started() {
    CO_TRY(const Selection selection, co_await select());
    std::vector<Words> commands;
    commands.reserve(selection.queues.size());
    for (const std::string& queue : selection.queues) commands.push_back(count_running(queue));
    CO_TRY(const auto replies, co_await redis::call_all(*bulk_, std::move(commands)));
    int64_t started = 0;
    for (const Reply& reply : replies) started += reply.integer;
    co_return started;
  }

  Task<Result<>> add_worker(std::string worker_key, WorkerReport& report) {
    CO_TRY(const Reply reply, co_await redis::call_one(
                                  *bulk_, {"HMGET", worker_key, "hostname", "pid", "queues", "state", "current_job"}));
    const auto fields = redis::texts_in(reply);
    if (fields.size() != 5) co_return fail(redis::explain(reply));
    const auto& [host, pid, queues, state, job] = std::tie(fields[0], fields[1], fields[2], fields[3], fields[4]);
    // The hash of a killed worker expires, but its name stays in the set.
    if (state.empty() && host.empty()) co_return {};
    const auto is_selected = [this](const std::string& queue) { return queues_.matches(queue); };
    Worker worker{.name = host,
                  .host = host,
                  .pid = parse_integer(pid).value_or(0),
                  .busy = state == "busy",
                  .busy_for = 0s,
                  .on_other_queues = !queues.empty() && std::ranges::none_of(split(queues, ','), is_selected)};
    if (worker.busy) {
      CO_TRY(const WallTime started_at, co_await (job.empty() ? oldest_execution(worker_key) : job_start(job)));
      worker.busy_for = loop_.wall() - started_at;
    }
    report.workers.push_back(std::move(worker));
    co_return {};
  }

  Task<Result<WallTime>> job_start(std::string job) {
    CO_TRY(const Reply started, co_await redis::call_one(*bulk_, {"HGET", key("job", job), "started_at"}));
    co_return parse_rfc3339(started.text).value_or(loop_.wall());
  }

  // Recent releases list a worker's executions in place of its current job.
  Task<Result<WallTime>> oldest_execution(std::string worker_key) {
    CO_TRY(const Reply listed, co_await redis::call_one(*bulk_, {"SMEMBERS", worker_key + ":executions"}));
    std::vector<Words> commands;
    commands.reserve(listed.items.size());
    for (const Reply& execution : listed.items)
      commands.push_back({"HGET", key("execution", execution.text), "created_at"});
    CO_TRY(const auto times, co_await redis::call_all(*bulk_, std::move(commands)));
    WallTime oldest = loop_.wall();
    for (const Reply& time : times)
      oldest = std::min(oldest, parse_number(time.text).transform(from_unix_seconds).value_or(oldest));
    co_return oldest;
  }
};

}  // namespace

std::shared_ptr<JobQueues> open_rq(const RedisLocation& location) { return std::make_shared<RqQueues>(location); }

}  // namespace spate::frameworks
