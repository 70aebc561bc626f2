#pragma once

#include <set>

#include "base/subscribers.h"
#include "kube/informer.h"
#include "spec/scaled_object.h"

namespace spate {

// Knows which HPAs scale which workloads, so that a target has one owner.
class Autoscalers {
 public:
  Autoscalers(Api& api, std::vector<std::string> namespaces, std::function<void()> listed);

  bool synced() const { return informer_.synced(); }
  Subscription follow(const ObjectKey& target, std::function<void()> changed);

  // The name of an HPA on the object's target that is not the object's own.
  std::optional<std::string> foreign(const ScaledObject& object) const;
  // Deletes the HPAs that KEDA made for the object. That leaves the count as it is.
  void remove_own(const ScaledObject& object);

 private:
  struct Hpa {
    std::string uid;
    ObjectKey target;
    std::string owner;  // The ScaledObject's name, if one owns it.
    Running removal;
  };

  void put(JsonView json);
  void forget(const ObjectName& name);
  bool belongs_to(const ScaledObject& object, const std::string& name) const;
  Task<> remove(ObjectName name, std::string uid, std::string object_id);

  Api& api_;
  std::map<ObjectName, Hpa> hpas_;
  std::map<ObjectKey, std::set<std::string>> by_target_;
  Subscribers<ObjectKey> followers_;
  Informer informer_;
};

}  // namespace spate
