#pragma once

#include <vector>

#include "engine/ports/service_gateway.h"

namespace spate {

// Makes the gateway hold the new connections to a target's Services while the target is being scaled to zero. The hold
// ends when this object is destroyed.
class ConnectionHold : NonCopyable {
 public:
  ~ConnectionHold();

  // Returns false if a connection has come, so that the target is not idle after all.
  Task<Result<bool>> begin(std::vector<std::shared_ptr<ServiceRoute>> routes);
  // Set this while the count may have been written.
  void set_pods_may_stop(bool may_stop) { pods_may_stop_ = may_stop; }

 private:
  std::vector<std::shared_ptr<ServiceRoute>> routes_;
  bool pods_may_stop_ = false;
};

}  // namespace spate
