#pragma once

#include "sources/frameworks/open.h"

// Recognises a job framework behind a `redis` trigger's list, so that unchanged KEDA manifests spare running jobs too.
namespace spate::frameworks {

// What the name of a list suggests.
struct Guess {
  std::string_view type;  // The trigger type for the framework.
  std::string prefix;
  std::string queue;
  bool is_usual = true;  // The name has the framework's default prefix, so it is very likely the framework's.
  std::vector<std::string> proofs;  // The guess is right if one of these keys exists.
};

// Returns nothing for a name that could be anyone's. Celery's queues can have any name, and only the default is
// guessed.
std::optional<Guess> guess_framework(const std::string& list);

// Finds out before a scale-in whether the list is a framework's, and if so asks about that framework's workers.
class DetectingProbe final : public WorkerProbe {
 public:
  DetectingProbe(ServiceLocator& services, std::shared_ptr<redis::Client> client, std::string list)
      : services_(services), client_(std::move(client)), list_(std::move(list)) {}

  Task<Result<WorkerReport>> ask(Duration held_for) override;
  bool expects_workers() const override;
  bool may_lose_jobs_at_exit() const override { return found_ && found_->may_lose_jobs_at_exit(); }
  Task<std::vector<WaitingConnection>> waiting_connections() override;
  Task<> interrupt_waiting(std::vector<std::string> ids) override;

 private:
  Task<Result<WorkerReport>> look(Duration held_for);
  Task<Result<>> detect_by_name();
  Task<Result<>> detect_celery();
  RedisLocation location(std::string prefix, std::string queue) const;

  ServiceLocator& services_;
  std::shared_ptr<redis::Client> client_;
  std::string list_;
  bool has_looked_ = false;
  bool is_certain_ = false;  // `found_` is more than a Celery that shares the list's database.
  std::shared_ptr<JobQueues> found_;
};

}  // namespace spate::frameworks
