#include "simulate/simulation.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace spate::simulate {
namespace {

// Runs each Job as a one-shot pod, and deletes the Job when the pod ends. Finished Jobs affect no decision, and keeping
// them would slow the engine down.
class SimulatedJobs final : public JobHost {
 public:
  SimulatedJobs(Loop& loop, Workers& workers, const ScaledJob& object, JobObserver& observer, int64_t& jobs_at_starts)
      : loop_(loop), workers_(workers), object_(object), observer_(observer), jobs_at_starts_(jobs_at_starts) {
    workers_.on_started = [this](Workers::PodId id) { observer_.pod_seen(pod_of(id, true)); };
    workers_.on_ended = [this](Workers::PodId id) {
      observer_.pod_gone(pod_of(id, true));
      observer_.job_gone(names_.extract(id).mapped());
    };
    listing_.soon();
  }

  std::optional<Result<>> state() const override { return Result<>(); }
  Task<Result<>> create(std::string name) override { co_return start(name, /*scheduled=*/false); }
  Task<Result<>> launch(std::string name, std::string /*uid*/) override { co_return start(name, /*scheduled=*/true); }
  Task<Result<>> remove(JobView /*job*/, bool /*pods_first*/) override { co_return {}; }
  Task<Result<bool>> exists(std::string /*name*/) override { co_return true; }

 private:
  Result<> start(const std::string& name, bool scheduled) {
    if (workers_.replicas() == kMaxPods) return fail("the cluster is full");
    jobs_at_starts_ += workers_.replicas();
    const auto id = workers_.add_pod();
    names_[id] = name;
    observer_.job_seen({.name = name,
                        .uid = name,
                        .generation = object_.generation,
                        .owned = true,
                        .created = loop_.wall(),
                        .scheduled = scheduled});
    observer_.pod_seen(pod_of(id, false));
    return {};
  }

  JobPod pod_of(Workers::PodId id, bool started) const {
    const std::string& name = names_.at(id);
    JobPod pod{.name = name, .job = name, .job_uid = name, .started = started};
    if (started) pod.conditions = object_.strategy.pending_conditions;
    return pod;
  }

  Loop& loop_;
  Workers& workers_;
  const ScaledJob& object_;
  JobObserver& observer_;
  int64_t& jobs_at_starts_;
  std::map<Workers::PodId, std::string> names_;
  Alarm listing_{loop_, [this] { observer_.host_changed(); }};
};

Duration longest_pause(const ScaledObject& object) {
  Duration longest = std::max(object.cooldown, object.initial_cooldown);
  for (const auto* const rules : {&object.behavior.up_or_default(), &object.behavior.down_or_default()}) {
    longest = std::max(longest, rules->window);
    for (const auto& policy : rules->policies) longest = std::max(longest, policy.period);
  }
  return longest;
}

// Whether the replica count is simply the value divided by an average target, with no formula.
bool is_plain(const ScaledObject& object) {
  return !object.modifiers && std::ranges::none_of(object.triggers, [](const TriggerSpec& trigger) {
    return trigger.metric_type == MetricType::value;
  });
}

WorkerModel for_kind(WorkerModel model, const Variant& variant) {
  model.one_shot = std::holds_alternative<ScaledJob>(variant.object);
  if (model.one_shot) model.prefetch = 0;
  model.grace = variant.grace.value_or(model.grace);
  return model;
}

}  // namespace

Simulation::Simulation(const Variant& variant, const SourceCatalog& real_sources, std::span<const Item> items,
                       WorkerModel model, WallTime start, Duration warm_up)
    : loop_(start - warm_up),
      origin_(loop_.now() + warm_up),
      workers_(loop_, origin_, items, for_kind(model, variant)),
      longest_pause_(
          model.start_time + 2min +
          std::visit([](const auto& object) { return object.polling_interval.value_or(0s); }, variant.object)) {
  const auto* const scaled = std::get_if<ScaledObject>(&variant.object);
  sources_ = {queue_source_type(variant.trigger_model, workers_,
                                scaled != nullptr && is_plain(*scaled) ? scaled : nullptr, source_use_),
              zero_source_type()};
  std::ranges::copy_if(real_sources, std::back_inserter(sources_),
                       [](const auto& type) { return type.traits.reads == TriggerTraits::Reads::clock; });
  const EngineContext engine{services_, sources_, store_, *this, variant.pace};
  if (scaled == nullptr) {
    idle_count_ = std::get<ScaledJob>(variant.object).min_jobs;
    job_controller_.emplace(engine, static_cast<JobPlatform&>(*this)).apply(std::get<ScaledJob>(variant.object), {});
    start_schedules(variant.schedules);
    return;
  }
  idle_count_ = std::min(scaled->idle_replicas.value_or(scaled->min_replicas), kMaxPods);
  longest_pause_ += longest_pause(*scaled);
  // A wait target may leave items waiting for as long as it allows, and keeps an idle replica for about a start time.
  if (variant.sizes_for_wait) {
    target_wait_ = variant.target_wait;
    longest_pause_ += target_wait_ + 2 * model.start_time;
  }
  services_.provide<Pods>(pods_);
  while (workers_.replicas() < idle_count_) workers_.add_pod(/*started_already=*/true);
  controller_.emplace(engine).apply(*scaled, {});
  start_schedules(variant.schedules);
}

void Simulation::start_schedules(const std::vector<Schedule>& schedules) {
  if (schedules.empty()) return;
  scheduler_.emplace(services_, nullptr).targets_listed();
  Duration longest_ceiling{};
  for (const Schedule& schedule : schedules) {
    scheduler_->apply(schedule, {});
    if (schedule.ceiling) longest_ceiling = std::max(longest_ceiling, schedule.duration);
  }
  // A ceiling may leave items waiting until it ends.
  longest_pause_ += longest_ceiling;
}

double Simulation::effort() const {
  // The weights are rough microseconds, from profiles of a day's load. Each Job's start and end make the engine go
  // through all Jobs.
  const bool runs_jobs = job_controller_.has_value();
  const double for_read = runs_jobs ? 20 : target_wait_ > 0s ? 18 : 3;
  const auto times = [](int64_t count, double weight) { return static_cast<double>(count) * weight * 1e-6; };
  return times(workers_.arrived(), 0.5) + times(source_use_.reads, for_read) + times(jobs_at_starts_, 0.35) +
         times(source_use_.replicas_at_probes, 2);
}

Duration Simulation::settle(Duration load_ends) {
  const Duration longest_tail = 24h + target_wait_;
  run_until(load_ends);
  const auto settled = [&] {
    return workers_.in_flight() == 0 && ((workers_.waiting() == 0 && workers_.replicas() <= idle_count_) ||
                                         loop_.now() - workers_.changed_at() > longest_pause_);
  };
  while (!settled() && loop_.now() < origin_ + load_ends + longest_tail) loop_.advance(10s);
  return loop_.now() - origin_;
}

std::unique_ptr<Target> Simulation::open_target(const ScaledObject& /*object*/, std::function<void()> changed) {
  return std::make_unique<SimulatedDeployment>(workers_, std::move(changed));
}

std::unique_ptr<JobHost> Simulation::open_host(const ScaledJob& object, JobObserver& observer, Duration /*delay*/) {
  return std::make_unique<SimulatedJobs>(loop_, workers_, object, observer, jobs_at_starts_);
}

}  // namespace spate::simulate
