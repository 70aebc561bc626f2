#include "kube/controller.h"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "base/file.h"
#include "base/text.h"
#include "cli/runtime.h"
#include "engine/shadow/lead.h"
#include "kube/hpa/metrics_api.h"
#include "kube/webhook/webhook.h"
#include "local/writer.h"
#include "sources/catalog.h"

namespace spate {
namespace {

// A pod that comes back under its old name must not take the old process's Lease for its own.
std::string new_identity() {
  std::string name = environment_variable("POD_NAME");
  if (name.empty()) name = environment_variable("HOSTNAME");
  return fmt::format("{}_{:08x}", name.empty() ? "spate" : name, std::random_device()());
}

class ControllerCommand final : public Command {
 public:
  std::string name() const override { return "controller"; }
  std::string summary() const override { return "Scale workloads on a Kubernetes cluster"; }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"--kubeconfig", "By default KUBECONFIG, then ~/.kube/config, then the pod's service account", &kubeconfig_},
        {"--context", "The kubeconfig's context, if not its current one", &context_},
        {"-n,--namespace", "Act only here; repeatable, or a comma list. By default WATCH_NAMESPACE, else everywhere",
         &namespaces_},
        {"--keda-namespace", "Stand by only for a KEDA that runs here; repeatable. By default, for one anywhere",
         &keda_namespaces_},
        {"--driver",
         "Who sizes a running target: spate, or an HPA that reads spate's metrics",
         &driver_,
         {"direct", "hpa"}},
        {"--metrics-api-listen", "With --driver=hpa, serve the external metrics API here, over HTTPS",
         &metrics_api_.listen},
        {"--metrics-api-cert", "Its certificate, a PEM file that is followed; by default a self-signed one",
         &metrics_api_.certificate_file},
        {"--metrics-api-key", "That certificate's key", &metrics_api_.key_file},
        {"--webhook-listen", "Serve the admission webhook here, over HTTPS; off unless given", &webhook_.listen},
        {"--webhook-cert", "Its certificate, a PEM file that is followed", &webhook_.certificate_file},
        {"--webhook-key", "That certificate's key", &webhook_.key_file},
        {"--hpa-period", "At KEDA's pace, how often the direct driver sizes a target, as the cluster's HPA would",
         &hpa_period_},
        {"--shadow", "Run beside KEDA, write nothing, and log what spate would have done and how much sooner",
         &shadow_},
        {"--leader-elect", "Of several replicas, one acts and the others stand by", &leader_elect_},
        {"--lease-name", "The Lease in spate's own namespace; the brake is the ConfigMap NAME-brake", &lease_name_},
        {"--max-added-per-minute", "A cap on the replicas and Jobs added in any minute, unless `spate brake` sets one",
         &cap_},
    };
    std::ranges::move(runtime_.flags(), std::back_inserter(flags));
    return flags;
  }

  int run() override {
    Writer log_writer(STDERR_FILENO);
    RuntimeOptions options = runtime_;
    options.log_sink = [&log_writer](std::string_view line) { log_writer.write(line); };
    Runtime runtime(std::move(options));
    if (shadow_ && (leader_elect_ || driver_ == "hpa" || webhook_.given()))
      return give_up({"--shadow writes nothing, so leave out --leader-elect, --driver=hpa and --webhook-listen"});
    // KEDA has no Schedules to compare with.
    if (shadow_) runtime_.scheduler = false;
    const auto hpa_period = parse_duration(hpa_period_);
    if (!hpa_period || *hpa_period < 1s || *hpa_period > 1h)
      return give_up({fmt::format("--hpa-period must be from 1s to 1h, with its unit, got {}", quote(hpa_period_))});
    const auto cap = parse_cap(cap_);
    if (!cap) return give_up({"--max-added-per-minute " + cap.error().message});
    if (*cap && driver_ == "hpa") log::warning("--max-added-per-minute does not bound the replicas that HPAs add");
    auto cluster = find_cluster(kubeconfig_, context_);
    if (!cluster) return give_up(cluster.error());
    Installation self = installation(cluster->own_namespace);
    if (auto ns = environment_variable("KEDA_CLUSTER_OBJECT_NAMESPACE"); !ns.empty())
      cluster->own_namespace = std::move(ns);
    std::optional<Controller> controller;
    std::optional<MetricsApi> metrics_api;
    std::optional<Webhook> webhook;
    const auto ready = [&] { return controller && controller->ready() && (!metrics_api || metrics_api->ready()); };
    if (const auto started = runtime.start(ready); !started) return give_up(started.error());
    const auto live_port = runtime.serve_live(name(), self.pod.empty() ? cluster->server.shown() : "");
    if (!live_port) return give_up(live_port.error());
    self.live_port = *live_port;
    const auto watched = namespaces();
    log::info("starting", {{"server", cluster->server.shown()},
                           {"namespaces", watched.empty() ? "all" : join(watched, ",")},
                           {"driver", driver_}});
    controller.emplace(runtime.services(), std::move(*cluster), source_catalog(),
                       ControllerOptions{{watched, runtime.pace(), *hpa_period, driver_ == "hpa", keda_namespaces_,
                                          shadow_, runtime_.scheduler},
                                         self,
                                         leader_elect_ ? new_identity() : "",
                                         *cap});
    if (driver_ == "hpa") {
      metrics_api.emplace(controller->api(), [&controller] { return controller->hpa_driver(); });
      if (const auto serving = metrics_api->start(runtime.loop(), metrics_api_); !serving)
        return give_up({"the external metrics API: " + serving.error().message});
    }
    if (webhook_.given()) {
      webhook_.namespaces = watched;
      webhook_.scheduler = runtime_.scheduler;
      webhook.emplace(controller->api(), source_catalog(), runtime.services().get<Tallies>(), webhook_);
      if (const auto serving = webhook->start(runtime.loop()); !serving)
        return give_up({"the admission webhook: " + serving.error().message});
    }
    const auto stop = [&runtime] { runtime.loop().stop(); };
    Running handing_over;
    runtime.run([&] {
      if (!handing_over.busy()) handing_over = Running(runtime.loop(), controller->hand_over(), stop);
    });
    if (const auto* leads = runtime.services().find<Leads>()) leads->log_summaries();
    log::info("stopped");
    return 0;
  }

 private:
  Installation installation(std::string ns) const {
    Installation self{
        .ns = std::move(ns), .lease = lease_name_, .namespaces = namespaces(), .pod = environment_variable("POD_NAME")};
    if (runtime_.scheduler) self.parts.emplace_back("scheduler");
    if (runtime_.dashboard) self.parts.emplace_back("dashboard");
    if (driver_ == "hpa") self.parts.emplace_back("metrics-api");
    if (webhook_.given()) self.parts.emplace_back("webhook");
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
  MetricsApiOptions metrics_api_;
  WebhookOptions webhook_;
  RuntimeOptions runtime_{.listen = ":8080"};
};

}  // namespace

namespace commands {
void controller(Commands& all) { all.push_back(std::make_unique<ControllerCommand>()); }
}  // namespace commands

}  // namespace spate
