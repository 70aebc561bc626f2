#include "sources/kafka/group_reader.h"

#include <algorithm>

#include "base/text.h"

namespace spate::kafka {
namespace {

constexpr Duration kMetadataAge = 15s;
constexpr Duration kMetadataAgeOnFailure = 5s;
// A group that has caught up falls behind only when a log grows, or when someone rewinds it.
constexpr Duration kRewindCheck = 30s;

// For brokers that cannot be asked for all of a group's commits.
Task<Result<Offsets>> scan_for_commits(Client& client, const std::string& group, const Leaders& leaders) {
  std::vector<Partitions> requests;
  for (const auto& [topic, partitions] : leaders) {
    if (!partitions) continue;
    if (requests.empty() || requests.back().size() >= kPartitionsPerRequest) requests.emplace_back();
    for (const auto& [id, leader] : *partitions) requests.back().push_back({topic, id});
  }
  Offsets commits;
  for (auto& partitions : requests) {
    CO_TRY(Offsets found, co_await client.commits(group, std::move(partitions)));
    commits.merge(found);
  }
  co_return commits;
}

}  // namespace

GroupReader::GroupReader(Loop& loop, std::shared_ptr<Cluster> cluster, GroupQuery query)
    : loop_(loop), cluster_(std::move(cluster)), query_(std::move(query)) {
  topics_.insert(query_.topics.begin(), query_.topics.end());
}

Task<Result<std::vector<Position>>> GroupReader::read() {
  const bool was_working = std::exchange(working_, false);
  auto updated = co_await update();
  // Leaders and coordinators move whenever a broker restarts, which is no reason for alarm.
  if (!updated && was_working) updated = co_await update();
  CO_TRY_VOID(updated);
  working_ = true;
  co_return positions_;
}

Task<Result<>> GroupReader::update() {
  const auto client = cluster_->client(query_.group);
  CO_TRY(auto leaders, co_await client->leaders(kMetadataAge));
  if (query_.topics.empty() && loop_.now() - discovered_at_ > kMetadataAge) {
    CO_TRY_VOID(co_await discover_topics(*client, *leaders));
  }
  auto partitions = select(*leaders);
  if (!partitions) {
    CO_TRY(leaders, co_await client->leaders(kMetadataAgeOnFailure));
    CO_TRY(partitions, select(*leaders));
  }
  CO_TRY(const bool unchanged, co_await still_caught_up(*client, *leaders, *partitions));
  if (unchanged) co_return {};
  co_return co_await measure(*client, *leaders, *partitions);
}

Task<Result<>> GroupReader::discover_topics(Client& client, const Leaders& leaders) {
  CO_TRY(Offsets commits, co_await client.commits(query_.group, {}));
  if (commits.empty() && !client.lists_whole_groups()) {
    CO_TRY(commits, co_await scan_for_commits(client, query_.group, leaders));
  }
  topics_.clear();
  for (const auto& [partition, offset] : commits) topics_.insert(partition.topic);
  discovered_at_ = loop_.now();
  co_return {};
}

Result<Partitions> GroupReader::select(const Leaders& leaders) const {
  Partitions partitions;
  for (const auto& topic : topics_) {
    const auto found = leaders.find(topic);
    if (found == leaders.end()) return fail("topic {} does not exist, or this user may not describe it", quote(topic));
    if (!found->second) return fail("topic {}: {}", quote(topic), found->second.error().text());
    if (found->second->empty()) return fail("topic {} has no partitions yet", quote(topic));
    for (const auto& [id, leader] : *found->second) {
      if (!query_.filter.admits(id)) continue;
      if (leader == kNoLeader) return fail("partition {} of topic {} has no leader", id, quote(topic));
      partitions.push_back({topic, id});
    }
    if (partitions.empty()) return fail("partitionLimitation names no partition of topic {}", quote(topic));
  }
  return partitions;
}

// The ends of logs are read for all groups at once, whereas commits cost requests for each.
Task<Result<bool>> GroupReader::still_caught_up(Client& client, const Leaders& leaders, const Partitions& partitions) {
  const bool had_caught_up =
      std::ranges::equal(positions_, partitions, {}, &Position::partition) &&
      std::ranges::all_of(positions_, [](const Position& at) { return at.committed.value_or(at.start) == at.end; });
  if (!had_caught_up || (loop_.now() - measured_at_ > kRewindCheck && client.claim_spare_turn())) co_return false;
  CO_TRY(const Offsets ends, co_await client.log_offsets(LogEdge::end, leaders, partitions));
  co_return std::ranges::all_of(positions_, [&](const Position& at) { return ends.at(at.partition) == at.end; });
}

// The ends are read last, so that the time between the requests cannot hide lag.
Task<Result<>> GroupReader::measure(Client& client, const Leaders& leaders, const Partitions& partitions) {
  Offsets commits;
  if (!partitions.empty()) {
    CO_TRY(commits, co_await client.commits(query_.group, partitions));
  }
  Partitions uncommitted;
  std::ranges::copy_if(partitions, std::back_inserter(uncommitted),
                       [&](const Partition& one) { return query_.needs_log_start && !commits.contains(one); });
  CO_TRY(Offsets starts, co_await client.log_offsets(LogEdge::start, leaders, uncommitted));
  CO_TRY(const Offsets ends, co_await client.log_offsets(LogEdge::end, leaders, partitions));
  positions_.clear();
  for (const auto& [partition, end] : ends) {
    Position& position = positions_.emplace_back(partition, std::nullopt, starts[partition], end);
    if (commits.contains(partition)) position.committed = commits.at(partition);
  }
  measured_at_ = loop_.now();
  co_return {};
}

}  // namespace spate::kafka
