#pragma once

#include "engine/ports/worker_probe.h"
#include "sources/redis/client.h"

// Ends the blocking pops of workers that are stopping.
//
// Celery 5.2 and RQ leave their pop open for up to a second after SIGTERM, and drop a job that Redis hands them
// then. CLIENT UNBLOCK ends the pop as a timeout would, so the job stays in its queue.
namespace spate::redis {

// Finds in the reply to CLIENT LIST the connections to `database` whose last command was a blocking pop of a list.
std::vector<WaitingConnection> parse_popping_clients(std::string_view list, int64_t database);

// Keeps unblocking these connections until they stop popping.
Task<Result<>> unblock_clients(Client& client, std::vector<std::string> ids);

}  // namespace spate::redis
