#include "kube/autoscalers.h"

#include "base/backoff.h"
#include "base/text.h"

namespace spate {
namespace {

Resource hpa_resource() { return {"autoscaling/v2", "horizontalpodautoscalers"}; }

// HPAs often name their target with an old API version, or none.
ObjectKey loosely(const ObjectKey& target) { return {"", to_lower(target.kind), target.ns, target.name}; }

}  // namespace

Autoscalers::Autoscalers(Api& api, std::vector<std::string> namespaces, std::function<void()> listed)
    : api_(api),
      informer_(api, {hpa_resource(), std::move(namespaces)},
                {[this](JsonView json) { put(json); }, [this](const ObjectName& name, JsonView) { forget(name); },
                 std::move(listed)}) {}

Subscription Autoscalers::follow(const ObjectKey& target, std::function<void()> changed) {
  return followers_.add(loosely(target), std::move(changed));
}

void Autoscalers::put(JsonView json) {
  const ObjectName name = name_of(json);
  const JsonView reference = json["spec"]["scaleTargetRef"];
  Hpa hpa{json["metadata"]["uid"].string(),
          loosely({"", reference["kind"].string(), name.first, reference["name"].string()})};
  for (const auto owner : json["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == "ScaledObject" && owner["apiVersion"].text().starts_with("keda."))
      hpa.owner = owner["name"].text();
  }
  const auto known = hpas_.find(name);
  if (known != hpas_.end() && known->second.uid == hpa.uid && known->second.target == hpa.target &&
      known->second.owner == hpa.owner)
    return;
  forget(name);
  by_target_[hpa.target].insert(name.second);
  followers_.notify(hpa.target);
  hpas_.emplace(name, std::move(hpa));
}

void Autoscalers::forget(const ObjectName& name) {
  const auto node = hpas_.extract(name);
  if (!node) return;
  const auto names = by_target_.find(node.mapped().target);
  names->second.erase(name.second);
  if (names->second.empty()) by_target_.erase(names);
  followers_.notify(node.mapped().target);
}

bool Autoscalers::belongs_to(const ScaledObject& object, const std::string& name) const {
  return hpas_.at({object.meta.ns, name}).owner == object.meta.name ||
         (object.annotations.transfer_hpa && name == object.hpa_name);
}

std::optional<std::string> Autoscalers::foreign(const ScaledObject& object) const {
  const auto names = by_target_.find(loosely(object.target));
  if (names == by_target_.end()) return std::nullopt;
  for (const auto& name : names->second) {
    if (!belongs_to(object, name)) return name;
  }
  return std::nullopt;
}

void Autoscalers::remove_own(const ScaledObject& object) {
  const auto names = by_target_.find(loosely(object.target));
  if (names == by_target_.end()) return;
  for (const auto& name : names->second) {
    Hpa& hpa = hpas_.at({object.meta.ns, name});
    if (belongs_to(object, name) && !hpa.removal.busy())
      hpa.removal = Running(api_.loop(), remove({object.meta.ns, name}, hpa.uid, object.meta.id()));
  }
}

// It runs until the watch shows the HPA gone, so that it is not started twice.
Task<> Autoscalers::remove(ObjectName name, std::string uid, std::string object_id) {
  log::info("removing the HPA that it had under KEDA",
            {{"kind", "ScaledObject"}, {"object", object_id}, {"hpa", name.second}});
  log::Trouble trouble;
  for (Backoff backoff(500ms, 1min);; co_await sleep_for(backoff.next())) {
    const auto reply = co_await api_.call({.method = "DELETE",
                                           .path = hpa_resource().path(name.first, name.second),
                                           .body = Json::object({{"preconditions", Json::object({{"uid", uid}})}})});
    if (reply || reply.error().status == kNotFound || reply.error().status == kConflict) break;
    trouble.failed(api_.loop().now(), "cannot remove its old HPA", reply.error().message,
                   {{"kind", "ScaledObject"}, {"object", object_id}});
  }
  co_await sleep_until(kNever);
}

}  // namespace spate
