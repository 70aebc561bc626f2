// The `redis`, `redis-cluster` and `redis-sentinel` trigger types, which scale on the number of items in a list, set,
// sorted set or hash.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sources/frameworks/detection.h"
#include "sources/queues/wait_target.h"
#include "sources/redis/key_source.h"

namespace spate::sources {
namespace {

using redis::Topology;

struct Collection {
  std::string_view type;
  std::string_view counter;
};

constexpr auto kCollections =
    std::to_array<Collection>({{"list", "LLEN"}, {"set", "SCARD"}, {"zset", "ZCARD"}, {"hash", "HLEN"}});

std::string suggest_type(const frameworks::Guess& guess) {
  return fmt::format("use the trigger type {} with queues: {}", guess.type, quote(guess.queue));
}

class CollectionSource final : public redis::KeySource {
 public:
  using KeySource::KeySource;

  void declare(Params& params) override {
    params.add(key_, "listName", "Key of the list, set, sorted set or hash.").required().tenant_may_set();
    params.add(target_, "listLength", "Items per replica.").above(0).or_default("5");
    params.add(activation_, "activationListLength", "Active above this many items.").or_default("0");
    KeySource::declare(params);
  }

  void check(Params& params) override {
    KeySource::check(params);
    const auto guess = frameworks::guess_framework(key_);
    if (key_.contains('*')) {
      params.warning("listName", "is no pattern, so it reads 0 unless a key has that very name",
                     guess ? suggest_type(*guess) : "add a trigger for each key");
    } else if (guess && guess->is_usual) {
      params.warning("listName",
                     fmt::format("looks like a list of {}, whose running, scheduled and retried jobs it does not count",
                                 guess->type),
                     suggest_type(*guess));
    }
  }

  Result<> start(const SourceContext& context) override {
    services_ = &context.services;
    return KeySource::start(context);
  }

  std::shared_ptr<WorkerProbe> worker_probe() override {
    if (!probe_) probe_ = std::make_shared<frameworks::DetectingProbe>(*services_, client(), key_);
    return probe_;
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const int64_t items, co_await count());
    co_return simple_reading(metric_name("redis-" + key_), static_cast<double>(items), target_, activation_);
  }

 private:
  Task<Result<int64_t>> count() {
    constexpr int kAttempts = 4;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      CO_TRY(const auto reply, co_await call({collection_->counter, key_}));
      if (!reply.is_error("WRONGTYPE")) co_return redis::count_in(reply);
      CO_TRY(const auto type, co_await key_type());
      if (type == "none") co_return 0;
      if (type == "stream") co_return fail("the key has the wrong type: stream; use a Redis streams trigger");
      const auto* const found = std::ranges::find(kCollections, type, &Collection::type);
      if (found == kCollections.end()) {
        co_return fail("the key has the wrong type: {}, not list, set, zset or hash", type);
      }
      collection_ = found;
    }
    co_return fail("the key keeps changing its type");
  }

  double target_ = 0;
  double activation_ = 0;
  const Collection* collection_ = kCollections.data();  // The type that the key had when it was last read.
  ServiceLocator* services_ = nullptr;
  std::shared_ptr<WorkerProbe> probe_;  // Null until the first scale-in.
};

SourceType collection_type(std::string name, Topology topology, std::string tested_on) {
  return {.name = std::move(name),
          .summary =
              "The number of items in a Redis list, set, sorted set or hash; 0 if the key does not exist. Redis 6 and "
              "later push each change through client tracking, and a server or proxy that refuses it is polled. An "
              "ACL user needs `TYPE`, the key's `LLEN`, `SCARD`, `ZCARD` or `HLEN`, and for pushes `CLIENT TRACKING`, "
              "where KEDA needs `EVAL`. If the list is Celery's, Sidekiq's, BullMQ's or RQ's, a scale-in [spares "
              "running jobs](../guides/long-jobs.md). " +
              redis::topology_notes(topology) +
              wait_target_note("If the list belongs to a job framework, the framework's own type tells more."),
          .interval = 1s,
          .tested_on = std::move(tested_on),
          .make = [topology] { return std::make_unique<CollectionSource>(topology); },
          .traits = {.counts = TriggerTraits::Counts::waiting, .pushes = true, .unit = "item", .queue = kLengthOnly}};
}

}  // namespace

void redis(SourceCatalog& catalog) {
  catalog.push_back(collection_type("redis", Topology::single, "real Redis, with TLS and ACL users"));
  catalog.push_back(
      collection_type("redis-cluster", Topology::cluster, "a real Redis cluster, with a moved slot and a failover"));
  catalog.push_back(collection_type("redis-sentinel", Topology::sentinel, "real Redis sentinels, with a failover"));
}

}  // namespace spate::sources
