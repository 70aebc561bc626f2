#include "kube/gateway/slice_owner.h"

#include "base/text.h"

namespace spate {
namespace {

constexpr const char* kRbacVersion = "rbac.authorization.k8s.io/v1";

}  // namespace

SliceOwner::SliceOwner(Api& api, const GatewayOptions& options, const std::function<void()>& changed)
    : kind_(options.namespaces.empty() ? "ClusterRole" : "Role"), name_(options.owner_role) {
  if (name_.empty()) return;
  const auto put = [this, changed](JsonView role) {
    uids_[name_of(role).first] = role["metadata"]["uid"].string();
    changed();
  };
  const auto gone = [this, changed](const ObjectName& name, JsonView) {
    uids_.erase(name.first);
    changed();
  };
  roles_.emplace(api,
                 Informer::Query{.resource = {kRbacVersion, to_lower(kind_) + "s"},
                                 .namespaces = options.namespaces,
                                 .field_selector = "metadata.name=" + name_},
                 Informer::Handlers{.put = put, .gone = gone, .listed = changed});
}

Result<Json> SliceOwner::reference_for(const ObjectMeta& object) const {
  if (!roles_) return reference_to(object);
  const auto uid = uids_.find(kind_ == "Role" ? object.ns : "");
  if (uid == uids_.end()) {
    return fail("cannot find the {} {}, which owns spate's EndpointSlices{}", kind_, quote(name_),
                roles_->error() ? ": " + roles_->error()->message : "");
  }
  return Json::object({{"apiVersion", kRbacVersion}, {"kind", kind_}, {"name", name_}, {"uid", uid->second}});
}

}  // namespace spate
