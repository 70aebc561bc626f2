#include "sources/redis/entry_age.h"

#include "base/text.h"
#include "sources/redis/watched_keys.h"

namespace spate::redis {
namespace {

constexpr Duration kPause = 1s;
constexpr Duration kPauseIfCostlyOrUseless = 1min;
constexpr size_t kLargeReply = size_t{64} << 10;
// A producer may choose its own IDs. One that would be older than this is taken for a number, and not a time.
constexpr Duration kOldest = 30 * 24h;

// `time` is the reply to TIME: seconds and microseconds.
std::optional<Duration> age_of(std::string_view id, const Reply& time) {
  if (time.items.size() != 2) return std::nullopt;
  const auto added = parse_number(id.substr(0, id.find('-')));
  const auto seconds = parse_number(time.items[0].text);
  const auto microseconds = parse_number(time.items[1].text);
  if (!added || !seconds || !microseconds) return std::nullopt;
  const std::chrono::duration<double> age(*seconds + *microseconds / 1e6 - *added / 1e3);
  if (age < 0s || age > kOldest) return std::nullopt;
  return std::chrono::duration_cast<Duration>(age);
}

}  // namespace

Task<std::optional<Duration>> EntryAgeReader::read(const std::string& stream, std::string last_delivered) {
  if (loop_.now() < paused_until_) {
    co_return !known_after_.empty() && last_delivered == known_after_ ? std::optional(loop_.now() - added_at_)
                                                                      : std::nullopt;
  }
  known_after_.clear();
  paused_until_ = loop_.now() + kPauseIfCostlyOrUseless;
  const auto page = co_await call_one(*bulk_, {"XRANGE", stream, "(" + last_delivered, "+", "COUNT", "1"});
  if (!page) co_return std::nullopt;
  if (page->items.empty() || page->items.front().items.empty()) {
    paused_until_ = loop_.now() + kPause;
    co_return std::nullopt;
  }
  const auto time = co_await bulk_->call(stream, command({"TIME"}));
  const auto age = time ? age_of(page->items.front().items.front().text, *time) : std::nullopt;
  if (!age) co_return std::nullopt;
  known_after_ = std::move(last_delivered);
  added_at_ = loop_.now() - *age;
  if (page->bytes() <= kLargeReply) paused_until_ = loop_.now() + kPause;
  co_return age;
}

}  // namespace spate::redis
