// `spate controller` is the process that runs in a Kubernetes cluster and scales its workloads. This file turns the
// flags into options, and starts the controller, the external metrics API and the admission webhook.

#include <unistd.h>

#include <algorithm>
#include <random>

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/setup/runtime.h"
#include "engine/shadow/comparison.h"
#include "kube/controller_manager.h"
#include "kube/hpa/metrics_api.h"
#include "kube/webhook/webhook.h"
#include "local/process/background_writer.h"
#include "net/socket/network.h"
#include "sources/types/catalog.h"

namespace spate::commands {
namespace {

// This process's name in the leader election. It has a random suffix, so that a pod that restarts under its old name
// does not take the old process's Lease for its own.
std::string new_identity() {
  std::string name = environment_variable("POD_NAME");
  if (name.empty()) name = environment_variable("HOSTNAME");
  return fmt::format("{}_{:08x}", name.empty() ? "spate" : name, std::random_device()());
}

class ControllerCommand final : public Command {
 public:
  ControllerCommand() : Command("controller", "Scale workloads on a Kubernetes cluster") {}

  std::vector<Flag> flags() override {
    const std::vector<Flag> own{
        {"--kubeconfig", "By default KUBECONFIG, then ~/.kube/config, then the pod's service account", &kubeconfig_},
        {"--context", "The kubeconfig context to use; by default the current one", &context_},
        {"-n,--namespace", "Namespaces to watch; repeatable, or a comma list. By default WATCH_NAMESPACE, else all",
         &namespaces_},
        {"--keda-namespace", "Stand by only for a KEDA in this namespace; repeatable. By default, in any",
         &keda_namespaces_},
        {"--driver",
         "What scales a running target: spate itself, or an HPA that reads spate's metrics",
         &driver_,
         {"direct", "hpa"}},
        {"--metrics-api-listen", "With --driver=hpa, the HTTPS address of the external metrics API",
         &metrics_api_.listen},
        {"--metrics-api-cert", "The metrics API's PEM certificate, reloaded when it changes; by default self-signed",
         &metrics_api_.certificate_file},
        {"--metrics-api-key", "The metrics API's private key", &metrics_api_.key_file},
        {"--webhook-listen", "The HTTPS address of the admission webhook; off unless given", &webhook_.listen},
        {"--webhook-cert", "The webhook's PEM certificate, reloaded when it changes", &webhook_.certificate_file},
        {"--webhook-key", "The webhook's private key", &webhook_.key_file},
        {"--gateway-selector",
         "The labels of the gateway's pods, in spate's namespace; the gateway is off unless given", &gateway_.selector},
        {"--gateway-owner",
         "The ClusterRole, or with --namespace the Role, whose deletion deletes spate's EndpointSlices",
         &gateway_.owner_role},
        {"--gateway-settle", "How long proxies get to learn of the gateway before a target's last pod is removed",
         &gateway_settle_},
        {"--hpa-period", "At KEDA's pace, how often the direct driver scales, like the HPA's sync period",
         &hpa_period_},
        {"--shadow", "Run beside KEDA, write nothing, and log what spate would have done and how much sooner",
         &shadow_},
        {"--leader-elect", "Elect a leader, so that one replica scales and the others stand by", &leader_elect_},
        {"--lease-name", "The Lease in spate's namespace; the brake is the ConfigMap NAME-brake", &lease_name_},
        {"--max-added-per-minute", "The most replicas and Jobs to add per minute, unless `spate brake` sets a cap",
         &cap_},
    };
    return concat(own, runtime_.flags());
  }

  int run() override {
    BackgroundWriter log_writer(STDERR_FILENO);
    raise_open_file_limit();
    runtime_.log_sink = [&log_writer](std::string_view line) { log_writer.write(line); };
    // Shadow mode compares spate with KEDA, which has no Schedules.
    if (shadow_) runtime_.scheduler = false;
    Runtime runtime(runtime_);
    if (const auto ran = start_and_run(runtime); !ran) return give_up(ran.error());
    log::info("stopped");
    return 0;
  }

 private:
  // Each part is empty until it starts. The last two start only if their flags ask for them.
  struct Parts {
    std::optional<ControllerManager> controller;
    std::optional<MetricsApi> metrics_api;
    std::optional<Webhook> webhook;

    bool ready() const { return controller && controller->ready() && (!metrics_api || metrics_api->ready()); }
  };

  Result<> start_and_run(Runtime& runtime) {
    TRY(ControllerOptions options, checked_options(runtime.pace()));
    TRY(ClusterConfig cluster, find_cluster(kubeconfig_, context_));
    options.self.ns = options.gateway.ns = cluster.own_namespace;
    if (auto ns = environment_variable("KEDA_CLUSTER_OBJECT_NAMESPACE"); !ns.empty())
      cluster.own_namespace = std::move(ns);
    Parts parts;
    TRY_VOID(runtime.start([&parts] { return parts.ready(); }));
    // A controller in a pod is reached by port-forward. Any other records its address under the cluster's URL.
    TRY(options.self.live_port, runtime.serve_live(name(), options.self.pod.empty() ? cluster.server.shown() : ""));
    const auto& watched = options.scaling.namespaces;
    log::info("starting", {{"server", cluster.server.shown()},
                           {"namespaces", watched.empty() ? "all" : join(watched, ",")},
                           {"driver", driver_}});
    parts.controller.emplace(runtime.services(), std::move(cluster), source_catalog(), std::move(options));
    if (through_hpas()) TRY_VOID(start_metrics_api(runtime, parts));
    if (webhook_.given()) TRY_VOID(start_webhook(runtime, parts));
    run_until_signal(runtime, *parts.controller);
    if (const auto* comparisons = runtime.services().find<ShadowComparisons>()) comparisons->log_summaries();
    return {};
  }

  // On SIGTERM or SIGINT, lets the controller hand over to another replica before the loop stops.
  static void run_until_signal(Runtime& runtime, ControllerManager& controller) {
    const auto stop = [&runtime] { runtime.loop().stop(); };
    Running handing_over;
    runtime.run([&] {
      if (!handing_over.busy()) handing_over = Running(runtime.loop(), controller.hand_over(), stop);
    });
  }

  Result<ControllerOptions> checked_options(Pace pace) const {
    if (shadow_ && (leader_elect_ || through_hpas() || webhook_.given() || has_gateway()))
      return fail(
          "--shadow writes nothing, so leave out --leader-elect, --driver=hpa, --webhook-listen and "
          "--gateway-selector");
    TRY(const GatewayOptions gateway, gateway_options());
    const auto hpa_period = parse_duration(hpa_period_);
    if (!hpa_period || *hpa_period < 1s || *hpa_period > 1h)
      return fail("--hpa-period must be from 1s to 1h, with its unit, got {}", quote(hpa_period_));
    const auto cap = parse_cap(cap_);
    if (!cap) return fail("--max-added-per-minute {}", cap.error().message);
    if (*cap && through_hpas()) log::warning("--max-added-per-minute does not bound the replicas that HPAs add");
    return ControllerOptions{.scaling = {.namespaces = namespaces(),
                                         .pace = pace,
                                         .hpa_period = *hpa_period,
                                         .through_hpas = through_hpas(),
                                         .keda_namespaces = keda_namespaces_,
                                         .shadow = shadow_,
                                         .scheduler = runtime_.scheduler},
                             .self = installation(gateway),
                             .identity = leader_elect_ ? new_identity() : "",
                             .added_per_minute = *cap,
                             .gateway = gateway};
  }

  Result<GatewayOptions> gateway_options() const {
    if (!has_gateway())
      return gateway_.owner_role.empty() ? Result<GatewayOptions>() : fail("--gateway-owner needs --gateway-selector");
    if (const auto selector = LabelSelector::parse(gateway_.selector); !selector)
      return fail("--gateway-selector: {}", selector.error().message);
    const auto settle = parse_duration(gateway_settle_);
    if (!settle || *settle < 100ms || *settle > 5min)
      return fail("--gateway-settle must be from 100ms to 5m, with its unit, got {}", quote(gateway_settle_));
    GatewayOptions options = gateway_;
    options.settle = *settle;
    options.key = random_name() + random_name();
    options.lease = lease_name_;
    options.namespaces = namespaces();
    return options;
  }

  Result<> start_metrics_api(Runtime& runtime, Parts& parts) const {
    ControllerManager& controller = *parts.controller;
    auto& api = parts.metrics_api.emplace(controller.api(), [&controller] { return controller.hpa_driver(); });
    if (const auto serving = api.start(runtime.loop(), metrics_api_); !serving)
      return fail("the external metrics API: {}", serving.error().message);
    return {};
  }

  Result<> start_webhook(Runtime& runtime, Parts& parts) {
    webhook_.namespaces = namespaces();
    webhook_.scheduler = runtime_.scheduler;
    auto& webhook =
        parts.webhook.emplace(parts.controller->api(), source_catalog(), runtime.services().get<Counters>(), webhook_);
    if (const auto serving = webhook.start(runtime.loop()); !serving)
      return fail("the admission webhook: {}", serving.error().message);
    return {};
  }

  bool through_hpas() const { return driver_ == "hpa"; }
  bool has_gateway() const { return !gateway_.selector.empty(); }

  // What this controller publishes about itself, for commands such as `spate status`.
  Installation installation(const GatewayOptions& gateway) const {
    Installation self{.lease = lease_name_, .namespaces = namespaces(), .pod = environment_variable("POD_NAME")};
    if (runtime_.scheduler) self.parts.emplace_back("scheduler");
    if (runtime_.dashboard) self.parts.emplace_back("dashboard");
    if (through_hpas()) self.parts.emplace_back("metrics-api");
    if (webhook_.given()) self.parts.emplace_back("webhook");
    if (has_gateway()) {
      self.parts.emplace_back("gateway");
      self.gateway_key_hash = to_hex(sha256(gateway.key));
    }
    return self;
  }

  std::vector<std::string> namespaces() const {
    auto names = split(namespaces_.empty() ? environment_variable("WATCH_NAMESPACE") : join(namespaces_, ","), ',');
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

  std::string kubeconfig_;
  std::string context_;
  std::vector<std::string> namespaces_;
  std::vector<std::string> keda_namespaces_;
  std::string driver_ = "direct";
  std::string hpa_period_ = "15s";
  bool shadow_ = false;
  bool leader_elect_ = false;
  std::string lease_name_ = Installation().lease;
  std::string cap_ = "none";
  GatewayOptions gateway_;
  std::string gateway_settle_ = "5s";
  MetricsApiOptions metrics_api_;
  WebhookOptions webhook_;
  RuntimeOptions runtime_{.listen = ":8080"};
};

}  // namespace

void controller(Commands& all) { all.push_back(std::make_unique<ControllerCommand>()); }

}  // namespace spate::commands
