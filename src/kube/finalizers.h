#pragma once

#include "engine/authority.h"
#include "kube/informer.h"

namespace spate {

// Clears the finalizer that KEDA put on its objects once they are deleted, as nothing else would. spate adds none.
class Finalizers {
 public:
  Finalizers(Api& api, Authority& authority)
      : api_(api), authority_(authority), following_(authority.follow([this] { authority_changed_.notify_all(); })) {}

  // For a kind that is watched elsewhere.
  void observe(const Resource& resource, JsonView object);
  void forget(const Resource& resource, const ObjectName& name) {
    clearing_.erase(resource.path(name.first, name.second));
  }
  // For one that is not.
  void watch(const Resource& resource, std::vector<std::string> namespaces);

 private:
  Task<> clear(std::string path, Json patch);

  Api& api_;
  Authority& authority_;
  Signal authority_changed_;
  Subscription following_;
  std::map<std::string, Running> clearing_;
  std::list<Informer> informers_;
};

}  // namespace spate
