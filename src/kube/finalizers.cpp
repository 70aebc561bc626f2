#include "kube/finalizers.h"

#include "base/backoff.h"

namespace spate {

void Finalizers::observe(const Resource& resource, JsonView object) {
  const JsonView metadata = object["metadata"];
  if (metadata["deletionTimestamp"].is_null()) return;
  Json others = Json::array();
  for (const auto finalizer : metadata["finalizers"].items()) {
    if (finalizer.text() != "finalizer.keda.sh") others.push(finalizer);
  }
  if (others.items().size() == metadata["finalizers"].items().size()) return;
  const auto [ns, name] = name_of(object);
  const std::string path = resource.path(ns, name);
  Json patch =
      Json::object({{"metadata", Json::object({{"resourceVersion", version_of(object)}, {"finalizers", others}})}});
  clearing_[path] = Running(api_.loop(), clear(path, std::move(patch)), [this, path] { clearing_.erase(path); });
}

void Finalizers::watch(const Resource& resource, std::vector<std::string> namespaces) {
  informers_.emplace_back(
      api_,
      Informer::Query{
          .resource = resource, .namespaces = std::move(namespaces), .metadata_only = true, .optional = true},
      Informer::Handlers{[this, resource](JsonView object) { observe(resource, object); },
                         [this, resource](const ObjectName& name, JsonView) { forget(resource, name); }});
}

Task<> Finalizers::clear(std::string path, Json patch) {
  log::Trouble trouble;
  for (Backoff backoff(500ms, 1min);; co_await sleep_for(backoff.next())) {
    while (!authority_.acting()) co_await authority_changed_.wait();
    const auto reply = co_await api_.call({.method = "PATCH", .path = path, .body = patch});
    // After a conflict, the watch brings the newer version.
    if (reply || reply.error().status == kNotFound || reply.error().status == kConflict) co_return;
    trouble.failed(api_.loop().now(), "cannot clear KEDA's finalizer", reply.error().message, {{"path", path}});
  }
}

}  // namespace spate
