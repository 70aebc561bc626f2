#pragma once

#include "cli/insight/informant.h"
#include "kube/api.h"

namespace spate {

// Works from what the cluster stores: each object's status, its target and its events. It knows no readings.
class StoredInformant final : public Informant {
 public:
  explicit StoredInformant(Api& api) : api_(api) {}

  Task<Result<Listing>> list(std::string ns) override;
  Task<Result<Json>> detail(Json row) override;

 private:
  Api& api_;
};

}  // namespace spate
