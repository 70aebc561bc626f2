// Counts a Redis stream's unread entries, to correct the lag that Redis reports for a consumer group.

#include "sources/redis/lag_correction.h"

#include <algorithm>

namespace spate::redis {
namespace {

// Each page starts with the last entry of the previous page, so it needs two entries to make progress.
constexpr size_t kSmallestPage = 2;
constexpr size_t kLargestPage = 1000;
constexpr size_t kBytesPerPage = size_t{512} << 10;

}  // namespace

Task<Result<EntryCount>> count_entries_after(Client& client, const std::string& stream, std::string after,
                                             CountLimit limit) {
  int64_t count = 0;
  size_t bytes = 0;
  for (size_t page_size = kSmallestPage; count <= limit.entries && bytes <= limit.bytes;) {
    CO_TRY(const Reply page,
           co_await client.call(stream, command({"XRANGE", stream, after, "+", "COUNT", std::to_string(page_size)})));
    const auto& entries = page.items;
    const auto lacks_id = [](const Reply& entry) { return entry.items.empty(); };
    if (page.kind != Reply::Kind::array || std::ranges::any_of(entries, lacks_id)) co_return fail(explain(page));
    count += std::ssize(entries) - (!entries.empty() && entries.front().items[0].text == after ? 1 : 0);
    if (entries.size() < page_size) co_return EntryCount{count, /*is_complete=*/true};
    bytes += page.bytes();
    after = entries.back().items[0].text;
    page_size =
        std::clamp(kBytesPerPage * page_size / page.bytes(), kSmallestPage, std::min(8 * page_size, kLargestPage));
  }
  co_return EntryCount{count};
}

void LagCorrection::learn(const ReportedLag& reported, std::optional<EntryCount> count, Time began, Time ended) {
  if (!count || !count->is_complete) {
    // If there are more entries than the corrected lag, the server has repaired its own figure, so stop correcting.
    if (!count || reported.lag - excess_ < count->entries) excess_ = 0;
    counted_for_.reset();
    count_at_ = ended + kLongestPause;
    return;
  }
  excess_ = std::max<int64_t>(reported.lag - count->entries, 0);
  counted_for_ = reported;
  // The pause before the next count grows with the entries fetched and the time taken, to limit the server's load.
  const Duration pause = std::max<Duration>(kLongestPause * count->entries / kLimit.entries, 20 * (ended - began));
  count_at_ = began + std::min(pause, kLongestPause);
}

int64_t LagCorrection::real_lag(const ReportedLag& reported) const {
  // Report zero only if this exact state was counted, so that an outdated correction cannot hide new entries.
  const int64_t least = reported == counted_for_ ? 0 : 1;
  return std::min(std::max(reported.lag - excess_, least), reported.length);
}

}  // namespace spate::redis
