// The `bullmq` trigger type, which KEDA does not have.

#include "sources/frameworks/open.h"
#include "sources/frameworks/queue_source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class BullMq final : public frameworks::QueueSource {
 public:
  BullMq() : QueueSource("bullmq", "", {.allows_cluster = true}) {}

  void declare(Params& params) override {
    QueueSource::declare(params);
    params.add(prefix_, "prefix", "The queues' `prefix` option.").or_default("bull").tenant_may_set();
  }

 private:
  Result<std::shared_ptr<frameworks::JobQueues>> open(ServiceLocator& services) override {
    TRY(const auto location, redis_location(services));
    return frameworks::open_bullmq(location);
  }
};

}  // namespace

void bullmq(SourceCatalog& catalog) {
  catalog.push_back(frameworks::framework_type(
      "bullmq", "BullMQ's jobs that wait at any priority or are active, and those whose delay ends soon.",
      "Of a paused queue, only the active jobs count. A stalled job wakes a worker, which takes it over within about a "
      "minute. A job tells which replica runs it only if the Worker's `name` option holds the pod's name. Patterns "
      "need `SCAN`, and find a new queue within 5 s, plus 10 s for every 100,000 keys in the database." +
          wait_target_note("A delayed job arrives when it is due. Arrivals need `GET`, and include the duplicates that "
                           "BullMQ drops."),
      "real BullMQ 5 and 6, on Redis and a Redis cluster", [] { return std::make_unique<BullMq>(); },
      /*counts_arrivals=*/true));
}

}  // namespace spate::sources
