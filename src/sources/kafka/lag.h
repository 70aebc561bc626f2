#pragma once

#include <set>

#include "base/result.h"
#include "base/time.h"
#include "policy/readings/queue_state.h"
#include "sources/kafka/offsets.h"
#include "sources/queues/arrival_counter.h"

namespace spate::kafka {

// The trigger's parameters that decide how a consumer group's offsets become one lag figure.
struct LagRules {
  int64_t threshold = 10;
  bool from_earliest = false;
  bool zero_without_commit = false;
  bool allow_idle_consumers = false;
  bool limit_to_lagging = false;
  bool even_distribution = false;
};

struct Lag {
  double for_sizing = 0;
  double uncapped = 0;      // Before rounding and the cap.
  double for_activity = 0;  // Like `uncapped`, but it also counts the excluded partitions.
};

// Sums the lag of all partitions. `for_sizing` is then rounded and capped, so that it asks for no more consumers than
// the rules allow.
Lag total_lag(const LagRules& rules, const std::vector<Position>& positions, const std::set<Partition>& excluded = {});

// Describes the group's lag to a wait target. The arrivals are the growth of the logs whose messages count as lag.
QueueState queue_state(const LagRules& rules, const std::vector<Position>& positions,
                       const std::set<Partition>& excluded, ArrivalCounter& arrivals);

// Implements `excludePersistentLag`: finds the partitions whose committed offset has not moved for `period`, however
// often they are read. A partition that has had no commit for that long counts too.
class StuckPartitions {
 public:
  std::set<Partition> observe(const std::vector<Position>& positions, Time now, Duration period);

 private:
  struct Commit {
    std::optional<int64_t> offset;
    Time since;
  };

  std::map<Partition, Commit> commits_;
};

// The parsed `partitionLimitation`, such as "1,2,10-20". An empty filter admits every partition.
class PartitionFilter {
 public:
  static Result<PartitionFilter> parse(std::string_view text);
  bool admits(int32_t id) const;

 private:
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

}  // namespace spate::kafka
