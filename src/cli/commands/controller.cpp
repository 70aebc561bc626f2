#include "kube/controller.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/runtime.h"
#include "kube/hpa/metrics_api.h"
#include "sources/catalog.h"

namespace spate {
namespace {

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
        {"--hpa-period", "At KEDA's pace, how often the direct driver sizes a target, as the cluster's HPA would",
         &hpa_period_},
    };
    std::ranges::move(runtime_.flags(), std::back_inserter(flags));
    return flags;
  }

  int run() override {
    Runtime runtime(runtime_);
    const auto hpa_period = parse_duration(hpa_period_);
    if (!hpa_period || *hpa_period < 1s || *hpa_period > 1h)
      return give_up({fmt::format("--hpa-period must be from 1s to 1h, with its unit, got {}", quote(hpa_period_))});
    auto cluster = find_cluster(kubeconfig_, context_);
    if (!cluster) return give_up(cluster.error());
    if (auto ns = environment_variable("KEDA_CLUSTER_OBJECT_NAMESPACE"); !ns.empty())
      cluster->own_namespace = std::move(ns);
    std::optional<Controller> controller;
    std::optional<MetricsApi> metrics_api;
    const auto ready = [&] { return controller && controller->ready() && (!metrics_api || metrics_api->ready()); };
    if (const auto started = runtime.start(ready); !started) return give_up(started.error());
    const auto watched = namespaces();
    log::info("starting", {{"server", cluster->server.shown()},
                           {"namespaces", watched.empty() ? "all" : join(watched, ",")},
                           {"driver", driver_}});
    controller.emplace(runtime.services(), std::move(*cluster), source_catalog(),
                       ScalingOptions{watched, runtime.pace(), *hpa_period, driver_ == "hpa", keda_namespaces_});
    if (driver_ == "hpa") {
      metrics_api.emplace(controller->api(), [&controller] { return controller->hpa_driver(); });
      if (const auto serving = metrics_api->start(runtime.loop(), metrics_api_); !serving)
        return give_up({"the external metrics API: " + serving.error().message});
    }
    runtime.run([&runtime] { runtime.loop().stop(); });
    log::info("stopped");
    return 0;
  }

 private:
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
  MetricsApiOptions metrics_api_;
  RuntimeOptions runtime_{.listen = ":8080"};
};

}  // namespace

namespace commands {
void controller(Commands& all) { all.push_back(std::make_unique<ControllerCommand>()); }
}  // namespace commands

}  // namespace spate
