#include "sources/rabbitmq/consumers.h"

#include <algorithm>

#include "sources/http/json.h"

namespace spate::rabbitmq {
namespace {

ConsumerListing::Queue counts_of(JsonView queue_or_channel) {
  const auto count = [](JsonView number) { return std::clamp<int64_t>(number.integer().value_or(0), 0, 1LL << 40); };
  return {count(queue_or_channel["messages_unacknowledged"]), count(queue_or_channel["message_stats"]["ack"])};
}

ConsumerListing::Queue total_of(const ConsumerListing& listing) {
  ConsumerListing::Queue total;
  for (const auto& [name, queue] : listing.queues) {
    total.unacknowledged += queue.unacknowledged;
    total.acknowledged += queue.acknowledged;
  }
  return total;
}

std::map<std::string_view, JsonView> by_name(JsonView list) {
  std::map<std::string_view, JsonView> found;
  for (const JsonView item : list.items()) found[item["name"].text()] = item;
  return found;
}

class ConsumerProbe final : public WorkerProbe {
 public:
  ConsumerProbe(Loop& loop, HttpRequests& requests, HttpCall call, Host host, ManagementQuery query)
      : loop_(loop), requests_(requests), call_(std::move(call)), host_(std::move(host)), query_(std::move(query)) {
    call_.record = std::make_shared<TimeoutHistory>();
  }

  Task<Result<WorkerReport>> ask(Duration /*held_for*/) override { co_return unless_denied(co_await look()); }

 private:
  Task<Result<WorkerReport>> look() {
    ConsumerListing listing;
    const auto note = [&](JsonView queue) {
      listing.queues[queue["name"].string()] = counts_of(queue);
      listing.consumers = queue["consumer_details"];
    };
    HttpCall call = call_;
    call.request.url = management_url(host_, query_, "name,messages_unacknowledged,message_stats.ack,consumer_details");
    const auto visited = co_await visit_queues(requests_, std::move(call), query_.is_regex, note);
    if (!visited && visited.error().kind != ErrorKind::not_found) co_return fail(visited.error());
    if (total_of(listing).unacknowledged > 0) {
      const std::string vhost = percent_encode(host_.vhost);
      // A page of queues does not list their consumers.
      if (query_.is_regex)
        listing.consumers = co_await list("consumers/" + vhost, "consumer_tag,channel_details,queue.name");
      listing.channels =
          co_await list("vhosts/" + vhost + "/channels", "name,messages_unacknowledged,message_stats.ack");
      listing.connections = co_await list("vhosts/" + vhost + "/connections", "name,user_provided_name");
    }
    co_return WorkerReport{.workers = tracker_.update(listing, loop_.now()), .ask_again_in = kStatsInterval};
  }

  // Returns null on an error. The messages are then known to be unacknowledged, but not where.
  Task<Json> list(std::string path, std::string_view columns) {
    HttpCall call = call_;
    call.request.url = host_.url;
    call.request.url.append_path("api/" + path).add_query("columns", columns);
    co_return (co_await fetch_json(requests_, std::move(call))).value_or(Json());
  }

  Loop& loop_;
  HttpRequests& requests_;
  HttpCall call_;
  Host host_;
  ManagementQuery query_;
  ConsumerTracker tracker_;
};

}  // namespace

std::vector<Worker> ConsumerTracker::update(const ConsumerListing& listing, Time now) {
  const auto before = std::exchange(busy_channels_, {});
  const auto note_busy = [&](const std::string& channel, int64_t acknowledged) {
    const auto known = before.find(channel);
    const Time since = known != before.end() && known->second.acknowledged == acknowledged ? known->second.since : now;
    busy_channels_[channel] = {acknowledged, since};
    // Two requests in a row can get the same figures, however many messages were acknowledged in between.
    return std::max<Duration>(now - since - kStatsInterval, 0s);
  };
  auto channels = by_name(listing.channels);
  auto connections = by_name(listing.connections);
  auto [unplaced, acknowledged] = total_of(listing);
  std::vector<Worker> workers;
  for (const JsonView consumer : listing.consumers.items()) {
    const JsonView details = consumer["channel_details"];
    const std::string channel = details["name"].string();
    if (!listing.queues.contains(consumer["queue"]["name"].string()) || !channels.contains(channel)) continue;
    const auto counts = counts_of(channels[channel]);
    const JsonView connection = connections[details["connection_name"].text()];
    Worker worker{.name = consumer["consumer_tag"].string() + " " + connection["user_provided_name"].string(),
                  .ip = details["peer_host"].string(),
                  .port = static_cast<uint16_t>(details["peer_port"].integer().value_or(0)),
                  .busy = counts.unacknowledged > 0};
    if (!busy_channels_.contains(channel)) unplaced -= counts.unacknowledged;
    if (worker.busy) worker.busy_for = note_busy(channel, counts.acknowledged);
    workers.push_back(std::move(worker));
  }
  if (unplaced > 0) {
    // A channel's figures can lag behind the queue's, so a consumer that looks idle may have these messages.
    std::erase_if(workers, [](const Worker& worker) { return !worker.busy; });
    workers.push_back({.busy = true, .busy_for = note_busy("", acknowledged)});
  }
  return workers;
}

std::shared_ptr<WorkerProbe> probe_consumers(Loop& loop, HttpRequests& requests, HttpCall call, Host host,
                                             ManagementQuery query) {
  return std::make_shared<ConsumerProbe>(loop, requests, std::move(call), std::move(host), std::move(query));
}

}  // namespace spate::rabbitmq
