// `spate dashboard` prints the URL of spate's web dashboard. For a controller in a pod, it also serves that URL on this
// machine: the page itself, and the live API by port-forwarding each request to the leader.

#include <csignal>

#include "base/concurrency.h"
#include "base/text.h"
#include "cli/status/cluster_provider.h"
#include "cli/status/query.h"
#include "cli/text/output.h"
#include "observe/api.h"
#include "observe/dashboard_page.h"
#include "observe/listener.h"

namespace spate::commands {
namespace {

constexpr Duration kRequestTimeout = 10s;
constexpr Duration kLeaderLookupInterval = 5s;
constexpr int kBadGateway = 502;

Task<Result<Installation>> find_dashboard(ClusterClient& client, std::string ns) {
  CO_TRY(Installation leader, co_await client.find_controller(std::move(ns)));
  if (!leader.runs("dashboard")) co_return fail("{}", kDashboardIsOff);
  if (leader.live_port == 0) co_return fail("the controller serves no dashboard, as it runs with --live-listen=off");
  co_return leader;
}

// Sends requests to whichever controller replica is the leader, one at a time over one port-forward.
class LeaderConnection {
 public:
  LeaderConnection(ClusterClient& client, std::string ns) : client_(client), ns_(std::move(ns)) {}

  // The time limit includes the wait for a turn, so that requests do not pile up behind a leader that hangs.
  Task<Result<HttpResponse>> get(std::string target) {
    return with_timeout(kRequestTimeout, get_in_turn(std::move(target)));
  }

 private:
  Task<Result<HttpResponse>> get_in_turn(std::string target) {
    const auto turn = co_await turns_.acquire();
    if (forward_ && client_.api.loop().now() < found_at_ + kLeaderLookupInterval) {
      auto reply = co_await forward_->get(target, LiveProvider::kLargestReply);
      if (reply) co_return reply;
      // Another pod may have taken over since the Lease was read.
      forward_.reset();
    }
    CO_TRY_VOID(co_await follow_leader());
    auto reply = co_await forward_->get(target, LiveProvider::kLargestReply);
    if (!reply) co_return fail("cannot reach pod {}/{}: {}", leader_.ns, leader_.pod, reply.error().message);
    co_return reply;
  }

  Task<Result<>> follow_leader() {
    CO_TRY(Installation leader, co_await find_dashboard(client_, ns_));
    if (!forward_ || leader.pod != leader_.pod || leader.live_port != leader_.live_port) {
      CO_TRY(forward_, co_await forward_to(client_, leader));
    }
    leader_ = std::move(leader);
    found_at_ = client_.api.loop().now();
    co_return {};
  }

  ClusterClient& client_;
  std::string ns_;
  Semaphore turns_{1};
  Installation leader_;
  Time found_at_;
  std::unique_ptr<PortForward> forward_;
};

Task<HttpResponse> route(LeaderConnection& connection, const ServedRequest& request) {
  if (auto refused = reject_unless_local_read(request)) co_return std::move(*refused);
  // The page comes from this program, so it also loads while there is no leader, and can say so.
  if (!request.path.starts_with("/api/")) co_return dashboard_page(request.path);
  auto reply = co_await connection.get(request.path + (request.query.empty() ? "" : "?" + request.query));
  if (!reply) {
    co_return HttpResponse{
        kBadGateway, {{"content-type", "application/json"}}, Json::object({{"error", reply.error().message}}).dump()};
  }
  reply->headers.erase("content-length");
  reply->headers.erase("connection");
  co_return std::move(*reply);
}

Task<HttpResponse> answer(LeaderConnection& connection, ServedRequest request) {
  HttpResponse response = co_await route(connection, request);
  response.headers.set("x-content-type-options", "nosniff");
  response.headers.set("cache-control", "no-store");
  co_return response;
}

Task<Result<>> print_if_served(ServiceLocator& services, Url server) {
  const auto page = co_await services.get<HttpClient>().send({.url = server, .timeout = kRequestTimeout});
  if (!page) co_return fail("cannot reach spate at {}: {}", server.shown(), page.error().message);
  if (!page->ok()) co_return fail("{}: {}", server.shown(), printable(trim(page->body), 300));
  print_out(fmt::format("{}://{}/\n", server.scheme, server.authority()));
  co_return {};
}

// Succeeds if any of the servers has a dashboard.
Task<Result<>> print_all_served(ServiceLocator& services, std::vector<Url> servers) {
  Result<> outcome = fail("no spate was found");
  for (const Url& server : servers) {
    auto served = co_await print_if_served(services, server);
    if (!outcome) outcome = std::move(served);
  }
  co_return outcome;
}

Task<Result<>> serve_from_cluster(ClusterClient& client, std::string ns, int port) {
  CO_TRY(const Installation leader, co_await find_dashboard(client, ns));
  if (leader.pod.empty()) {
    const auto server = local_address_of(client, leader);
    if (!server)
      co_return fail("the controller runs neither in a pod nor here: open port {} where it does", leader.live_port);
    co_return co_await print_if_served(client.services, *server);
  }
  EventLoop& loop = client.services.get<EventLoop>();
  auto listener = listen_on_loopback(loop, fmt::format("127.0.0.1:{}", port));
  if (!listener) co_return fail("cannot listen on port {}: choose another with --port, or leave that out", port);
  LeaderConnection connection(client, ns);
  // A missing right will not mend itself, but a leader that cannot be reached is usually being replaced.
  const auto first = co_await connection.get("/api/v1/info");
  if (failed_with(first, ErrorKind::denied)) co_return fail(first.error());
  const HttpServer server(loop, std::move(listener->socket),
                          [&connection](ServedRequest request) { return answer(connection, std::move(request)); },
                          {.largest_body = 0});
  for (const int number : {SIGTERM, SIGINT}) loop.on_signal(number, [&loop] { loop.stop(); });
  print_out(fmt::format("http://{}/\n", listener->address.text()));
  print_notice(fmt::format("Forwarding to the leader in namespace {}. Ctrl-C ends it.", leader.ns));
  if (!first)
    print_notice(fmt::format("No leader answers yet: {}. The page keeps trying.", shown(first.error().message)));
  co_await sleep_until(kNever);
  co_return {};
}

class Dashboard final : public Command {
 public:
  Dashboard() : Command("dashboard", "Print the dashboard's URL, and port-forward to it on a cluster") {}
  std::vector<Flag> flags() override {
    return concat(options_.cluster.flags(),
                  {{"--port", "The local port to listen on; by default any free port", &port_}});
  }

  int run() override {
    const auto servers = servers_for(options_).value();
    if (!servers.empty())
      return without_cluster([&](ServiceLocator& services) { return print_all_served(services, servers); });
    return with_cluster(options_.cluster, [this](ClusterClient& client) {
      return serve_from_cluster(client, options_.cluster.ns, port_);
    });
  }

 private:
  QueryOptions options_;
  int port_ = 0;
};

}  // namespace

void dashboard(Commands& all) { all.push_back(std::make_unique<Dashboard>()); }

}  // namespace spate::commands
