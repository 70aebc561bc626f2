#pragma once

#include "engine/ports/source.h"
#include "sources/frameworks/recovery.h"
#include "sources/frameworks/redis_queues.h"
#include "sources/redis/client_params.h"

namespace spate::frameworks {

// The base class of the trigger types for job frameworks. Its value is the jobs that wait, run or are due soon.
class QueueSource : public Source {
 public:
  // `default_queue` is empty if the framework has none.
  QueueSource(std::string_view type, std::string_view default_queue, redis::ClientParams::AnyTopology topology)
      : type_(type), default_queue_(default_queue), connection_(topology) {}
  ~QueueSource() override;

  void declare(Params& params) override;
  void check(Params& params) override;
  Result<> start(const SourceContext& context) final;
  Task<Result<Reading>> read() final;
  std::string describe() const final;
  bool pushes() const final { return queues_ && queues_->pushes(); }
  std::shared_ptr<WorkerProbe> worker_probe() final { return queues_; }

 protected:
  virtual Result<std::shared_ptr<JobQueues>> open(ServiceLocator& services) = 0;
  virtual void check_connection(Params& params) { connection_.check(params); }
  virtual std::string describe_server() const { return connection_.settings().describe(); }

  Result<RedisLocation> redis_location(ServiceLocator& services) const;

  std::string_view type_;
  std::string_view default_queue_;
  redis::ClientParams connection_;
  QueueSelector selector_;
  std::string prefix_;

 private:
  void plan_recount(const JobCounts& counts);

  double target_ = 0;
  double activation_ = 0;
  std::optional<Duration> wake_ahead_;
  RecoveryAttempts recovery_;
  Loop* loop_ = nullptr;
  std::optional<Alarm> recount_;
  std::shared_ptr<JobQueues> queues_;
};

// Completes the catalog's entry for such a type. `details` follows the sentences that all of them share.
SourceType framework_type(std::string name, std::string_view measures, std::string_view details, std::string tested_on,
                          std::function<std::unique_ptr<Source>()> make, bool counts_arrivals = false);

}  // namespace spate::frameworks
