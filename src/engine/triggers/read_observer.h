#pragma once

#include <optional>

#include "policy/readings/queue_state.h"
#include "spec/objects/trigger.h"

namespace spate {

// What one read has shown of a queue.
struct QueueRead {
  QueueState state;
  Time previous = kLongAgo;  // When the trigger was last read with success.
  // For a read that the server's notice of a change asked for: how long after the previous read that notice came.
  std::optional<Duration> quiet_for;
};

// Hears of every read of an object's triggers. The policy sees only the latest readings when it next decides, which is
// too late for a chart or a count of the traffic.
class ReadObserver {
 public:
  virtual ~ReadObserver() = default;

  // `queue` is null if the read has failed, or if the trigger is no queue. The trigger's Sample is up to date.
  virtual void read_ended(const TriggerSpec& trigger, const QueueRead* queue) = 0;
};

}  // namespace spate
