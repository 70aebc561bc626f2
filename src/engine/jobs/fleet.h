#pragma once

#include "engine/fleet.h"
#include "engine/jobs/host.h"

namespace spate {

class JobScaler;

// Runs one JobScaler for each ScaledJob.
class JobFleet {
 public:
  JobFleet(Engine engine, JobPlatform& platform);
  ~JobFleet();

  // As `Fleet::apply`. With errors among `problems`, nothing is created or deleted.
  void apply(ScaledJob object, const Problems& problems, JsonView status = {});
  // Leaves its Jobs as they are.
  void remove(const std::string& ns, const std::string& name);

 private:
  Engine engine_;
  JobPlatform& platform_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<JobScaler>> scalers_;
  Alarm authority_changed_;
  Subscription following_;
};

}  // namespace spate
