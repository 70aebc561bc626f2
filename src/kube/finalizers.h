#pragma once

#include "kube/informer.h"

namespace spate {

// Clears the finalizer that KEDA put on its objects once they are deleted, as nothing else would. spate adds none.
class Finalizers {
 public:
  explicit Finalizers(Api& api) : api_(api) {}

  // For a kind that is watched elsewhere.
  void observe(const Resource& resource, JsonView object);
  // For one that is not.
  void watch(const Resource& resource, std::vector<std::string> namespaces);

 private:
  Task<> clear(std::string path, Json patch);

  Api& api_;
  std::map<std::string, Running> clearing_;
  std::list<Informer> informers_;
};

}  // namespace spate
