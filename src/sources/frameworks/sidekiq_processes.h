#pragma once

#include "sources/redis/watched_keys.h"

// Reads what Sidekiq's processes say of themselves in their heartbeats.
namespace spate::frameworks::sidekiq {

struct RunningJob {
  std::string queue;
  WallTime started_at;
};

// One process, as of its last heartbeat.
struct Process {
  std::string host;
  int64_t pid = 0;
  std::vector<std::string> queues;
  bool quiet = false;  // It takes no more jobs.
  int64_t busy = 0;
  std::vector<RunningJob> jobs;  // May be fewer than `busy`, because they are read apart from it.
  Time beat_at;
  Duration between_beats{};
};

// Parses the `info` field of a process's hash.
Process parse_info(std::string_view info);
// Parses one value of a process's hash of running jobs.
RunningJob parse_running_job(std::string_view work);

// Reads the process whose hash is `key`. Returns nothing if the hash has expired, as it does after a kill.
Task<Result<std::optional<Process>>> read_process(redis::Client& client, std::string key);

}  // namespace spate::frameworks::sidekiq
