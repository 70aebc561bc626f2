// Reads Celery's queues in Redis. By default a worker acknowledges a task when it starts it, and the task is then in no
// key, so the running tasks are counted from the workers' own answers.

#include <algorithm>
#include <set>

#include "sources/frameworks/celery_redis_mailbox.h"
#include "sources/frameworks/celery_unacked.h"
#include "sources/frameworks/open.h"
#include "sources/redis/key_scan.h"

namespace spate::frameworks {
namespace {

using celery::Answers;

// The pauses between two rounds of questions: after new tasks have come, and while old ones run.
constexpr Duration kAskAfterChange = 2s;
constexpr Duration kAskWhileRunning = 5s;
// While only other queues are in use, their unacknowledged messages are read this seldom.
constexpr Duration kReadOthersEvery = 15s;
constexpr Duration kBindingsValidFor = 5s;
constexpr size_t kMostExchanges = 1000;

class CeleryQueues final : public RedisQueues {
 public:
  CeleryQueues(const RedisLocation& location, CeleryOptions options)
      : RedisQueues(location),
        services_(location.services),
        options_(options),
        unacked_(loop_, keys_, *bulk_, prefix_, queues_),
        mailbox_(celery::RedisMailbox::shared(location.services, location.client->settings(), prefix_)),
        following_mailbox_(mailbox_->follow([this] { announce_change(); })) {
    if (!queues_.has_patterns()) return;
    scan_ = redis::KeyScan::shared(location.services, location.client->settings(), bindings_of(""), "");
    following_scan_ = scan_->follow([this] {
      bindings_read_at_ = kLongAgo;
      announce_change();
    });
  }

  Task<Result<JobCounts>> count(WallTime due_by) override {
    CO_TRY(const auto lists, co_await waiting_keys());
    JobCounts counts;
    CO_TRY_VOID(co_await count_waiting(lists, due_by, counts));
    const Time changed_at = unchanged_since(lists);
    CO_TRY_VOID(co_await update_unacked(changed_at, counts));
    // Only the first read waits for the workers, so that it does not report that none is at work.
    if (!mailbox_->latest() && mailbox_->error().empty()) (void)co_await mailbox_->ask();
    count_taken(changed_at, due_by, counts);
    if (!scan_) co_return counts;
    if (!scan_->is_complete()) counts.missing = kStillScanning;
    counts.recount_by(bindings_read_at_ + kBindingsValidFor);
    co_return counts;
  }

  Task<Result<WorkerReport>> ask(Duration held_for) override {
    CO_TRY(WorkerReport report, co_await RedisQueues::ask(held_for));
    report.ask_again_in = mailbox_->pause_when_held(held_for);
    if (options_.is_certain) co_return report;
    // The list may belong to another program, so only the workers that have answered count.
    std::erase_if(report.workers, [](const Worker& worker) { return worker.name.empty(); });
    co_return WorkerReport{.workers = std::move(report.workers), .ask_again_in = report.ask_again_in};
  }

  bool may_lose_jobs_at_exit() const override { return options_.is_certain; }

 private:
  std::string bindings_of(std::string_view exchange) const {
    return fmt::format("{}{}{}", prefix_, celery::kBindings, exchange);
  }

  Task<Result<std::vector<Words>>> waiting_keys() override {
    if (scan_ && loop_.now() >= bindings_read_at_ + kBindingsValidFor) CO_TRY_VOID(co_await read_bindings());
    CO_TRY(const auto queues, queues_.select(bound_queues_));
    std::vector<Words> lists;
    lists.reserve(queues.size());
    for (const std::string& queue : queues) lists.push_back(celery::lists_of(prefix_ + queue));
    co_return lists;
  }

  // Celery keeps no list of its queues, but each is bound to an exchange.
  Task<Result<>> read_bindings() {
    CO_TRY_VOID(co_await scan_->wait_for_first());
    std::vector<Words> commands;
    for (const std::string& exchange : scan_->names()) {
      if (!exchange.ends_with(".pidbox") && exchange != "celeryev")
        commands.push_back({"SMEMBERS", bindings_of(exchange)});
    }
    if (commands.size() > kMostExchanges)
      co_return fail(ErrorKind::too_large, "there are more than {} exchanges; name the queues in `queues`",
                     kMostExchanges);
    const Time began = loop_.now();
    CO_TRY(const auto exchanges, co_await redis::call_all(*bulk_, std::move(commands)));
    bound_queues_.clear();
    for (const Reply& bindings : exchanges) {
      for (const Reply& member : bindings.items) bound_queues_.push_back(celery::parse_binding(member.text).queue);
    }
    std::erase(bound_queues_, "");
    bindings_read_at_ = began;
    co_return {};
  }

  // A silent worker cannot say which queues it takes, so the bindings must show whether the list is Celery's. Fails
  // while it is too early to tell.
  Task<Result<>> look_for_binding() {
    if (!scan_) scan_ = redis::KeyScan::shared(services_, bulk_->settings(), bindings_of(""), "");
    CO_TRY_VOID(co_await read_bindings());
    options_.is_certain =
        std::ranges::any_of(bound_queues_, [this](const std::string& queue) { return queues_.matches(queue); });
    if (!options_.is_certain && !scan_->is_complete()) co_return fail("{}", kStillScanning);
    scan_.reset();
    co_return {};
  }

  Task<Result<>> count_waiting(const std::vector<Words>& lists, WallTime due_by, JobCounts& counts) {
    // Most queues use no priorities, and one EXISTS shows that.
    std::vector<Words> commands;
    for (const Words& of_queue : lists) {
      commands.push_back({"LLEN", of_queue.front()});
      commands.push_back(of_queue);
      commands.back().front() = "EXISTS";
    }
    CO_TRY(const auto replies, co_await keys_.read(std::move(commands)));
    std::map<std::string, int64_t> lengths;
    Words with_priority;
    for (size_t i = 0; i < lists.size(); ++i) {
      lengths[lists[i].front()] = replies[2 * i].integer;
      if (replies[2 * i + 1].integer > 0)
        with_priority.insert(with_priority.end(), lists[i].begin() + 1, lists[i].end());
    }
    CO_TRY_VOID(co_await add_lengths(std::move(with_priority), lengths));
    std::erase_if(lengths, [](const auto& list) { return list.second == 0; });
    std::erase_if(samples_, [&](const auto& sample) { return !lengths.contains(sample.first); });
    for (const auto& [list, length] : lengths) {
      CO_TRY_VOID(co_await samples_[list].update(*bulk_, list, length));
      samples_[list].count(length, loop_.wall(), due_by, counts);
    }
    co_return {};
  }

  // A key such as "celery:1" may be another program's, and then is no list.
  Task<Result<>> add_lengths(Words lists, std::map<std::string, int64_t>& lengths) {
    std::vector<Task<Result<Reply>>> calls;
    calls.reserve(lists.size());
    for (const std::string& list : lists) calls.push_back(bulk_->call(list, redis::command({"LLEN", list})));
    auto replies = co_await when_all(std::move(calls));
    for (size_t i = 0; i < lists.size(); ++i) {
      CO_TRY(const Reply reply, std::move(replies[i]));
      if (reply.is_error("WRONGTYPE")) continue;
      CO_TRY(lengths[lists[i]], redis::count_in(reply));
    }
    co_return {};
  }

  Task<Result<>> update_unacked(Time changed_at, JobCounts& counts) {
    CO_TRY_VOID(co_await unacked_.list());
    if (!unacked_.has_unread()) co_return {};
    if (changed_at < loop_.now() - kAskWhileRunning && loop_.now() < all_read_at_ + kReadOthersEvery) {
      counts.recount_by(all_read_at_ + kReadOthersEvery);
      co_return {};
    }
    CO_TRY_VOID(co_await unacked_.read_new());
    if (unacked_.has_unread()) {
      counts.recount_by(loop_.now());
    } else {
      all_read_at_ = loop_.now();
    }
    co_return {};
  }

  // Counts the tasks that workers have taken, and has the workers asked again if their last answers may be outdated.
  void count_taken(Time changed_at, WallTime due_by, JobCounts& counts) {
    const auto answers = mailbox_->latest();
    std::set<std::string> reported;
    if (answers) {
      for (const celery::HeldTask* task : answers->tasks(queues_, due_by)) reported.insert(task->id);
    }
    counts.running += std::ssize(reported);
    bool has_unconfirmed = false;
    for (const auto& entry : unacked_.selected()) {
      if (!reported.contains(entry.task_id))
        has_unconfirmed = count_unreported(entry, answers.get(), due_by, counts) || has_unconfirmed;
    }
    if (!mailbox_->error().empty()) counts.missing = "running tasks are not counted: " + mailbox_->error();
    if (answers && keys_.pushes() && changed_at > answers->asked_at - kSettleTime) {
      mailbox_->ask_after(kAskAfterChange);
    } else if (!answers || !keys_.pushes() || !reported.empty() || has_unconfirmed) {
      mailbox_->ask_after(kAskWhileRunning);
    }
  }

  // Counts an unacknowledged message that no worker has reported. Returns true if one may still do so.
  bool count_unreported(const celery::UnackedMessages::Entry& entry, const Answers* answers, WallTime due_by,
                        JobCounts& counts) const {
    if (entry.eta > due_by) {
      counts.note_due(*entry.eta);
      return false;
    }
    const WallTime now = loop_.wall();
    if (entry.eta > now) {
      ++counts.due;
      return false;
    }
    // A running worker puts back any message that was taken longer ago than the visibility timeout.
    const Duration until_restored = entry.taken_at + options_.visibility_timeout - now;
    if (until_restored <= 0s) {
      ++counts.stranded;
      return false;
    }
    counts.recount_by(loop_.now() + until_restored);
    const Time due_at = std::max(entry.first_seen, loop_.now() - (now - entry.eta.value_or(entry.taken_at)));
    const bool is_abandoned = answers != nullptr && answers->silent == 0 && answers->asked_at > due_at + kSettleTime;
    if (!is_abandoned) ++counts.running;
    return !is_abandoned;
  }

  Task<Result<WorkerReport>> find_workers(Duration /*held_for*/) override {
    CO_TRY(const auto answers, co_await mailbox_->ask_afresh());
    WorkerReport report = answers->report(queues_, loop_.wall());
    const bool is_consumed =
        std::ranges::any_of(answers->nodes, [this](const auto& node) { return node.second.takes(queues_); });
    options_.is_certain = options_.is_certain || is_consumed;
    if (!options_.is_certain && (answers->silent > 0 || answers->vanished)) CO_TRY_VOID(co_await look_for_binding());
    if (is_consumed && !answers->unreadable) co_return report;

    // The workers may have remote control turned off. Then only the messages that they have not acknowledged show.
    CO_TRY_VOID(co_await unacked_.list());
    CO_TRY_VOID(co_await unacked_.read_new());
    for (const auto& entry : unacked_.selected()) {
      const Duration age = loop_.wall() - entry.taken_at;
      if (entry.eta <= loop_.wall() && age < options_.visibility_timeout)
        report.workers.push_back({.busy = true, .busy_for = age});
    }
    co_return report;
  }

  ServiceLocator& services_;
  CeleryOptions options_;
  celery::UnackedMessages unacked_;
  Time all_read_at_ = kLongAgo;
  std::map<std::string, celery::EtaSample> samples_;  // Of the lists that are not empty.
  std::shared_ptr<celery::Mailbox> mailbox_;
  Subscription following_mailbox_;

  std::shared_ptr<redis::KeyScan> scan_;  // Only for patterns, and for `look_for_binding`.
  Subscription following_scan_;
  std::vector<std::string> bound_queues_;
  Time bindings_read_at_ = kLongAgo;
};

}  // namespace

std::shared_ptr<JobQueues> open_celery(const RedisLocation& location, CeleryOptions options) {
  return std::make_shared<CeleryQueues>(location, options);
}

}  // namespace spate::frameworks
