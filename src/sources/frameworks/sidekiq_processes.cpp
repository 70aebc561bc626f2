#include "sources/frameworks/sidekiq_processes.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace spate::frameworks::sidekiq {
namespace {

// Each heartbeat sets this time to live, so what is left of it gives the heartbeat's age without comparing clocks.
constexpr Duration kHashLife = 60s;

// The payloads may be too large to read, and the jobs' number is known without them.
Task<std::vector<RunningJob>> read_running_jobs(redis::Client& client, std::string key) {
  // The hash has the second name in Sidekiq 6.4 and earlier.
  const auto hashes = co_await redis::call_all(client, {{"HVALS", key + ":work"}, {"HVALS", key + ":workers"}});
  std::vector<RunningJob> jobs;
  if (!hashes) co_return jobs;
  for (const redis::Reply& hash : *hashes) {
    for (const redis::Reply& work : hash.items) jobs.push_back(parse_running_job(work.text));
  }
  co_return jobs;
}

}  // namespace

Process parse_info(std::string_view info) {
  const Json json = Json::parse(info).value_or(Json());
  // Sidekiq 7 added the version, and halved the rate of heartbeats.
  Process process{.host = json["hostname"].string(),
                  .pid = json["pid"].integer().value_or(0),
                  .between_beats = json["version"].is_null() ? 5s : 10s};
  for (const JsonView queue : json["queues"].items()) process.queues.push_back(queue.string());
  if (!process.queues.empty()) return process;
  // `queues` is deprecated in Sidekiq 8.
  for (const auto& [name, capsule] : json["capsules"].members()) {
    for (const auto& [queue, weight] : capsule["weights"].members()) process.queues.emplace_back(queue);
  }
  return process;
}

RunningJob parse_running_job(std::string_view work) {
  const Json json = Json::parse(work).value_or(Json());
  return {json["queue"].string(), from_unix_seconds(json["run_at"].number().value_or(0))};
}

Task<Result<std::optional<Process>>> read_process(redis::Client& client, std::string key) {
  const Loop& loop = co_await ThisLoop();
  const Time asked_at = loop.now();
  // The age comes first, so that a heartbeat between the two commands makes the fields newer than they seem, not older.
  CO_TRY(const auto replies,
         co_await redis::call_all(client, {{"PTTL", key}, {"HMGET", key, "info", "busy", "quiet"}}));
  const auto fields = redis::texts_in(replies[1]);
  if (fields.size() != 3 || fields[0].empty()) co_return std::nullopt;
  Process process = parse_info(fields[0]);
  process.busy = std::clamp<int64_t>(parse_integer(fields[1]).value_or(0), 0, INT32_MAX);
  process.quiet = fields[2] == "true";
  process.beat_at =
      asked_at - kHashLife + std::chrono::milliseconds(std::clamp<int64_t>(replies[0].integer, 0, kHashLife / 1ms));
  if (process.busy > 0) process.jobs = co_await read_running_jobs(client, std::move(key));
  co_return process;
}

}  // namespace spate::frameworks::sidekiq
