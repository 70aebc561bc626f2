#include "kube/controller.h"

namespace spate {

Controller::Controller(Services& services, ClusterConfig cluster, const SourceCatalog& sources, ScalingOptions options)
    : services_(services),
      sources_(sources),
      options_(std::move(options)),
      api_(services, std::move(cluster)),
      review_(services.loop(), [this] { review(); }) {
  services.provide(api_);
  services.provide<ServiceEndpoints>(endpoints_);
  services.provide(workloads_);
  services.provide<Pods>(pods_);
  if (options_.namespaces.empty()) keda_.emplace(api_, options_.keda_namespaces, [this] { review_.soon(); });
  review_.soon();
}

void Controller::review() {
  if (keda_ && !keda_->known()) return;
  const auto lease = keda_ ? keda_->holder() : std::nullopt;
  if (lease && !standing_by_) {
    log::warning(
        "KEDA is running, so spate stands by: stop KEDA's operator, or give spate its own namespaces with --namespace",
        {{"lease", *lease}});
  }
  standing_by_ = lease.has_value();
  if (standing_by_) {
    scaling_.reset();
  } else if (!scaling_) {
    scaling_.emplace(services_, api_, sources_, options_);
  }
}

}  // namespace spate
