#pragma once

#include "base/json.h"
#include "sources/http/requests.h"
#include "sources/rabbitmq/host.h"
#include "sources/rabbitmq/queue_stats.h"

namespace spate::rabbitmq {

// Says which queues to read from RabbitMQ's HTTP management API, and how to merge them.
struct ManagementQuery {
  std::string queue;
  bool is_regex = false;
  bool ready_only = false;
  int64_t page_size = 100;
  std::string operation;
};

// How often RabbitMQ updates the API's figures.
inline constexpr Duration kStatsInterval = 5s;

inline constexpr std::string_view kStatsColumns =
    "name,messages,messages_ready,message_stats.publish_details.rate,message_stats.deliver_get_details.rate,"
    "message_stats.publish";

// The URL that gives these fields of the queues. For a regex, `visit_queues` adds the page number.
Url management_url(const Host& host, const ManagementQuery& query, std::string_view columns = kStatsColumns);

// Calls `visit` with the one queue, or with each queue that matches. A queue can be visited twice, if another queue is
// declared between the requests for two pages. `call` is a GET of `management_url`.
Task<Result<>> visit_queues(HttpRequests& requests, HttpCall call, bool is_regex, std::function<void(JsonView)> visit);

// Reads one queue's statistics, or the merged statistics of all matching queues.
Task<Result<QueueStats>> read_management(HttpRequests& requests, HttpCall call, ManagementQuery query);

}  // namespace spate::rabbitmq
