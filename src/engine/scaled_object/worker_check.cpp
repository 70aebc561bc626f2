#include "engine/scaled_object/worker_check.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

// An idle worker can take a job at any moment, so a write follows its answer as closely as it can.
constexpr Duration kAnswerValidFor = 20ms;
constexpr Duration kListTimeout = 10s;
constexpr Duration kTimeToStartWorker = 30s;
constexpr Duration kRetryAfterError = 2s;
constexpr Duration kLongestPause = 1min;

}  // namespace

WorkerCheck::WorkerCheck(ServiceLocator& services, const ObjectKey& target, const std::unique_ptr<TriggerSet>& triggers,
                         std::function<void()> changed)
    : services_(services),
      target_(target),
      triggers_(triggers),
      changed_(std::move(changed)),
      created_at_(services.loop().now()),
      next_question_(services.loop(), [this] { background_ = Running(services_.loop(), refresh()); }) {}

Task<> WorkerCheck::refresh() {
  if (services_.loop().now() > answered_at_ + kAnswerValidFor) co_await asking_.join("", ask());
}

Task<bool> WorkerCheck::ask() {
  const Loop& loop = services_.loop();
  answered_at_ = kLongAgo;
  ask_again_at_ = kNever;
  next_question_.cancel();
  std::vector<Task<Result<WorkerReport>>> questions;
  if (triggers_) questions = triggers_->ask_workers(loop.now() - created_at_);
  std::vector<WorkerReport> reports;
  std::vector<std::string> errors;
  std::vector<std::string> gaps;
  Duration pause = kLongestPause;
  for (auto& report : co_await when_all(std::move(questions))) {
    if (!report) {
      errors.push_back(report.error().message);
      continue;
    }
    if (!report->gap.empty()) gaps.push_back(report->gap);
    pause = std::min(pause, report->ask_again_in);
    reports.push_back(std::move(*report));
  }
  // The first list of the pods takes a while, and the reports age meanwhile.
  const Time reported_at = loop.now();
  auto placed = co_await place(std::move(reports), gaps);
  if (!placed) errors.push_back("cannot list the target's pods: " + placed.error().message);
  answered_at_ = reported_at;
  error_ = join(errors, "; ");
  gap_ = join(gaps, "; ");
  replicas_ = errors.empty() ? std::move(*placed) : BusyReplicas();
  ask_again_at_ = loop.now() + (errors.empty() ? std::max(pause, 2 * kAnswerValidFor) : kRetryAfterError);
  changed_();
  co_return true;
}

Task<Result<BusyReplicas>> WorkerCheck::place(std::vector<WorkerReport> reports, std::vector<std::string>& gaps) {
  const auto needs_pods = [](const WorkerReport& report) {
    return report.shows_work() || !report.gap_if_running.empty();
  };
  if (std::ranges::none_of(reports, needs_pods)) co_return BusyReplicas();
  if (!pods_) pods_ = services_.get<Pods>().of_target(target_);
  auto listed = co_await with_timeout(kListTimeout, pods_->list());
  if (!listed && std::ranges::none_of(reports, &WorkerReport::shows_work)) co_return BusyReplicas();
  CO_TRY(std::vector<Pod> pods, std::move(listed));
  const WallTime now = services_.loop().wall();
  const bool should_have_worker = std::ranges::any_of(pods, [now](const Pod& pod) {
    return !pod.terminating && pod.ready == true && pod.ready_changed_at < now - kTimeToStartWorker;
  });
  for (const WorkerReport& report : reports) {
    if (should_have_worker && report.gap.empty() && !report.gap_if_running.empty())
      gaps.push_back(report.gap_if_running);
  }
  co_return find_busy(reports, std::move(pods), now, pods_->replica_of_process());
}

}  // namespace spate
