#include "sources/kafka/lag.h"

#include <algorithm>

#include "base/text.h"

namespace spate::kafka {
namespace {

int64_t lag_of(const LagRules& rules, const Position& position) {
  if (!position.is_known) return 0;
  // After a log was truncated, a commit can lie past its end. That must not cancel out other partitions' lag.
  if (position.committed) return std::max<int64_t>(position.end - *position.committed, 0);
  if (rules.zero_without_commit) return 0;
  // Under `latest` the group skips the existing messages, but it needs one consumer to make its first commit.
  return rules.from_earliest ? std::max<int64_t>(position.end - position.start, 0) : 1;
}

double consumers_dividing_evenly(double needed, size_t partitions) {
  size_t consumers = 1;
  while (consumers < partitions && (partitions % consumers != 0 || static_cast<double>(consumers) < needed)) {
    ++consumers;
  }
  return static_cast<double>(consumers);
}

}  // namespace

Lag total_lag(const LagRules& rules, const std::vector<Position>& positions, const std::set<Partition>& excluded) {
  Lag total;
  size_t lagging = 0;
  for (const auto& position : positions) {
    const auto lag = static_cast<double>(lag_of(rules, position));
    total.for_activity += lag;
    if (lag == 0 || excluded.contains(position.partition)) continue;
    total.for_sizing += lag;
    ++lagging;
  }
  total.uncapped = total.for_sizing;
  const auto threshold = static_cast<double>(rules.threshold);
  if (rules.even_distribution) {
    total.for_sizing = threshold * consumers_dividing_evenly(total.for_sizing / threshold, positions.size());
  }
  if (!rules.allow_idle_consumers) {
    const size_t most_consumers = rules.limit_to_lagging ? lagging : positions.size();
    total.for_sizing = std::min(total.for_sizing, threshold * static_cast<double>(most_consumers));
  }
  return total;
}

QueueState queue_state(const LagRules& rules, const std::vector<Position>& positions,
                       const std::set<Partition>& excluded, ArrivalCounter& arrivals) {
  QueueState state{.length_includes_taken = true};
  double ends = 0;
  size_t followed = 0;
  int lagging = 0;
  for (const auto& position : positions) {
    const int64_t lag = lag_of(rules, position);
    const bool is_left_out = !position.is_known || (lag > 0 && excluded.contains(position.partition));
    // A consumer may be at work on a message that the length leaves out.
    if (is_left_out || (!position.committed && lag == 0 && position.end > position.start))
      state.length_includes_taken = false;
    if (is_left_out) continue;
    state.length += static_cast<double>(lag);
    if (lag > 0) ++lagging;
    if (!position.committed && (!rules.from_earliest || rules.zero_without_commit)) continue;
    ends += static_cast<double>(position.end);
    ++followed;
  }
  state.arrivals = arrivals.advance(ends, followed);
  // Clients that are built on librdkafka commit a message once it has been fetched, unless they are told otherwise.
  state.may_hide_work = true;
  if (!rules.allow_idle_consumers && !positions.empty())
    state.most_consumers = rules.limit_to_lagging ? std::max(lagging, 1) : static_cast<int>(positions.size());
  return state;
}

std::set<Partition> StuckPartitions::observe(const std::vector<Position>& positions, Time now, Duration period) {
  // Allow for jitter: two reads that start one period apart may end slightly less than a period apart.
  const Duration nearly_a_period = period * 9 / 10;
  std::map<Partition, Commit> commits;
  std::set<Partition> stuck;
  for (const auto& position : positions) {
    const auto known = commits_.find(position.partition);
    if (!position.is_known) {
      if (known != commits_.end()) commits.insert(*known);
      continue;
    }
    const bool unmoved = known != commits_.end() && known->second.offset == position.committed;
    commits[position.partition] = unmoved ? known->second : Commit{position.committed, now};
    if (unmoved && now - known->second.since >= nearly_a_period) stuck.insert(position.partition);
  }
  commits_ = std::move(commits);
  return stuck;
}

Result<PartitionFilter> PartitionFilter::parse(std::string_view text) {
  PartitionFilter filter;
  for (const std::string_view item : split(text, ',')) {
    const size_t dash = item.find('-');
    const auto first = parse_integer(trim(item.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_integer(trim(item.substr(dash + 1)));
    if (!first || !last || *last < *first) return fail("{} is not a partition or a rising range", quote(item));
    filter.ranges_.emplace_back(*first, *last);
  }
  return filter;
}

bool PartitionFilter::admits(int32_t id) const {
  return ranges_.empty() ||
         std::ranges::any_of(ranges_, [id](const auto& range) { return range.first <= id && id <= range.second; });
}

}  // namespace spate::kafka
