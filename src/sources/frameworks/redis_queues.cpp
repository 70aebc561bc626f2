#include "sources/frameworks/redis_queues.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/log.h"
#include "sources/redis/blocked_clients.h"

namespace spate::frameworks {

RedisQueues::RedisQueues(const RedisLocation& location)
    : loop_(location.services.loop()),
      prefix_(location.prefix),
      queues_(location.queues),
      keys_(loop_, location.client, [this] { announce_change(); }),
      bulk_(redis::Client::shared_for_bulk(location.services, location.client->settings())) {}

Task<Result<WorkerReport>> RedisQueues::ask(Duration held_for) {
  CO_TRY(const auto waiting, co_await waiting_keys());
  CO_TRY(const bool were_waiting, co_await any_exists(waiting));
  const bool needs_quiet = held_for < kPatienceForQuiet && keys_.pushes();
  if (needs_quiet && !were_waiting) co_await sleep_until(std::min(unchanged_since(waiting), loop_.now()) + kSettleTime);

  const Time looked_at = loop_.now();
  CO_TRY(WorkerReport report, co_await find_workers(held_for));
  CO_TRY(const bool are_waiting, co_await any_exists(waiting));
  report.jobs_arriving =
      were_waiting || are_waiting || (needs_quiet && unchanged_since(waiting) > looked_at - kSettleTime);
  if (report.jobs_arriving) report.ask_again_in = std::min<Duration>(report.ask_again_in, 1s);
  co_return report;
}

Task<std::vector<WaitingConnection>> RedisQueues::waiting_connections() {
  const auto list = co_await redis::call_one(*bulk_, {"CLIENT", "LIST", "TYPE", "normal"});
  if (list) co_return redis::parse_popping_clients(list->text, bulk_->settings().access.database);
  log_if_refused(list.error());
  co_return {};
}

Task<> RedisQueues::interrupt_waiting(std::vector<std::string> ids) {
  if (const auto done = co_await redis::unblock_clients(*bulk_, std::move(ids)); !done) log_if_refused(done.error());
}

void RedisQueues::log_if_refused(const Error& error) {
  if (error.kind != ErrorKind::denied || std::exchange(has_logged_refusal_, true)) return;
  log::warning(
      "this Redis refuses CLIENT LIST or CLIENT UNBLOCK, so a worker that is stopping may take a job and lose it",
      {{"server", bulk_->settings().describe()}});
}

Task<Result<bool>> RedisQueues::any_exists(std::vector<Words> groups) {
  for (Words& words : groups) words.insert(words.begin(), "EXISTS");
  CO_TRY(const auto replies, co_await keys_.read(std::move(groups)));
  co_return std::ranges::any_of(replies, [](const Reply& reply) { return reply.integer > 0; });
}

Time RedisQueues::unchanged_since(const std::vector<Words>& groups) const {
  Time since = kLongAgo;
  for (const Words& keys : groups) {
    for (const std::string& key : keys) since = std::max(since, keys_.unchanged_since(key));
  }
  return since;
}

Task<Result<>> RedisQueues::count_scheduled(std::string key, double units_per_second, WallTime due_by,
                                            JobCounts& counts) {
  const std::string overdue = score_of(loop_.wall() - kOverdue, units_per_second);
  const std::string due = score_of(due_by, units_per_second);
  CO_TRY(const auto replies,
         co_await keys_.read({{"ZCOUNT", key, "-inf", "(" + overdue},
                              {"ZCOUNT", key, overdue, due},
                              {"ZRANGEBYSCORE", key, "(" + due, "+inf", "WITHSCORES", "LIMIT", "0", "1"}}));
  counts.stranded += replies[0].integer;
  counts.due += replies[1].integer;
  for (const auto& next : redis::scored_members(replies[2]))
    counts.note_due(from_unix_seconds(next.score / units_per_second));
  co_return {};
}

std::string RedisQueues::score_of(WallTime time, double units_per_second) {
  return fmt::format("{:.3f}", to_seconds(time.time_since_epoch()) * units_per_second);
}

Task<Result<>> run_together(std::vector<Task<Result<>>> tasks) {
  for (auto& result : co_await when_all(std::move(tasks))) CO_TRY_VOID(std::move(result));
  co_return {};
}

}  // namespace spate::frameworks
