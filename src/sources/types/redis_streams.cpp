// The `redis-streams` trigger type and its cluster and sentinel variants, which scale on a stream's length, or on a
// consumer group's pending entries or lag.

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "sources/queues/arrival_counter.h"
#include "sources/queues/wait_target.h"
#include "sources/redis/entry_age.h"
#include "sources/redis/key_source.h"
#include "sources/redis/lag_correction.h"
#include "sources/redis/stream_totals.h"
#include "sources/redis/stream_workers.h"

namespace spate::sources {
namespace {

using redis::Reply;
using redis::Topology;

// A count is reused for this many times as long as it took, which limits the load on the server.
constexpr int kCountReuseFactor = 20;
constexpr int64_t kMostEntriesCounted = 10'000;

const Reply* find_group(const Reply& groups, std::string_view name) {
  for (const auto& group : groups.items) {
    if (const Reply* found = group.find("name"); found != nullptr && found->text == name) return &group;
  }
  return nullptr;
}

class StreamSource final : public redis::KeySource {
 public:
  using KeySource::KeySource;

  void declare(Params& params) override {
    params.add(key_, "stream", "Key of the stream.").required().tenant_may_set();
    params.add(group_, "consumerGroup", "Consumer group. Without one, the stream's length is measured.")
        .tenant_may_set();
    params.add(length_target_, "streamLength", "Entries per replica, without a group.").at_least(0).or_default("5");
    params.add(pending_target_, "pendingEntriesCount", "Unacknowledged entries per replica, with a group.")
        .at_least(0)
        .or_default("5");
    params
        .add(lag_target_, "lagCount",
             "Undelivered entries per replica. With `consumerGroup`, setting this measures the lag instead of the "
             "unacknowledged entries.")
        .at_least(0);
    params
        .add(activation_, "activationLagCount",
             "Active above this many entries. It applies to the length and the unacknowledged entries too.")
        .or_default("0");
    KeySource::declare(params);
  }

  void check(Params& params) override {
    KeySource::check(params);
    if (target() == 0) {
      params.error(group_.empty() ? "streamLength" : "pendingEntriesCount", "must be above 0",
                   "set the entries that one replica should handle, or omit it to use 5");
    }
    if (group_.empty() && lag_target_ > 0) {
      params.warning("lagCount", "has no effect without consumerGroup", "set consumerGroup, or use streamLength");
    }
  }

  void refine(TriggerTraits& traits) const override {
    traits.pushes = group_.empty();
    if (group_.empty()) traits.queue = {.arrivals = true};
    if (!group_.empty())
      traits.counts = lag_target_ > 0 ? TriggerTraits::Counts::waiting : TriggerTraits::Counts::in_progress;
    traits.target_parameter = group_.empty() ? "streamLength" : lag_target_ > 0 ? "lagCount" : "pendingEntriesCount";
  }

  Result<> start(const SourceContext& context) override {
    services_ = &context.services;
    TRY_VOID(KeySource::start(context));
    if (!context.owner.has_wait_target()) return {};
    const redis::ClientSettings& settings = client()->settings();
    for_wait_target_ = std::make_unique<ForWaitTarget>(redis::StreamTotalsReader(*services_, settings),
                                                       redis::EntryAgeReader(*services_, settings));
    return {};
  }

  Task<Result<Reading>> read() override {
    if (!group_.empty()) co_return co_await (lag_target_ > 0 ? lag() : pending());
    CO_TRY(const int64_t entries, co_await length());
    Reading reading = reading_of(entries);
    if (for_wait_target_) co_await describe_stream(reading);
    co_return reading;
  }

  // Client tracking reports new entries, but not what a group reads or acknowledges.
  bool pushes() const override { return group_.empty() && KeySource::pushes(); }

  std::shared_ptr<WorkerProbe> worker_probe() override {
    if (!probe_ && !group_.empty()) probe_ = std::make_shared<redis::StreamWorkers>(*services_, client(), key_, group_);
    return probe_;
  }

 private:
  // These send further commands, which need further rights.
  struct ForWaitTarget {
    redis::StreamTotalsReader totals;
    redis::EntryAgeReader age;
  };

  // What is needed to count a group's entries, where Redis' own lag is missing or wrong.
  struct Counting {
    std::shared_ptr<redis::Client> client;
    int64_t counted = 0;
    Time recount_at = kLongAgo;
  };

  double target() const {
    if (group_.empty()) return length_target_;
    return lag_target_ > 0 ? lag_target_ : pending_target_;
  }

  Reading reading_of(int64_t entries) const {
    return simple_reading(metric_name("redis-streams-" + key_), static_cast<double>(entries), target(), activation_);
  }

  Task<Result<Reply>> expect_stream(Task<Result<Reply>> request) {
    CO_TRY(Reply reply, co_await std::move(request));
    if (!reply.is_error("WRONGTYPE")) co_return reply;
    CO_TRY(const auto type, co_await key_type());
    co_return fail("the key has the wrong type: {}, not stream", type);
  }

  Task<Result<int64_t>> length() {
    CO_TRY(const Reply reply, co_await expect_stream(call({"XLEN", key_})));
    co_return redis::count_in(reply);
  }

  Task<Result<Reading>> pending() {
    CO_TRY(const Reply summary, co_await expect_stream(call({"XPENDING", key_, group_})));
    // Redis also answers NOGROUP for a stream that does not exist. Its length is then 0.
    if (summary.is_error("NOGROUP")) {
      CO_TRY(Reading reading, co_await without_group());
      // The group may skip the existing entries when it is created, so they ask for one worker at most.
      reading.metrics.front().value = std::min(reading.metrics.front().value, target());
      describe_without_group(reading);
      co_return reading;
    }
    if (summary.items.empty()) co_return fail(redis::explain(summary));
    CO_TRY(const int64_t entries, redis::count_in(summary.items.front()));
    Reading reading = reading_of(entries);
    if (!for_wait_target_) {
      // XPENDING does not tell how many entries wait, as `TriggerTraits::Counts::in_progress` declares.
      set_queue(reading, {.in_flight = entries});
      co_return reading;
    }
    if (const auto added = co_await add_undelivered(reading); !added)
      reading.gap = "the wait target does not see the entries that wait: " + added.error().message;
    co_return reading;
  }

  // The unacknowledged entries do not show that others wait, which a wait target must know.
  Task<Result<>> add_undelivered(Reading& reading) {
    CO_TRY(const Reply groups, co_await call({"XINFO", "GROUPS", key_}));
    const Reply* group = find_group(groups, group_);
    if (group == nullptr) co_return fail(redis::explain(groups));
    CO_TRY(const int64_t waiting, co_await lag_of(*group));
    reading.active = reading.active || static_cast<double>(waiting) > activation_;
    co_await describe_group(*group, waiting, reading);
    co_return {};
  }

  Task<Result<Reading>> lag() {
    CO_TRY(const Reply groups, co_await expect_stream(call({"XINFO", "GROUPS", key_})));
    const bool has_stream = !groups.is_error("ERR no such key");
    if (has_stream && groups.kind != Reply::Kind::array) co_return fail(redis::explain(groups));
    const Reply* group = find_group(groups, group_);
    if (group == nullptr) {
      Reading reading = reading_of(0);
      if (has_stream) {
        CO_TRY(reading, co_await without_group());
      }
      describe_without_group(reading);
      co_return reading;
    }
    CO_TRY(const int64_t entries, co_await lag_of(*group));
    Reading reading = reading_of(entries);
    co_await describe_group(*group, entries, reading);
    co_return reading;
  }

  // The length comes from the same reply as the arrivals, so that the two agree.
  Task<> describe_stream(Reading& reading) {
    const auto totals = co_await for_wait_target_->totals.read(key_);
    if (!totals) co_return;
    set_queue(reading, {.length = static_cast<double>(totals->length),
                        .length_includes_taken = true,
                        .arrivals = arrivals_.advance(static_cast<double>(totals->added))});
  }

  Task<> describe_group(const Reply& group, int64_t waiting, Reading& reading) {
    QueueState state{.length = static_cast<double>(waiting), .in_flight = group.integer_at("pending")};
    const auto delivered = group.integer_at("entries-read");
    const auto undelivered = group.integer_at("lag");
    const Reply* last = group.find("last-delivered-id");
    if (delivered && undelivered) {
      state.arrivals = arrivals_.advance(static_cast<double>(*delivered) + static_cast<double>(*undelivered));
    } else if (for_wait_target_ && group.find("lag") != nullptr) {
      // Redis 7 leaves them null before the group's first read, and after some deletions. The stream has their sum.
      if (const auto totals = co_await for_wait_target_->totals.read(key_)) {
        state.arrivals = arrivals_.advance(static_cast<double>(totals->added));
        // Before the first read the whole stream waits. With the older length, entries that were added between the two
        // replies would seem to have been finished in no time.
        if (last != nullptr && last->text == "0-0") state.length = static_cast<double>(totals->length);
      }
    }
    if (for_wait_target_ && last != nullptr && waiting > 0)
      state.oldest_wait = co_await for_wait_target_->age.read(key_, last->text);
    set_queue(reading, state);
  }

  static void describe_without_group(Reading& reading) {
    set_queue(reading, {.length = reading.metrics.front().value, .in_flight = 0});
  }

  // Reads the stream's length while the group does not exist. Workers often create their group, so one must be started.
  Task<Result<Reading>> without_group() {
    CO_TRY(const int64_t entries, co_await length());
    Reading reading = reading_of(entries);
    if (entries > 0)
      reading.mark_partial(fmt::format("stream {} has no consumer group {} yet", quote(key_), quote(group_)));
    co_return reading;
  }

  Task<Result<int64_t>> lag_of(const Reply& group) {
    const auto reported = group.integer_at("lag");
    if (reported == 0) co_return 0;
    const Reply* delivered = group.find("last-delivered-id");
    if (delivered == nullptr) co_return fail(redis::explain(group));
    if (!reported || *reported < 0) co_return co_await counted_lag(delivered->text);
    CO_TRY(const int64_t entries, co_await length());
    // Entries read plus lag is the number of entries ever added. If that equals the length, none was removed, so the
    // lag is right.
    if (group.integer_at("entries-read") == entries - *reported) co_return *reported;
    co_return co_await corrected_lag({*reported, entries, delivered->text});
  }

  // Corrects Redis' lag for removed entries. If counting fails, as for a user without XRANGE, Redis' figure is used.
  Task<int64_t> corrected_lag(redis::ReportedLag reported) {
    if (const Time began = services_->loop().now(); correction_.wants_count(reported, began)) {
      const auto count = co_await count_after(reported.last_delivered, redis::LagCorrection::kLimit);
      correction_.learn(reported, count ? std::optional(*count) : std::nullopt, began, services_->loop().now());
    }
    co_return correction_.real_lag(reported);
  }

  // Counts the lag where Redis reports none: before Redis 7, or after XDEL.
  Task<Result<int64_t>> counted_lag(std::string last_delivered) {
    const Time began = services_->loop().now();
    Counting& last = counting();
    if (began < last.recount_at) co_return last.counted;
    const auto count = co_await count_after(std::move(last_delivered), {.entries = kMostEntriesCounted});
    if (!count) co_return fail("Redis cannot tell the group's lag, and counting failed: {}", count.error().message);
    if (count->is_complete) {
      last.counted = count->entries;
    } else {
      CO_TRY(last.counted, co_await length());
    }
    last.recount_at = began + std::min<Duration>(kCountReuseFactor * (services_->loop().now() - began), 15s);
    co_return last.counted;
  }

  Task<Result<redis::EntryCount>> count_after(std::string id, redis::CountLimit limit) {
    return redis::count_entries_after(*counting().client, key_, std::move(id), limit);
  }

  Counting& counting() {
    if (!counting_)
      counting_ = std::make_unique<Counting>(redis::Client::shared_for_bulk(*services_, client()->settings()));
    return *counting_;
  }

  std::string group_;
  double length_target_ = 0;
  double pending_target_ = 0;
  double lag_target_ = 0;
  double activation_ = 0;
  ServiceLocator* services_ = nullptr;
  redis::LagCorrection correction_;
  ArrivalCounter arrivals_;
  std::unique_ptr<Counting> counting_;              // Null until the first count.
  std::shared_ptr<WorkerProbe> probe_;              // Null until the first scale-in.
  std::unique_ptr<ForWaitTarget> for_wait_target_;  // Null without a wait target.
};

SourceType stream_type(std::string name, Topology topology, std::string tested_on) {
  return {.name = std::move(name),
          .summary = fmt::format(
              "The length of a Redis stream; with `consumerGroup`, the group's unacknowledged entries; and with "
              "`lagCount` too, the entries not yet delivered to it. New entries are pushed through client tracking, "
              "and a group is also polled. With a group, a scale-in [spares the consumers](../guides/long-jobs.md) "
              "that have unacknowledged entries.\n\n"
              "A stream that does not exist reads as 0. While a stream has entries and the group does not exist, "
              "`MetricsMissing` says so, and the workers that create the group are woken: the lag is the stream's "
              "length, and without `lagCount` the trigger asks for one replica and scales nothing in.\n\n"
              "Where Redis cannot tell the lag (after `XDEL`, or before Redis 7), KEDA reports 0 or fails; spate "
              "counts the entries with `XRANGE`, and uses the stream's length if there are more than {}. Redis may "
              "also keep entries that were deleted or trimmed unread in the lag permanently. So if a stream has lost "
              "entries, spate counts up to {} waiting entries and subtracts the excess from Redis' lag. The more "
              "entries wait, the less often it counts. The lag is never more than the stream's length.\n\n"
              "{}{}",
              kMostEntriesCounted, redis::LagCorrection::kLimit.entries, redis::topology_notes(topology),
              wait_target_note(fmt::format(
                  "Without `consumerGroup`, only the length, which includes taken entries, and arrivals. Arrivals need "
                  "Redis 7 and `XINFO`; without a group, also entries under {} KiB. The oldest wait needs Redis 6.2, "
                  "`XRANGE`, `TIME` and IDs that Redis chose. A group is active while entries "
                  "wait, even without `lagCount`.",
                  redis::StreamTotalsReader::kLargestReply / 2 / 1024))),
          .interval = 1s,
          .tested_on = std::move(tested_on),
          .make = [topology] { return std::make_unique<StreamSource>(topology); },
          .traits = {.pushes = true,
                     .unit = "item",
                     .queue = {{.arrivals = true, .in_flight = true, .oldest_wait = true, .busy_workers = true}}}};
}

}  // namespace

void redis_streams(SourceCatalog& catalog) {
  catalog.push_back(stream_type("redis-streams", Topology::single, "real Redis"));
  catalog.push_back(stream_type("redis-cluster-streams", Topology::cluster, "a real Redis cluster"));
  catalog.push_back(stream_type("redis-sentinel-streams", Topology::sentinel, "real Redis sentinels"));
}

}  // namespace spate::sources
