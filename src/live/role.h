#pragma once

#include "engine/authority.h"
#include "engine/shadow/lead.h"

namespace spate {

// What the whole process is doing, for those who look on.
struct ProcessRole {
  std::string_view name;
  std::string notice;  // A sentence, unless it acts with no brake.
};

inline ProcessRole role_of(Services& services) {
  auto& authority = services.get<Authority>();
  if (!authority.acting()) return {"standby", "This spate is standing by: " + authority.standby_reason() + "."};
  if (services.find<Leads>() != nullptr)
    return {"shadow", "This spate is a shadow: its counts are those that it would have set, and it changes nothing."};
  if (authority.frozen()) return {"frozen", "All scaling is frozen by the brake."};
  const auto cap = authority.growth().per_minute();
  return {"acting", cap ? "The brake caps the replicas added in any minute at " + std::to_string(*cap) + "." : ""};
}

}  // namespace spate
