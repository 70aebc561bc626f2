#pragma once

#include <optional>

#include "base/time.h"
#include "sources/redis/client.h"

namespace spate::redis {

// Tells how long the first entry that a consumer group has not read has waited. An entry's ID starts with the time at
// which Redis added it, and is compared with Redis' own TIME, so that the clocks of two hosts need not agree.
class EntryAgeReader {
 public:
  EntryAgeReader(ServiceLocator& services, const ClientSettings& settings)
      : loop_(services.loop()), bulk_(Client::shared_for_bulk(services, settings)) {}

  // Returns nullopt if the age is unknown. The whole entry must be fetched, so it asks at most once a second.
  // `stream` must outlive the task.
  Task<std::optional<Duration>> read(const std::string& stream, std::string last_delivered);

 private:
  Loop& loop_;
  std::shared_ptr<Client> bulk_;
  std::string known_after_;  // `added_at_` is that of the entry after this ID. Empty if none is known.
  Time added_at_;
  Time paused_until_ = kLongAgo;
};

}  // namespace spate::redis
