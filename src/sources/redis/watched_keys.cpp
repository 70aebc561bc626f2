#include "sources/redis/watched_keys.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"

namespace spate::redis {
namespace {

// Longer than the time between the polls of a source that pushes.
constexpr Duration kWatchUnreadFor = 3min;

std::span<const std::string> keys_of(const Words& words) {
  return std::span(words).subspan(1, words.front() == "EXISTS" ? words.size() - 1 : 1);
}

}  // namespace

Task<Result<Reply>> call_one(Client& client, Words words) {
  CO_TRY(Reply reply, co_await client.call(words[1], command(words)));
  if (!reply.is_error()) co_return reply;
  const Error error = explain(reply);
  co_return fail(error.kind, "{} {}: {}", words[0], quote(words[1]), error.message);
}

Task<Result<std::vector<Reply>>> call_all(Client& client, std::vector<Words> commands) {
  std::vector<Task<Result<Reply>>> calls;
  calls.reserve(commands.size());
  for (Words& words : commands) calls.push_back(call_one(client, std::move(words)));
  std::vector<Reply> replies;
  for (auto& result : co_await when_all(std::move(calls))) {
    CO_TRY(Reply reply, std::move(result));
    replies.push_back(std::move(reply));
  }
  co_return replies;
}

std::vector<std::string> texts_in(const Reply& reply) {
  std::vector<std::string> texts;
  texts.reserve(reply.items.size());
  for (const Reply& item : reply.items) texts.push_back(item.text);
  return texts;
}

std::vector<ScoredMember> scored_members(const Reply& reply) {
  std::vector<std::string> flat;
  for (const Reply& item : reply.items) {
    if (item.items.empty()) flat.push_back(item.text);
    for (const Reply& part : item.items) flat.push_back(part.text);
  }
  std::vector<ScoredMember> members;
  for (size_t i = 0; i + 1 < flat.size(); i += 2) {
    const double infinite = flat[i + 1].starts_with('-') ? -1e300 : 1e300;
    members.push_back({std::move(flat[i]), parse_number(flat[i + 1]).value_or(infinite)});
  }
  return members;
}

Task<Result<std::vector<Reply>>> WatchedKeys::read(std::vector<Words> commands) {
  std::vector<std::string> keys;
  for (const Words& words : commands) keys.insert(keys.end(), keys_of(words).begin(), keys_of(words).end());
  for (const std::string& key : keys) watch(key);
  std::erase_if(watches_, [this](const auto& entry) { return entry.second.read_at < loop_.now() - kWatchUnreadFor; });
  CO_TRY(auto replies, co_await call_all(*client_, std::move(commands)));
  for (const std::string& key : keys) {
    Watch& watch = watches_[key];
    if (watch.is_tracked) watch.tracked_since = std::min(watch.tracked_since, loop_.now());
  }
  co_return replies;
}

void WatchedKeys::watch(const std::string& key) {
  Watch& watch = watches_[key];
  watch.read_at = loop_.now();
  watch.is_tracked = true;
  if (watch.subscription) return;
  watch.subscription = client_->watch(key, [this, &watch] {
    watch.is_tracked = false;
    watch.tracked_since = kNever;
    changed_();
  });
}

bool WatchedKeys::pushes() const {
  return !watches_.empty() &&
         std::ranges::all_of(watches_, [this](const auto& entry) { return client_->pushes(entry.first); });
}

Time WatchedKeys::unchanged_since(const std::string& key) const {
  const auto found = watches_.find(key);
  return found != watches_.end() && client_->pushes(key) ? found->second.tracked_since : kNever;
}

}  // namespace spate::redis
