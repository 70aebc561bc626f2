#pragma once

#include "sources/http/requests.h"
#include "sources/rabbitmq/host.h"
#include "sources/rabbitmq/queue_stats.h"

namespace spate::rabbitmq {

struct ManagementQuery {
  std::string queue;
  bool is_regex = false;
  bool ready_only = false;
  int64_t page_size = 100;
  std::string operation;
};

// For a regex, it lacks the page number.
Url management_url(const Host& host, const ManagementQuery& query);

// `call` is a GET of the `management_url`.
Task<Result<QueueStats>> read_management(HttpRequests& requests, HttpCall call, ManagementQuery query);

}  // namespace spate::rabbitmq
