#include "local/jobs/machine.h"

#include "local/jobs/job.h"

namespace spate {
namespace {

Task<> run(std::shared_ptr<LocalJob> job) { co_await job->run(); }

}  // namespace

class JobMachine::Host final : public JobHost {
 public:
  Host(JobMachine& machine, const ScaledJob& object, JobObserver& observer)
      : machine_(machine),
        object_(object),
        context_(new JobContext{machine.host_, object.meta.ns == "default" ? "" : object.meta.ns + ".", &observer}),
        begin_(machine.host_.loop(), [&observer] { observer.host_changed(); }) {
    begin_.soon();
  }

  ~Host() override {
    context_->observer = nullptr;
    for (const auto& [name, job] : jobs_) {
      if (const auto unfinished = job.lock()) unfinished->remove();
    }
  }

  std::optional<Result<>> state() const override { return Result<>(); }

  Task<Result<>> create(std::string name) override { return start(std::move(name), /*scheduled=*/false); }
  Task<Result<>> launch(std::string name, std::string /*uid*/) override {
    return start(std::move(name), /*scheduled=*/true);
  }

  // A Job counts until its processes have ended, whichever way it is deleted.
  Task<Result<>> remove(JobView job, bool /*pods_first*/) override {
    const auto found = jobs_.find(job.name);
    const auto unfinished = found == jobs_.end() ? nullptr : found->second.lock();
    if (unfinished) {
      unfinished->remove();
    } else {
      context_->observer->job_gone(job.name);
    }
    co_return {};
  }

  Task<Result<bool>> exists(std::string name) override { co_return jobs_.contains(name); }

 private:
  Task<Result<>> start(std::string name, bool scheduled) {
    std::erase_if(jobs_, [](const auto& entry) { return entry.second.expired(); });
    const JobView view{.name = name,
                       .uid = name,
                       .generation = object_.generation,
                       .owned = true,
                       .created = machine_.host_.loop().wall(),
                       .scheduled = scheduled};
    auto job = std::make_shared<LocalJob>(context_, view, machine_.plans_.at({object_.meta.ns, object_.meta.name}));
    jobs_[name] = job;
    machine_.jobs_.spawn(run(std::move(job)), [&ended = machine_.job_ended_] { ended.notify_all(); });
    co_return {};
  }

  JobMachine& machine_;
  const ScaledJob& object_;
  std::shared_ptr<JobContext> context_;
  std::map<std::string, std::weak_ptr<LocalJob>> jobs_;
  Alarm begin_;
};

JobMachine::JobMachine(Engine engine, ProcessHost& host) : host_(host), jobs_(host.loop()), fleet_(engine, *this) {}

void JobMachine::apply(const std::map<ObjectKey, LocalScaledJob>& scaled_jobs) {
  const auto before = std::exchange(plans_, {});
  for (const auto& [key, scaled] : scaled_jobs) {
    plans_[{scaled.object.meta.ns, scaled.object.meta.name}] = scaled.plan;
    fleet_.apply(scaled.object, {});
  }
  for (const auto& [name, plan] : before) {
    if (!plans_.contains(name)) fleet_.remove(name.first, name.second);
  }
}

Task<> JobMachine::emptied() {
  while (jobs_.size() > 0) co_await job_ended_.wait();
}

std::unique_ptr<JobHost> JobMachine::open_host(const ScaledJob& object, JobObserver& observer, Duration /*delay*/) {
  return std::make_unique<Host>(*this, object, observer);
}

}  // namespace spate
