#pragma once

#include "kube/cache/informer.h"
#include "kube/gateway/options.h"

namespace spate {

// Chooses the owner of the slices. Kubernetes deletes an object when its owner is gone, so a role from spate's chart
// takes the slices with it when spate is uninstalled. No pod or Deployment of spate's could do that, because an owner
// must be in the slice's own namespace or in none.
class SliceOwner {
 public:
  // `changed` must only schedule work, not do it.
  SliceOwner(Api& api, const GatewayOptions& options, const std::function<void()>& changed);

  bool known() const { return !roles_ || roles_->synced() || roles_->error(); }
  // The entry for `ownerReferences` of a slice that `object` needs.
  Result<Json> reference_for(const ObjectMeta& object) const;

 private:
  std::string kind_;
  std::string name_;
  std::map<std::string, std::string> uids_;  // By namespace, which is empty for a ClusterRole.
  std::optional<Informer> roles_;            // Empty if no role owns the slices.
};

}  // namespace spate
