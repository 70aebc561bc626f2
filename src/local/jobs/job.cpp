// Runs a Job as local processes, doing the work of Kubernetes' Job controller and the kubelet.

#include "local/jobs/job.h"

#include <algorithm>
#include <utility>

#include "engine/ports/pod_lifecycle.h"

namespace spate {
namespace {

// The kubelet reports this exit code for a container that could not start.
constexpr int kCouldNotStart = 128;

Incident incident_of(const Exit& exit) {
  const bool killed = exit.killed_after_grace;
  if (exit.signal != 0) return {.exit_code = kEndedBySignal + exit.signal, .reason = exit.text(), .killed = killed};
  if (exit.code != 0) return {.exit_code = exit.code, .reason = "Error", .killed = killed};
  return {.kind = Incident::Kind::succeeded, .exit_code = 0, .killed = killed};
}

}  // namespace

std::vector<std::shared_ptr<LocalJob>> JobGroup::unfinished() const {
  std::vector<std::shared_ptr<LocalJob>> all;
  for (const auto& [name, job] : jobs) {
    if (auto held = job.lock()) all.push_back(std::move(held));
  }
  return all;
}

LocalJob::LocalJob(std::shared_ptr<JobGroup> group, JobView view, std::shared_ptr<const LocalJobPlan> plan)
    : group_(std::move(group)), view_(std::move(view)), plan_(std::move(plan)), deadline_(group_->host.loop(), [this] {
        fail_with(std::string(kDeadlineExceeded), "the Job ran for longer than activeDeadlineSeconds");
      }) {
  notify_observer();
}

Task<> LocalJob::run() {
  if (plan_->deadline) deadline_.after(*plan_->deadline);
  std::vector<Task<bool>> workers;
  workers.reserve(plan_->parallelism);
  for (int i = 0; i < plan_->parallelism; ++i) workers.push_back(run_worker());
  co_await when_all(std::move(workers));
  deadline_.cancel();
  ended_ = true;
  if (view_.deleting) co_return remove();
  view_.outcome = view_.failure_reason.empty() ? JobView::Outcome::succeeded : JobView::Outcome::failed;
  view_.finished = group_->host.loop().wall();
  notify_observer();
  if (group_->observer == nullptr) log_orphan_outcome();
}

// The engine logs how a Job ends only while its ScaledJob exists, so an orphaned Job logs its own end.
void LocalJob::log_orphan_outcome() const {
  const bool failed = view_.outcome == JobView::Outcome::failed;
  Json fields = Json::object({{"object", group_->owner.id()}, {"kind", group_->owner.kind}, {"job", view_.name}});
  if (failed) fields.set("reason", view_.failure_reason);
  log::write(failed ? log::Level::warning : log::Level::info, failed ? "Job failed" : "Job succeeded", fields);
}

void LocalJob::introduce(int64_t generation) {
  view_.generation = generation;
  notify_observer();
  for (JobPod& pod : pods_) {
    pod.incidents.clear();  // The new observer would log these old incidents as new.
    notify_observer(pod);
  }
}

void LocalJob::remove() {
  if (ended_) {
    if (group_->observer != nullptr) group_->observer->job_gone(view_.name);
    return;
  }
  view_.deleting = true;
  notify_observer();
  stop();
}

// Runs pods in sequence, as one of the Job's `parallelism` workers. Returns false if the Job failed or was stopped.
Task<bool> LocalJob::run_worker() {
  while (wants_pod()) {
    ++active_;
    if (co_await run_pod()) {
      ++succeeded_;
    } else if (!co_await may_retry()) {
      co_return false;
    }
    --active_;
  }
  co_return true;
}

bool LocalJob::wants_pod() const {
  return !stopping_ && (plan_->completions ? succeeded_ + active_ < *plan_->completions : succeeded_ == 0);
}

Task<bool> LocalJob::run_pod() {
  const auto place = pods_.insert(pods_.end(), {.name = fmt::format("{}-{}", view_.name, pods_made_++),
                                                .job = view_.name,
                                                .job_uid = view_.uid,
                                                .container = plan_->pod.containers.front().name});
  JobPod& pod = *place;
  std::vector<Task<bool>> containers;
  containers.reserve(plan_->pod.containers.size());
  for (const ContainerPlan& container : plan_->pod.containers) containers.push_back(run_container(container, pod));
  const std::vector<bool> outcomes = co_await when_all(std::move(containers));
  // All of its exits have been reported, so the observer must not take its end for a kill.
  if (std::exchange(pod.grace_ends_at, std::nullopt)) notify_observer(pod);
  if (group_->observer != nullptr) group_->observer->pod_gone(pod);
  pods_.erase(place);
  co_return std::ranges::all_of(outcomes, std::identity());
}

Task<bool> LocalJob::run_container(const ContainerPlan& container, JobPod& pod) {
  for (int restarts = 0; auto end = co_await run_process(container, pod); ++restarts) {
    end->restarts = restarts;
    end->key = fmt::format("{} run {}", view_.uid, ++runs_);
    end->container = container.name;
    end->at = group_->host.loop().wall();
    pod.incidents = {*end};
    notify_observer(pod);
    if (end->kind == Incident::Kind::succeeded) co_return true;
    if (!plan_->restarts_in_place || !co_await may_retry()) break;
  }
  co_return false;
}

// Returns how the process ended, or nothing if the Job was stopped before the process could start.
Task<std::optional<Incident>> LocalJob::run_process(const ContainerPlan& container, JobPod& pod) {
  auto permit = co_await group_->starting.acquire();
  co_await group_->host.turn_to_spawn();
  permit.reset();
  if (stopping_) co_return std::nullopt;
  const std::string label = plan_->pod.label_for(container, pod.name);
  const auto current = with_current_values({plan_, &container}, group_->store);
  auto started = Process::start(group_->host, current->launch_for(pod.name), label);
  if (!started) {
    co_return Incident{.exit_code = kCouldNotStart,
                       .reason = "StartError",
                       .message = container.program + ": " + started.error().message};
  }
  const auto process = processes_.insert(processes_.end(), std::move(*started));
  pod.started = true;
  pod.conditions = {"PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"};
  notify_observer(pod);
  const Exit exit = co_await (*process)->wait();
  processes_.erase(process);
  co_return incident_of(exit);
}

// Counts a failure and waits out the backoff delay. Returns false if the Job is stopping or has used up backoffLimit.
Task<bool> LocalJob::may_retry() {
  if (!stopping_ && failures_++ >= plan_->backoff_limit)
    fail_with("BackoffLimitExceeded", "the Job failed more often than backoffLimit allows");
  if (!stopping_) co_await stopped_.wait(group_->host.loop().now() + backoff_.next());
  co_return !stopping_;
}

void LocalJob::fail_with(std::string reason, std::string message) {
  if (stopping_) return;
  view_.failure_reason = std::move(reason);
  view_.failure_message = std::move(message);
  stop();
  notify_observer();
}

void LocalJob::stop() {
  if (std::exchange(stopping_, true)) return;
  stopped_.notify_all();
  if (processes_.empty()) return;
  for (const auto& process : processes_) process->stop(plan_->pod.grace);
  for (JobPod& pod : pods_) {
    pod.grace_ends_at = group_->host.loop().wall() + plan_->pod.grace;
    notify_observer(pod);
  }
}

void LocalJob::notify_observer() const {
  if (group_->observer != nullptr) group_->observer->job_seen(view_);
}

void LocalJob::notify_observer(JobPod& pod) const {
  pod.deleting = stopping_;
  if (group_->observer != nullptr) group_->observer->pod_seen(pod);
}

}  // namespace spate
