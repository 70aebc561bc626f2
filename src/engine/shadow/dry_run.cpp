#include "engine/shadow/dry_run.h"

#include <algorithm>

#include "engine/shadow/comparison.h"

namespace spate {
namespace {

class ShadowTarget final : public Target {
 public:
  ShadowTarget(ServiceLocator& services, const ObjectMeta& object, std::unique_ptr<Target> real)
      : comparison_(services.get<ShadowComparisons>(), object), real_(std::move(real)) {}

  std::optional<Result<TargetState>> state() const override {
    auto state = real_->state();
    if (!state || !*state) return state;
    TargetState& shown = **state;
    comparison_.really_has(shown.replicas);
    if (!replicas_) replicas_ = shown.replicas;
    shown.replicas = *replicas_;
    shown.removes_unstarted_first = false;
    return state;
  }

  Task<Result<bool>> scale(ScaleRequest request) override {
    comparison_.would_scale(replicas_.value_or(request.replicas), request.replicas);
    replicas_ = request.replicas;
    co_return true;
  }

  int min_count_keeping_busy(const BusyReplicas& replicas) const override {
    return real_->min_count_keeping_busy(replicas);
  }
  bool is_dry_run() const override { return true; }
  const WorkerHealth* health() const override { return real_->health(); }

 private:
  // Mutable because `state()` records the real count: the engine calls `state()` whenever the count may have changed.
  mutable ShadowComparison comparison_;
  mutable std::optional<int> replicas_;
  std::unique_ptr<Target> real_;
};

class ShadowHost final : public JobHost, private JobObserver {
 public:
  ShadowHost(ServiceLocator& services, const ObjectMeta& object, JobObserver& observer,
             const std::function<std::unique_ptr<JobHost>(JobObserver&)>& open_real)
      : loop_(services.loop()),
        observer_(observer),
        comparison_(services.get<ShadowComparisons>(), object),
        real_(open_real(*this)) {}

  std::optional<Result<>> state() const override { return real_->state(); }
  void list_after(Duration delay) override { real_->list_after(delay); }
  bool is_dry_run() const override { return true; }

  Task<Result<>> create(std::string name) override {
    comparison_.would_create_job();
    imagined_.emplace_back(std::move(name), loop_.now());
    co_return {};
  }
  Task<Result<>> remove(JobView /*job*/, bool /*pods_first*/) override { co_return {}; }
  Task<Result<bool>> exists(std::string name) override {
    const auto job = std::ranges::find(imagined_, name, &Imagined::first);
    if (job == imagined_.end()) co_return false;
    if (loop_.now() - job->second < kLongestImagined) co_return true;
    imagined_.erase(job);
    co_return false;
  }

 private:
  using Imagined = std::pair<std::string, Time>;
  // How long an imagined Job waits for a real one. This spans several of KEDA's polls.
  static constexpr Duration kLongestImagined = 2min;

  void job_seen(JobView job) override {
    if (real_jobs_.insert(job.name).second && !imagined_.empty()) {
      comparison_.job_really_created(loop_.now() - imagined_.front().second);
      observer_.job_gone(imagined_.front().first);
      imagined_.pop_front();
    }
    observer_.job_seen(std::move(job));
  }
  void job_gone(const std::string& name) override {
    real_jobs_.erase(name);
    observer_.job_gone(name);
  }
  void pod_seen(const JobPod& pod) override { observer_.pod_seen(pod); }
  void pod_gone(const JobPod& pod) override { observer_.pod_gone(pod); }
  void pod_refused(const std::string& /*job*/, Incident /*incident*/) override {}
  void host_changed() override { observer_.host_changed(); }

  Loop& loop_;
  JobObserver& observer_;
  ShadowComparison comparison_;
  std::deque<Imagined> imagined_;
  std::set<std::string> real_jobs_;
  std::unique_ptr<JobHost> real_;
};

}  // namespace

std::unique_ptr<Target> shadow_target(ServiceLocator& services, const ObjectMeta& object,
                                      std::unique_ptr<Target> real) {
  return std::make_unique<ShadowTarget>(services, object, std::move(real));
}

std::unique_ptr<JobHost> shadow_host(ServiceLocator& services, const ObjectMeta& object, JobObserver& observer,
                                     const std::function<std::unique_ptr<JobHost>(JobObserver&)>& open_real) {
  return std::make_unique<ShadowHost>(services, object, observer, open_real);
}

}  // namespace spate
