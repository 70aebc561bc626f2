// `spate gateway` is the process that holds connections to a sleeping Service, and relays them once a pod is ready.
// This file turns the flags into options, serves health and metrics, and drains connections on SIGTERM.

#include <unistd.h>

#include <csignal>

#include "base/text.h"
#include "cli/gateway/metrics.h"
#include "cli/setup/runtime.h"
#include "gateway/link/server.h"
#include "kube/gateway/key_check.h"
#include "kube/leadership/installation.h"
#include "local/process/background_writer.h"

namespace spate::commands {
namespace {

// Without this, a missing controller would block a rollout of the gateway.
constexpr Duration kReadyWithoutLinkAfter = 20s;
constexpr Duration kDrainCheckInterval = 50ms;

Task<HttpResponse> answer(ServedRequest request, const link::Server& server, bool ready) {
  if (request.path == "/metrics")
    co_return HttpResponse{
        200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, gateway_metrics(server)};
  if (request.path == "/healthz") co_return text_response(200, "ok\n");
  if (request.path == "/readyz") co_return ready ? text_response(200, "ok\n") : text_response(503, "not ready\n");
  co_return text_response(404, "not found\n");
}

// kube-proxy sends new connections here until it has heard that the pod is stopping, so the ports stay open.
Task<> drain(const Proxy& proxy, Duration delay) {
  log::info("stopping once no connection is left", {{"connections", proxy.connections()}});
  if (!proxy.routes().empty()) co_await sleep_for(delay);
  while (proxy.connections() > 0) co_await sleep_for(kDrainCheckInterval);
}

class GatewayCommand final : public Command {
 public:
  GatewayCommand() : Command("gateway", "Hold connections to sleeping Services while the controller wakes them") {}

  std::vector<Flag> flags() override {
    const std::vector<Flag> own{
        {"--kubeconfig", "By default KUBECONFIG, then ~/.kube/config, then the pod's service account", &kubeconfig_},
        {"--context", "The kubeconfig context to use; by default the current one", &context_},
        {"--lease-name", "The controller's Lease, in the gateway's own namespace", &lease_name_},
        {"--listen", "Serve /healthz, /readyz and /metrics here, as host:port or :port", &listen_},
        {"--control-listen", "Where the controller connects, as host:port or :port", &control_listen_},
        {"--route-host", "The IP address on which to take the Services' connections; by default all", &route_host_},
        {"--shutdown-delay", "After SIGTERM, the least time for which new connections are still taken",
         &shutdown_delay_},
    };
    return concat(own, logging_.log_flags());
  }

  int run() override {
    BackgroundWriter log_writer(STDERR_FILENO);
    raise_open_file_limit();
    logging_.log_sink = [&log_writer](std::string_view line) { log_writer.write(line); };
    EventLoop loop;
    configure_log(logging_, loop);
    if (const auto ran = serve(loop); !ran) return give_up(ran.error());
    log::info("stopped");
    return 0;
  }

 private:
  Result<> serve(EventLoop& loop) {
    const auto delay = parse_duration(shutdown_delay_);
    if (!delay || *delay < 0s || *delay > 1h)
      return fail("--shutdown-delay must be from 0s to 1h, with its unit, got {}", quote(shutdown_delay_));
    if (!route_host_.empty() && ip_bytes(route_host_).empty())
      return fail("--route-host must be an IP address, got {}", quote(route_host_));
    TRY(const ClusterConfig cluster, find_cluster(kubeconfig_, context_));
    TRY(auto settings, NetworkSettings::from_environment());
    Network network(loop, std::move(settings));
    ServiceLocator services(loop);
    services.provide(loop);
    services.provide(network);
    Api api(services, cluster);
    KeyCheck keys(api, lease_name_);

    TRY(auto control_listener, listen_on(loop, control_listen_));
    link::Server server(loop, std::move(control_listener), {.host = route_host_},
                        [&keys](Secret key) { return keys.check(std::move(key)); });
    Running draining;
    const Time ready_without_link_at = loop.now() + kReadyWithoutLinkAfter;
    std::optional<HttpServer> health;
    if (!listen_.empty()) {
      TRY(auto listener, listen_on(loop, listen_));
      const auto handler = [&](ServedRequest request) {
        const bool has_started = server.has_been_linked() || loop.now() >= ready_without_link_at;
        return answer(std::move(request), server, has_started && !draining.busy());
      };
      health.emplace(loop, std::move(listener), handler, HttpServerOptions{.largest_body = 0});
    }

    const auto on_stop_signal = [&] {
      // A second signal does not wait for the connections.
      if (draining.busy()) return loop.stop();
      draining = Running(loop, drain(server.proxy(), *delay), [&loop] { loop.stop(); });
    };
    for (const int number : {SIGTERM, SIGINT}) loop.on_signal(number, on_stop_signal);
    log::info("starting", {{"control", control_listen_},
                           {"lease", cluster.own_namespace + "/" + lease_name_},
                           {"mostConnections", server.proxy().most_connections()}});
    loop.run();
    return {};
  }

  std::string kubeconfig_;
  std::string context_;
  std::string lease_name_ = Installation().lease;
  std::string listen_ = ":8080";
  std::string control_listen_ = ":7729";
  std::string route_host_;
  std::string shutdown_delay_ = "5s";
  RuntimeOptions logging_;
};

}  // namespace

void gateway(Commands& all) { all.push_back(std::make_unique<GatewayCommand>()); }

}  // namespace spate::commands
