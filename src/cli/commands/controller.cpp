#include "kube/controller.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/runtime.h"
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
    };
    std::ranges::move(runtime_.flags(), std::back_inserter(flags));
    return flags;
  }

  int run() override {
    Runtime runtime(runtime_);
    auto cluster = find_cluster(kubeconfig_, context_);
    if (!cluster) return give_up(cluster.error());
    if (auto ns = environment_variable("KEDA_CLUSTER_OBJECT_NAMESPACE"); !ns.empty())
      cluster->own_namespace = std::move(ns);
    std::optional<Controller> controller;
    if (const auto started = runtime.start([&controller] { return controller && controller->ready(); }); !started) {
      return give_up(started.error());
    }
    const auto watched = namespaces();
    log::info("starting",
              {{"server", cluster->server.shown()}, {"namespaces", watched.empty() ? "all" : join(watched, ",")}});
    controller.emplace(runtime.services(), std::move(*cluster), source_catalog(),
                       ScalingOptions{watched, runtime.pace()});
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
  RuntimeOptions runtime_{.listen = ":8080"};
};

}  // namespace

namespace commands {
void controller(Commands& all) { all.push_back(std::make_unique<ControllerCommand>()); }
}  // namespace commands

}  // namespace spate
