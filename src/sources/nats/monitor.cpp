// Reads JetStream's streams and consumers from the /jsz monitoring pages of NATS servers.

#include "sources/nats/monitor.h"

#include <algorithm>

#include "base/text.h"
#include "sources/http/identity_hosts.h"
#include "sources/http/json.h"

namespace spate::nats {
namespace {

constexpr size_t kMostPeers = 64;
constexpr Duration kDiscoveryLife = 5s;

Result<Report::Consumer> parse_consumer(JsonView consumer) {
  const auto pending = consumer["num_pending"].number();
  const auto unacknowledged = consumer["num_ack_pending"].number();
  if (!pending || !unacknowledged)
    return fail(ErrorKind::malformed_reply, "the reply has a consumer without num_pending and num_ack_pending");
  return Report::Consumer{{.messages = *pending + *unacknowledged,
                           .unacknowledged = *unacknowledged,
                           .deliveries = consumer["delivered"]["consumer_seq"].number()},
                          consumer["cluster"]["leader"].string()};
}

// The stream's message count, if no server has the consumer. Returns 0 unless every server of the cluster has answered,
// because a server that is down may have the consumer.
double messages_that_no_server_consumes(const std::vector<Result<std::shared_ptr<const Report>>>& reports,
                                        const ConsumerName& name) {
  double messages = 0;
  for (const auto& report : reports) {
    if (!report || (*report)->cluster_size > std::ssize(reports) || (*report)->find(name)) return 0;
    messages = std::max(messages, (*report)->messages_without_consumer(name));
  }
  return messages;
}

}  // namespace

Result<Report> Report::parse(std::string_view body, const Account& account) {
  const auto jsz = Json::parse(body);
  if (!jsz || (*jsz)["server_id"].text().empty())
    return fail(ErrorKind::malformed_reply, "the reply is not that of a NATS monitoring port");
  if ((*jsz)["disabled"].boolean().value_or(false)) return fail("JetStream is not enabled");
  Report report{.server_id = (*jsz)["server_id"].string(),
                .cluster_size = (*jsz)["meta_cluster"]["cluster_size"].integer().value_or(0)};
  for (const JsonView details : (*jsz)["account_details"].items()) {
    if (details["id"].text() != account.id && (account.name.empty() || details["name"].text() != account.name))
      continue;
    report.has_account = true;
    for (const JsonView stream : details["stream_detail"].items()) {
      report.messages[stream["name"].string()] = stream["state"]["messages"].number().value_or(0);
      auto& consumers = report.streams[stream["name"].string()];
      for (const JsonView consumer : stream["consumer_detail"].items()) {
        TRY(consumers[consumer["name"].string()], parse_consumer(consumer));
      }
    }
  }
  return report;
}

Result<Report::Consumer> Report::find(const ConsumerName& name) const {
  if (!has_account) return fail("the account does not exist, or has no JetStream");
  const auto stream = streams.find(name.stream);
  if (stream == streams.end()) return fail("the stream does not exist");
  const auto consumer = stream->second.find(name.consumer);
  if (consumer == stream->second.end()) return fail("the consumer does not exist");
  return consumer->second;
}

double Report::messages_without_consumer(const ConsumerName& name) const {
  const auto stream = messages.find(name.stream);
  return stream == messages.end() || find(name) ? 0 : stream->second;
}

std::vector<std::string> peer_hosts(JsonView varz, const std::string& endpoint) {
  std::vector<std::string> hosts;
  const auto add = [&hosts](const std::string& host) {
    if (hosts.size() < kMostPeers && std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  };
  for (const JsonView advertised : varz["connect_urls"].items()) {
    if (const auto address = parse_address(advertised.text(), 1)) add(address->host);
  }
  for (const JsonView route : varz["cluster"]["urls"].items()) {
    const auto address = parse_address(route.text(), 1);
    if (!address) continue;
    add(address->host);
    // Also try `<pod>.<endpoint>`, which is the name of a StatefulSet's pod if the endpoint is its headless Service.
    const std::string label = address->host.substr(0, address->host.find('.'));
    const bool are_names = is_dns_name(label) && !parse_integer(label) && is_dns_name(endpoint);
    if (are_names && varz["connect_urls"].items().empty()) add(label + "." + endpoint);
  }
  // The endpoint goes last, because it may be a Service that leads to any of the servers.
  if (std::ranges::count(hosts, endpoint) == 0) hosts.push_back(endpoint);
  return hosts;
}

Monitor::Monitor(ServiceLocator& services, Url endpoint, Account account, std::string tenant)
    : loop_(services.loop()),
      requests_(services.get<HttpRequests>()),
      endpoint_(std::move(endpoint)),
      account_(std::move(account)),
      tenant_(std::move(tenant)) {}

Task<Result<Backlog>> Monitor::lag(const ConsumerName& name, std::string& host) {
  const auto first = co_await report(host.empty() ? endpoint_.address.host : host);
  if (first) {
    const auto consumer = (*first)->find(name);
    if (consumer && is_leader(**first, *consumer)) co_return consumer->backlog;
    if (!(*first)->is_clustered()) {
      const double messages = (*first)->messages_without_consumer(name);
      if (messages > 0) co_return Backlog{messages, /*has_consumer=*/false};
      co_return fail(consumer.error());
    }
  } else if (host.empty() && hosts_.empty()) {
    co_return fail(first.error());
  }
  host.clear();
  co_return co_await lag_at_leader(name, host);
}

bool Monitor::is_leader(const Report& report, const Report::Consumer& consumer) const {
  const auto name = names_.find(report.server_id);
  return !report.is_clustered() ||
         (name != names_.end() && !consumer.leader.empty() && name->second == consumer.leader);
}

Task<Result<Backlog>> Monitor::lag_at_leader(const ConsumerName& name, std::string& host) {
  if (loop_.now() - discovered_at_ > kDiscoveryLife) co_await discovery_.join("", discover());
  const auto hosts = hosts_.empty() ? std::vector{endpoint_.address.host} : hosts_;
  std::vector<Task<SharedReport>> requests;
  requests.reserve(hosts.size());
  for (const auto& candidate : hosts) requests.push_back(report(candidate));
  const auto reports = co_await when_all(std::move(requests));

  // A server knows only its own streams. If no leader is found, report the error of the server that knows most.
  Error error = reports.front() ? Error() : reports.front().error();
  int best = -1;
  for (size_t i = 0; i < reports.size(); ++i) {
    if (!reports[i]) continue;
    const Report& report = **reports[i];
    const auto consumer = report.find(name);
    if (consumer && is_leader(report, *consumer)) {
      host = hosts[i];
      co_return consumer->backlog;
    }
    const int knowledge =
        int{report.has_account} + int{report.streams.contains(name.stream)} + int{consumer.has_value()};
    if (knowledge <= best) continue;
    best = knowledge;
    error.message = consumer ? "the consumer has no leader, or its leader's monitoring port cannot be reached"
                             : consumer.error().message + " on any server that can be reached";
  }
  if (const double messages = messages_that_no_server_consumes(reports, name); messages > 0) {
    co_return Backlog{messages, /*has_consumer=*/false};
  }
  co_return fail(error);
}

Task<Monitor::SharedReport> Monitor::fetch_report(std::string host) {
  HttpCall jsz = call(host, "/jsz");
  jsz.request.url.add_query("acc", account_.id).add_query("consumers", "true");
  CO_TRY(const HttpResponse reply, co_await requests_.fetch(std::move(jsz)));
  CO_TRY(Report report, Report::parse(reply.body, account_));
  co_return std::make_shared<const Report>(std::move(report));
}

// Finds the cluster's servers. If the endpoint itself is down, the servers that were already known are asked again.
Task<bool> Monitor::discover() {
  const auto first = co_await varz(endpoint_.address.host);
  const auto candidates = first ? peer_hosts(*first, endpoint_.address.host) : hosts_;
  std::vector<Task<Result<Json>>> requests;
  requests.reserve(candidates.size());
  for (const auto& host : candidates) requests.push_back(varz(host));
  const auto answers = co_await when_all(std::move(requests));
  hosts_.clear();
  names_.clear();
  for (size_t i = 0; i < answers.size(); ++i) {
    if (!answers[i]) continue;
    const Json& server = *answers[i];
    if (names_.emplace(server["server_id"].string(), server["server_name"].string()).second) {
      hosts_.push_back(candidates[i]);
    }
  }
  discovered_at_ = loop_.now();
  co_return true;
}

Task<Result<Json>> Monitor::varz(const std::string& host) { return fetch_json(requests_, call(host, "/varz")); }

HttpCall Monitor::call(const std::string& host, std::string_view path) const {
  HttpCall call{.request = {.url = endpoint_}, .tenant = tenant_};
  call.request.url.address.host = host;
  call.request.url.path = path;
  return call;
}

}  // namespace spate::nats
