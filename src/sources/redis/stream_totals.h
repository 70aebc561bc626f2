#pragma once

#include <optional>

#include "base/time.h"
#include "sources/redis/client.h"

namespace spate::redis {

struct StreamTotals {
  int64_t length = 0;
  int64_t added = 0;  // The entries that the stream has ever had.
};

// Asks XINFO STREAM how many entries were added to a stream, which Redis counts since version 7. The reply also carries
// the first and the last entry, so it is read on the bulk connection, and seldom if they are large.
class StreamTotalsReader {
 public:
  static constexpr size_t kLargestReply = size_t{64} << 10;

  StreamTotalsReader(ServiceLocator& services, const ClientSettings& settings)
      : loop_(services.loop()), bulk_(Client::shared_for_bulk(services, settings)) {}

  // Returns nullopt if the server cannot or may not tell, or if the entries are large. `stream` must outlive the task.
  Task<std::optional<StreamTotals>> read(const std::string& stream);

 private:
  Loop& loop_;
  std::shared_ptr<Client> bulk_;
  Time paused_until_ = kLongAgo;
};

}  // namespace spate::redis
