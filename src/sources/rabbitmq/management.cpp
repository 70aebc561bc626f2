#include "sources/rabbitmq/management.h"

#include <algorithm>

#include "sources/http/json.h"

namespace spate::rabbitmq {
namespace {

constexpr int64_t kLargestPage = 500;  // RabbitMQ refuses more.
constexpr int kBadRequest = 400;
constexpr int64_t kMostPages = 200;

Result<QueueStats> stats_of(JsonView queue, const ManagementQuery& query) {
  const auto messages = queue[query.ready_only ? "messages_ready" : "messages"].number();
  if (!messages) {
    return fail("the management API has no message count for {}, as when it is new or down, or metrics are disabled",
                query.is_regex ? "any of the queues" : "the queue");
  }
  // RabbitMQ omits a rate until the first message has been published or delivered.
  const JsonView rates = queue["message_stats"];
  const double ready = queue["messages_ready"].number().value_or(*messages);
  const auto published = rates["publish"].number();
  return QueueStats{.messages = *messages,
                    .publish_rate = rates["publish_details"]["rate"].number().value_or(0),
                    .deliver_rate = rates["deliver_get_details"]["rate"].number().value_or(0),
                    .unacknowledged = std::max(*messages - ready, 0.0),
                    .totals = {.ready = ready,
                               .unacknowledged = std::max(queue["messages"].number().value_or(ready) - ready, 0.0),
                               .published = published.value_or(0),
                               .counters = published ? 1U : 0U}};
}

}  // namespace

Url management_url(const Host& host, const ManagementQuery& query, std::string_view columns) {
  Url url = host.url;
  url.append_path("api/queues").append_path(percent_encode(host.vhost));
  if (query.is_regex) {
    url.add_query("use_regex", "true").add_query("name", query.queue);
    url.add_query("page_size", std::to_string(std::min(query.page_size, kLargestPage)));
  } else {
    url.append_path(percent_encode(query.queue));
  }
  url.add_query("columns", columns);
  return url;
}

Task<Result<>> visit_queues(HttpRequests& requests, HttpCall call, bool is_regex, std::function<void(JsonView)> visit) {
  if (!is_regex) {
    CO_TRY(const Json queue, co_await fetch_json(requests, std::move(call)));
    visit(queue);
    co_return {};
  }
  for (int64_t page = 1, pages = 1; page <= pages; ++page) {
    HttpCall page_call = call;
    page_call.request.url.add_query("page", std::to_string(page));
    auto fetched = co_await fetch_json(requests, std::move(page_call));
    // For an invalid regex, RabbitMQ's own message wrongly blames the paging.
    if (!fetched && fetched.error().status == kBadRequest && page == 1) {
      co_return fail(ErrorKind::invalid, "HTTP 400: is queueName a valid regular expression?");
    }
    CO_TRY(const Json reply, std::move(fetched));
    const auto page_count = reply["page_count"].integer();
    if (!page_count || !reply["items"].is_array())
      co_return fail(ErrorKind::malformed_reply, "the reply is not a page of queues");
    pages = *page_count;
    if (pages > kMostPages) {
      co_return fail("the matching queues fill more than {} pages; narrow queueName or raise pageSize", kMostPages);
    }
    for (const JsonView queue : reply["items"].items()) visit(queue);
  }
  co_return {};
}

Task<Result<QueueStats>> read_management(HttpRequests& requests, HttpCall call, ManagementQuery query) {
  std::map<std::string, Result<QueueStats>> by_name;
  const auto note = [&](JsonView queue) { by_name[queue["name"].string()] = stats_of(queue, query); };
  CO_TRY_VOID(co_await visit_queues(requests, std::move(call), query.is_regex, note));
  std::vector<QueueStats> queues;
  queues.reserve(by_name.size());
  for (const auto& [name, stats] : by_name) {
    if (stats) queues.push_back(*stats);
  }
  if (queues.empty() && !by_name.empty()) co_return by_name.begin()->second;
  // Queues without a count are skipped, so that one new queue does not hide the backlog of the others.
  QueueStats merged = merge(queues, query.operation);
  merged.partial = queues.size() < by_name.size();
  co_return merged;
}

}  // namespace spate::rabbitmq
