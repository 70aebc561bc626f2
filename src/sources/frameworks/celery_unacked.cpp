#include "sources/frameworks/celery_unacked.h"

#include <algorithm>

namespace spate::frameworks::celery {
namespace {

constexpr size_t kMostReadAtOnce = 100;

}  // namespace

Task<Result<>> UnackedMessages::list() {
  const std::string last = std::to_string(kMostMessagesRead - 1);
  CO_TRY(const auto index, co_await keys_.read({{"ZRANGE", prefix_ + "unacked_index", "0", last, "WITHSCORES"}}));
  std::map<std::string, Entry> listed;
  for (auto& [tag, taken_at] : redis::scored_members(index.front())) {
    const auto known = by_tag_.find(tag);
    // A message keeps its tag when it is given back and taken again.
    const bool is_same = known != by_tag_.end() && known->second.taken_at == from_unix_seconds(taken_at);
    listed[tag] = is_same ? known->second : Entry{from_unix_seconds(taken_at), loop_.now()};
  }
  by_tag_ = std::move(listed);
  co_return {};
}

Task<Result<>> UnackedMessages::read_new() {
  std::vector<Task<Result<>>> reads;
  for (const auto& [tag, entry] : by_tag_) {
    if (!entry.is_read && reads.size() < kMostReadAtOnce) reads.push_back(read_one(tag));
  }
  return run_together(std::move(reads));
}

Task<Result<>> UnackedMessages::read_one(std::string tag) {
  const auto value = co_await redis::call_one(bulk_, {"HGET", prefix_ + "unacked", tag});
  // A message that is too large to read may be from any queue.
  const bool too_large = failed_with(value, ErrorKind::malformed_reply);
  if (!value && !too_large) co_return fail(value.error());
  const UnackedMessage message = parse_unacked(too_large ? "" : value->text);
  CO_TRY(const bool selected, co_await is_selected(message));
  if (const auto found = by_tag_.find(tag); found != by_tag_.end()) {
    Entry& entry = found->second;
    entry = {entry.taken_at, entry.first_seen, /*is_read=*/true, selected || too_large, message.task_id, message.eta};
  }
  co_return {};
}

Task<Result<bool>> UnackedMessages::is_selected(const UnackedMessage& message) {
  if (message.exchange.empty()) co_return !message.routing_key.empty() && queues_.matches(message.routing_key);
  CO_TRY(const Reply bindings,
         co_await redis::call_one(bulk_, {"SMEMBERS", fmt::format("{}{}{}", prefix_, kBindings, message.exchange)}));
  co_return std::ranges::any_of(bindings.items, [&](const Reply& member) {
    const Binding binding = parse_binding(member.text);
    return (binding.is_pattern || binding.routing_key == message.routing_key) && queues_.matches(binding.queue);
  });
}

bool UnackedMessages::has_unread() const {
  return std::ranges::any_of(by_tag_, [](const auto& entry) { return !entry.second.is_read; });
}

std::vector<UnackedMessages::Entry> UnackedMessages::selected() const {
  std::vector<Entry> entries;
  for (const auto& [tag, entry] : by_tag_) {
    if (entry.is_selected) entries.push_back(entry);
  }
  return entries;
}

}  // namespace spate::frameworks::celery
