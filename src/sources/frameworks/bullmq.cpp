// Reads BullMQ's queues, and the jobs that are active in them.

#include <algorithm>
#include <memory>
#include <span>

#include "base/text.h"
#include "sources/frameworks/open.h"
#include "sources/queues/arrival_counter.h"
#include "sources/redis/key_scan.h"

namespace spate::frameworks {
namespace {

// A delayed job's score is its due time in milliseconds, with 12 more bits that keep equal times in order.
constexpr double kScoresPerSecond = 1000.0 * 4096;
// The oldest active jobs are the ones that may have stalled.
constexpr int kLocksChecked = 100;
constexpr Duration kPauseAfterFailure = 1min;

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
    Entered entered;
    for (const std::string& queue : queues) parts.push_back(count_queue(queue, due_by, counts));
    // These commands follow the others in the same pipeline, so that few jobs can move in between.
    if (arrivals_) parts.push_back(count_entered(queues, entered));
    CO_TRY_VOID(co_await run_together(std::move(parts)));
    if (arrivals_) arrivals_->latest = arrivals_->counter.advance(entered.jobs, entered.queues);
    co_return counts;
  }

  void follow_arrivals() override { arrivals_ = std::make_unique<Arrivals>(); }
  std::optional<double> arrivals() const override { return arrivals_ ? arrivals_->latest : std::nullopt; }

 private:
  struct Arrivals {
    ArrivalCounter counter;
    std::optional<double> latest;
    Time paused_until = kLongAgo;
  };

  // The jobs that have ever been ready to run, in the queues that are not paused.
  struct Entered {
    double jobs = 0;
    size_t queues = 0;
  };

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

  // Every job that is added raises the queue's `id`, even if it has an ID of its own. A failure leaves `entered` empty.
  Task<Result<>> count_entered(std::vector<std::string> queues, Entered& entered) {
    if (loop_.now() < arrivals_->paused_until) co_return {};
    std::vector<Words> commands;
    for (const std::string& queue : queues) {
      commands.insert(commands.end(), {ask_if_paused(queue),
                                       {"GET", key(queue, "id")},
                                       {"ZCARD", key(queue, "delayed")},
                                       {"ZCARD", key(queue, "waiting-children")}});
    }
    const auto replies = co_await keys_.read(std::move(commands));
    if (!replies) {
      arrivals_->paused_until = loop_.now() + kPauseAfterFailure;
      co_return {};
    }
    for (auto of_queue = std::span(*replies); !of_queue.empty(); of_queue = of_queue.subspan(4)) {
      if (of_queue[0].integer > 0) continue;
      entered.jobs += parse_number(of_queue[1].text).value_or(0) - static_cast<double>(of_queue[2].integer) -
                      static_cast<double>(of_queue[3].integer);
      ++entered.queues;
    }
    co_return {};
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
  std::unique_ptr<Arrivals> arrivals_;  // Null without a wait target.
};

}  // namespace

std::shared_ptr<JobQueues> open_bullmq(const RedisLocation& location) {
  return std::make_shared<BullMqQueues>(location);
}

}  // namespace spate::frameworks
