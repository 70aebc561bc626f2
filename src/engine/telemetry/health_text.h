#pragma once

#include <string>
#include <string_view>

#include "engine/ports/worker_health.h"

// Puts the health of an object's workers into words, for its status, its history and `spate explain`.
namespace spate {

// Makes one printable line of at most about 400 bytes from a termination message or the like. A long message loses its
// middle, because a stack trace has its cause at the beginning or at the end.
std::string abridge(std::string_view message);

// "exit code 137: OOMKilled", with the message and the restarts if there are any.
std::string describe(const WorkerFailure& failure);
// "3 Jobs failed (exit code 137: OOMKilled); 2 draining". Empty if all is well.
std::string describe(const WorkerHealth& health, bool of_jobs);

// "3 of 240 Jobs failed" or "2 replicas cannot start". Call it only if some are failing.
std::string count_failing(const WorkerHealth& health, bool of_jobs);
// The newest failure other than a kill at the end of the grace period. Null if there is none.
const WorkerFailure* main_failure(const WorkerHealth& health);

// "1 replica", "3 Jobs".
std::string count_workers(int number, bool of_jobs);

}  // namespace spate
