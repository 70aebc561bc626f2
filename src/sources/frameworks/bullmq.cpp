// Reads BullMQ's queues, and the jobs that are active in them.

#include <algorithm>

#include "base/text.h"
#include "sources/frameworks/open.h"
#include "sources/redis/key_scan.h"

namespace spate::frameworks {
namespace {

// A delayed job's score is its due time in milliseconds, with 12 more bits that keep equal times in order.
constexpr double kScoresPerSecond = 1000.0 * 4096;
// The oldest active jobs are the ones that may have stalled.
constexpr int kLocksChecked = 100;

class BullMqQueues final : public RedisQueues {
 public:
  explicit BullMqQueues(const RedisLocation& location) : RedisQueues(location) {
    if (!queues_.has_patterns()) return;
    scan_ = redis::KeyScan::shared(location.services, location.client->settings(), prefix_ + ":", ":meta");
    following_ = scan_->follow([this] { announce_change(); });
  }

  Task<Result<JobCounts>> count(WallTime due_by) override {
    CO_TRY(const auto queues, co_await select());
    JobCounts counts;
    if (scan_ && !scan_->is_complete()) counts.missing = kStillScanning;
    std::vector<Task<Result<>>> parts;
    parts.reserve(queues.size());
    for (const std::string& queue : queues) parts.push_back(count_queue(queue, due_by, counts));
    CO_TRY_VOID(co_await run_together(std::move(parts)));
    co_return counts;
  }

 private:
  std::string key(const std::string& queue, std::string_view part) const {
    return fmt::format("{}:{}:{}", prefix_, queue, part);
  }
  // BullMQ 5 moves the jobs of a paused queue to another list and 6 does not, but both set this field.
  Words ask_if_paused(const std::string& queue) const { return {"HEXISTS", key(queue, "meta"), "paused"}; }

  Task<Result<std::vector<std::string>>> select() {
    if (!scan_) co_return queues_.select();
    CO_TRY_VOID(co_await scan_->wait_for_first());
    co_return queues_.select(scan_->names());
  }

  Task<Result<>> count_queue(std::string queue, WallTime due_by, JobCounts& counts) {
    CO_TRY(const auto replies,
           co_await keys_.read({ask_if_paused(queue),
                                {"LLEN", key(queue, "wait")},
                                {"ZCARD", key(queue, "prioritized")},
                                {"LLEN", key(queue, "active")},
                                {"LRANGE", key(queue, "active"), std::to_string(-kLocksChecked), "-1"},
                                {"EXISTS", key(queue, "delayed")}}));
    CO_TRY(const int64_t stalled, co_await count_stalled(queue, redis::texts_in(replies[4])));
    counts.running += std::max<int64_t>(replies[3].integer - stalled, 0);
    if (replies[0].integer > 0) co_return {};
    counts.waiting += replies[1].integer + replies[2].integer;
    counts.stranded += stalled;
    if (replies[5].integer == 0) co_return {};
    co_return co_await count_scheduled(key(queue, "delayed"), kScoresPerSecond, due_by, counts);
  }

  // An active job has stalled once no worker renews its lock.
  Task<Result<int64_t>> count_stalled(std::string queue, std::vector<std::string> jobs) {
    if (jobs.empty()) co_return 0;
    Words locks{"EXISTS"};
    for (const std::string& job : jobs) locks.push_back(key(queue, job + ":lock"));
    CO_TRY(const Reply locked, co_await redis::call_one(*bulk_, std::move(locks)));
    co_return std::ssize(jobs) - locked.integer;
  }

  Task<Result<std::vector<Words>>> waiting_keys() override {
    CO_TRY(const auto queues, co_await select());
    std::vector<Words> groups;
    groups.reserve(queues.size());
    for (const std::string& queue : queues) groups.push_back(ask_if_paused(queue));
    CO_TRY(const auto paused, co_await keys_.read(std::exchange(groups, {})));
    for (size_t i = 0; i < queues.size(); ++i) {
      if (paused[i].integer == 0) groups.push_back({key(queues[i], "wait"), key(queues[i], "prioritized")});
    }
    co_return groups;
  }

  Task<Result<WorkerReport>> find_workers(Duration /*held_for*/) override {
    CO_TRY(const auto queues, co_await select());
    WorkerReport report;
    std::vector<Task<Result<>>> parts;
    parts.reserve(queues.size());
    for (const std::string& queue : queues) parts.push_back(add_active_jobs(queue, report));
    CO_TRY_VOID(co_await run_together(std::move(parts)));
    report.ask_again_in = std::max<Duration>(500ms, 10ms * report.workers.size());
    co_return report;
  }

  // A stalled job counts too: its worker may only be too busy to renew the lock, and otherwise a worker must recover
  // it.
  Task<Result<>> add_active_jobs(std::string queue, WorkerReport& report) {
    CO_TRY(const Reply active,
           co_await redis::call_one(*bulk_, {"LRANGE", key(queue, "active"), fmt::format("-{}", kMostWorkers), "-1"}));
    if (active.items.size() == kMostWorkers) report.workers.push_back({.busy = true, .busy_for = 0s});
    std::vector<Words> commands;
    commands.reserve(active.items.size());
    // `pb` is the `name` option of the Worker that processes the job.
    for (const Reply& job : active.items) commands.push_back({"HMGET", key(queue, job.text), "pb", "processedOn"});
    CO_TRY(const auto jobs, co_await redis::call_all(*bulk_, std::move(commands)));
    for (const Reply& job : jobs) {
      if (job.items.size() != 2) co_return fail(redis::explain(job));
      const auto began = parse_number(job.items[1].text);
      report.workers.push_back({.name = job.items[0].text,
                                .busy = true,
                                .busy_for = began ? loop_.wall() - from_unix_seconds(*began / 1000) : 0s});
    }
    co_return {};
  }

  std::shared_ptr<redis::KeyScan> scan_;  // Null unless a queue is given as a pattern.
  Subscription following_;
};

}  // namespace

std::shared_ptr<JobQueues> open_bullmq(const RedisLocation& location) {
  return std::make_shared<BullMqQueues>(location);
}

}  // namespace spate::frameworks
