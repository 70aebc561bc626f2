#include "sources/redis/stream_totals.h"

namespace spate::redis {
namespace {

constexpr Duration kPauseAfterFailure = 1min;

}  // namespace

Task<std::optional<StreamTotals>> StreamTotalsReader::read(const std::string& stream) {
  if (loop_.now() < paused_until_) co_return std::nullopt;
  const auto info = co_await bulk_->call(stream, command({"XINFO", "STREAM", stream}));
  if (info && info->is_error("ERR no such key")) co_return StreamTotals();
  if (info && info->bytes() <= kLargestReply) {
    const auto length = info->integer_at("length");
    const auto added = info->integer_at("entries-added");
    if (length && added) co_return StreamTotals{*length, *added};
  }
  paused_until_ = loop_.now() + kPauseAfterFailure;
  co_return std::nullopt;
}

}  // namespace spate::redis
