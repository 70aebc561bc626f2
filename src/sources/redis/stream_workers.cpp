#include "sources/redis/stream_workers.h"

#include <algorithm>

namespace spate::redis {
namespace {

// A consumer that has been silent for longer is most likely gone, and says nothing about the replica that it names.
constexpr Duration kLongestSilence = 24h;

Duration milliseconds_in(const Reply& reply) {
  return std::chrono::milliseconds(std::clamp<int64_t>(reply.integer, 0, Duration(24h * 365) / 1ms));
}

}  // namespace

Task<Result<WorkerReport>> StreamWorkers::find_workers() {
  CO_TRY(const Reply pending, co_await client_->call(stream_, command({"XPENDING", stream_, group_, "-", "+",
                                                                       std::to_string(kMostPending + 1)})));
  WorkerReport report;
  if (pending.is_error("NOGROUP")) co_return report;
  if (pending.is_error()) co_return fail(explain(pending));
  if (pending.items.size() > kMostPending) {
    report.gap = fmt::format("over {} entries are unacknowledged, so they say nothing of what runs", kMostPending);
    co_return report;
  }
  // Each entry is its id, its consumer, and the milliseconds since it was delivered.
  for (const Reply& entry : pending.items) {
    if (entry.items.size() < 3) co_return fail(explain(pending));
    report.workers.push_back({.name = entry.items[1].text, .busy = true, .busy_for = milliseconds_in(entry.items[2])});
  }
  if (report.workers.empty()) co_return report;

  // The idle consumers matter only beside a busy one that names no replica, so a failure to list them is ignored. The
  // list is long if nobody deletes the consumers of pods that are gone.
  const auto consumers = co_await bulk_->call(stream_, command({"XINFO", "CONSUMERS", stream_, group_}));
  report.ask_again_in = consumers ? std::max<Duration>(1s, 1ms * consumers->items.size()) : 1min;
  if (!consumers) co_return report;
  for (const Reply& consumer : consumers->items) {
    const Reply* name = consumer.find("name");
    const Reply* idle = consumer.find("idle");
    if (name != nullptr && idle != nullptr && milliseconds_in(*idle) < kLongestSilence)
      report.workers.push_back({.name = name->text});
  }
  co_return report;
}

}  // namespace spate::redis
