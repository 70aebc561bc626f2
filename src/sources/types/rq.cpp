// The `rq` trigger type, which KEDA does not have.

#include "sources/frameworks/open.h"
#include "sources/frameworks/queue_source.h"

namespace spate::sources {
namespace {

class Rq final : public frameworks::QueueSource {
 public:
  Rq() : QueueSource("rq", "default", {}) {}

 private:
  Result<std::shared_ptr<frameworks::JobQueues>> open(ServiceLocator& services) override {
    TRY(const auto location, redis_location(services));
    return frameworks::open_rq(location);
  }
};

}  // namespace

void rq(SourceCatalog& catalog) {
  catalog.push_back(frameworks::framework_type(
      "rq", "RQ's jobs that wait or run, and those that are scheduled or to be retried soon.",
      "Scheduled jobs need workers that run `--with-scheduler`. After `rq suspend`, only running jobs count. A killed "
      "worker's job counts as running until its heartbeat expires, and wakes a worker once RQ's clean-up lock is free, "
      "which in RQ 1 takes up to 15 min. That worker retries the job if it has a `Retry`, and otherwise fails it.",
      "real RQ and Redis", [] { return std::make_unique<Rq>(); }));
}

}  // namespace spate::sources
