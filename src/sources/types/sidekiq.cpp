// The `sidekiq` trigger type, which KEDA does not have.

#include "sources/frameworks/open.h"
#include "sources/frameworks/queue_source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class Sidekiq final : public frameworks::QueueSource {
 public:
  Sidekiq() : QueueSource("sidekiq", "default", {}) {}

  void declare(Params& params) override {
    QueueSource::declare(params);
    params.add(prefix_, "keyPrefix", "With the redis-namespace gem: the namespace and a colon.").tenant_may_set();
  }

 private:
  Result<std::shared_ptr<frameworks::JobQueues>> open(ServiceLocator& services) override {
    TRY(const auto location, redis_location(services));
    return frameworks::open_sidekiq(location);
  }
};

}  // namespace

void sidekiq(SourceCatalog& catalog) {
  catalog.push_back(frameworks::framework_type(
      "sidekiq", "Sidekiq's jobs that wait or run, and those that are scheduled or to be retried soon.",
      "Running jobs are known from each process's heartbeat, so their count is up to 10 s old, and a scale-in may wait "
      "for the next heartbeat. All queues share the scheduled jobs, of which the first 200 that are due are read. "
      "Sidekiq itself loses the jobs of a process that is killed, so there are none to recover. Sidekiq Pro's "
      "`super_fetch` is not read." +
          wait_target_note("The jobs in flight are up to 10 s old."),
      "real Sidekiq 6.4 and Redis", [] { return std::make_unique<Sidekiq>(); }));
}

}  // namespace spate::sources
