#include "engine/jobs/fleet.h"

#include "engine/jobs/scaler.h"

namespace spate {

JobFleet::JobFleet(Engine engine, JobPlatform& platform)
    : engine_(engine),
      platform_(platform),
      authority_changed_(engine.loop(),
                         [this] {
                           for (const auto& [name, scaler] : scalers_) scaler->follow_authority();
                         }),
      following_(engine.authority.follow([this] { authority_changed_.soon(); })) {}
JobFleet::~JobFleet() = default;

void JobFleet::apply(ScaledJob object, const Problems& problems, JsonView status) {
  auto& scaler = scalers_[{object.meta.ns, object.meta.name}];
  if (scaler && scaler->object().meta.uid == object.meta.uid) return scaler->update(std::move(object), problems);
  scaler.reset();
  scaler = std::make_unique<JobScaler>(engine_, platform_, std::move(object), problems, status);
}

void JobFleet::remove(const std::string& ns, const std::string& name) { scalers_.erase({ns, name}); }

}  // namespace spate
