#include "engine/scaled_job/health.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "engine/ports/pod_lifecycle.h"
#include "engine/telemetry/health_text.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;

constexpr std::string_view kCreating = "ContainerCreating";

WorkerFailure failure_from(Kind kind, const std::string& job, const Incident& incident, WallTime at) {
  return {.kind = kind,
          .worker = job,
          .container = incident.container,
          .exit_code = incident.exit_code,
          .reason = printable(incident.reason),
          .message = abridge(incident.message),
          .restarts = incident.restarts,
          .at = at};
}

// Why the pod does not start, if it is held up.
std::optional<Incident> obstacle_in(const JobPod& pod) {
  if (pod.deleting) return std::nullopt;
  const auto held = std::ranges::find(pod.incidents, Incident::Kind::cannot_start, &Incident::kind);
  if (held != pod.incidents.end()) return *held;
  if (!pod.creating_since) return std::nullopt;
  return Incident{.kind = Incident::Kind::cannot_start, .reason = std::string(kCreating), .at = *pod.creating_since};
}

// When an obstacle stops being an ordinary wait.
WallTime counts_from(const WorkerFailure& obstacle) {
  if (obstacle.reason == kUnschedulable) return obstacle.at + kLongestWaitForNode;
  return obstacle.reason == kCreating ? obstacle.at + kLongestCreation : WallTime();
}

// Adds a pod's exit to the failure of its Job. A passed deadline stays the reason, because it is what stopped the pod.
void add_exit(WorkerFailure& failure, const WorkerFailure& exit) {
  failure.container = exit.container;
  failure.exit_code = exit.exit_code;
  failure.restarts = exit.restarts;
  if (failure.reason == kDeadlineExceeded) return;
  failure.reason = exit.reason;
  failure.message = exit.message;
}

// Keeps the newest failures. One that is not a kill always stays, because it gives the cause of `failing`.
void keep_newest(std::vector<WorkerFailure>& failures) {
  std::ranges::sort(failures, std::greater(), &WorkerFailure::at);
  if (failures.size() <= WorkerHealth::kMostListed) return;
  const auto last = failures.begin() + (WorkerHealth::kMostListed - 1);
  const auto cause = std::ranges::find_if(failures, [](const auto& each) { return each.kind != Kind::killed; });
  if (cause != failures.end() && cause > last) *last = std::move(*cause);
  failures.resize(WorkerHealth::kMostListed);
}

}  // namespace

void JobHealth::job_seen(const JobView& view) {
  Job& job = jobs_[view.name];
  if (job.uid != view.uid) job = {.uid = view.uid};
  job.present = true;
  job.deleting = view.deleting;
  job.generation = view.owned ? view.generation : std::nullopt;
  if (!job.ended && (view.outcome != JobView::Outcome::none || !view.failure_reason.empty())) end(view, job);
}

void JobHealth::end(const JobView& view, Job& job) {
  job.ended = true;
  const auto exit = std::move(job.exit);
  const auto obstacle = std::move(job.obstacle);
  const WallTime at = past(view.finished);
  if (view.outcome == JobView::Outcome::succeeded) return outcomes_.succeeded(at);
  WorkerFailure failure{.worker = view.name,
                        .reason = printable(view.failure_reason),
                        .message = abridge(view.failure_message),
                        .at = at};
  if (exit) {
    add_exit(failure, *exit);
  } else if (obstacle) {
    failure.message = abridge(describe(*obstacle));
  }
  outcomes_.failed(std::move(failure), lasts(job, at));
}

void JobHealth::job_gone(const std::string& name) {
  const auto found = jobs_.find(name);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  job.present = false;
  // Deleting a Job that is being retried does not undo its failure.
  if (const auto exit = std::move(job.exit); exit && !job.exit_is_disruption)
    outcomes_.failed(*exit, lasts(job, exit->at));
  if (job.draining_pods.empty()) jobs_.erase(found);
}

void JobHealth::pod_seen(const JobPod& pod) {
  Job& job = jobs_[pod.job];
  if (!job.present) job.uid = pod.job_uid;
  if (job.uid != pod.job_uid) return;
  note_obstacle(pod, job);
  for (const Incident& incident : pod.incidents) {
    if (incident.killed && job.draining_pods.contains(pod.name))
      note_kill(failure_from(Kind::killed, pod.job, incident, past(incident.at)), job);
    if (incident.kind == Incident::Kind::failed) note_exit(pod, incident, job);
  }
  if (pod.grace_ends_at) {
    job.draining_pods[pod.name] = {*pod.grace_ends_at, *pod.grace_ends_at <= loop_.wall()};
  } else {
    job.draining_pods.erase(pod.name);
  }
}

void JobHealth::pod_gone(const JobPod& pod) {
  const auto found = jobs_.find(pod.job);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  job.live_pods.erase(pod.name);
  job.blocked_pods.erase(pod.name);
  // A pod that is deleted with no grace period is gone before its exit can be reported.
  if (const auto draining = job.draining_pods.extract(pod.name); draining && draining.mapped().overdue)
    note_kill({.kind = Kind::killed, .worker = pod.job, .at = loop_.wall()}, job);
  if (!job.present && job.draining_pods.empty()) jobs_.erase(found);
}

void JobHealth::pod_refused(const std::string& job, const Incident& incident) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return;
  Job& refused = found->second;
  // The event of a refusal is still there after the Job has got its pod.
  if (refused.ended || !refused.live_pods.empty() || !incident.key.starts_with(refused.uid)) return;
  refused.blocked_pods.insert("");
  refused.obstacle =
      std::make_unique<WorkerFailure>(failure_from(Kind::cannot_start, job, incident, past(incident.at)));
}

void JobHealth::edited() {
  edited_at_ = loop_.wall();
  outcomes_.end_lasting();
}

void JobHealth::note_obstacle(const JobPod& pod, Job& job) {
  if (pod.live) {
    job.live_pods.insert(pod.name);
    job.blocked_pods.erase("");
  } else {
    job.live_pods.erase(pod.name);
  }
  job.blocked_pods.erase(pod.name);
  if (const auto held = obstacle_in(pod); held && !job.ended) {
    job.blocked_pods.insert(pod.name);
    job.obstacle = std::make_unique<WorkerFailure>(failure_from(Kind::cannot_start, pod.job, *held, past(held->at)));
  } else if (pod.started && job.blocked_pods.empty()) {
    job.obstacle.reset();
  }
}

void JobHealth::note_exit(const JobPod& pod, const Incident& incident, Job& job) {
  WorkerFailure exit = failure_from(Kind::exited, pod.job, incident, past(incident.at));
  if (job.ended || !job.present) {
    // Jobs and pods are watched separately, so a Job's failure may be known before its cause.
    WorkerFailure* failure = outcomes_.failure_of(pod.job);
    if (failure != nullptr && (!pod.deleting || !failure->exit_code)) add_exit(*failure, exit);
    if (job.ended) return;
  }
  // The exit of a container that was told to stop must not hide the failure that came before.
  if (job.exit && (pod.deleting || (exit.at < job.exit->at && !job.exit_is_disruption))) return;
  job.exit_is_disruption = pod.deleting || is_node_loss(exit.reason);
  job.exit = std::make_unique<WorkerFailure>(std::move(exit));
}

// A Job that has failed, as by passing its deadline, is counted as that and not also as killed.
void JobHealth::note_kill(WorkerFailure failure, Job& job) {
  if (job.ended || std::exchange(job.killed, true)) return;
  outcomes_.killed(std::move(failure));
}

// Whether a failure is to be shown until a Job succeeds. For a failure from before the Jobs were listed, they must
// prove that there has been no edit and no success since.
bool JobHealth::lasts(const Job& job, WallTime failed_at) const {
  if (failed_at < edited_at_) return false;
  if (failed_at >= listed_at_) return true;
  return job.generation.value_or(object_.generation) >= object_.generation && object_.successes_kept > 0;
}

// A stamp from a clock that is ahead of this one must not make a failure count for longer.
WallTime JobHealth::past(WallTime stamp) const {
  return stamp == WallTime() ? loop_.wall() : std::min(stamp, loop_.wall());
}

// What is wrong with an unfinished Job, if anything. Lowers `changes_at` to when time alone changes that.
const WorkerFailure* JobHealth::trouble_of(const Job& job, WallTime& changes_at) const {
  if (!job.present || job.ended) return nullptr;
  const WallTime now = loop_.wall();
  if (!job.blocked_pods.empty() && job.obstacle && !job.deleting) {
    const WallTime due = counts_from(*job.obstacle);
    if (due <= now) return job.obstacle.get();
    changes_at = std::min(changes_at, due);
  }
  if (!job.exit || job.exit_is_disruption) return nullptr;
  const WallTime at = job.exit->at;
  if (at + WorkerHealth::kRemembered > now) changes_at = std::min(changes_at, at + WorkerHealth::kRemembered);
  return outcomes_.remembers(at, lasts(job, at), now) ? job.exit.get() : nullptr;
}

Time JobHealth::review(bool local) {
  const WallTime now = loop_.wall();
  listed_at_ = std::min(listed_at_, now);
  outcomes_.expire(now);
  WorkerHealth health{.local = local};
  WallTime changes_at = WallTime::max();
  std::vector<const WorkerFailure*> unfinished;
  for (const auto& [name, job] : jobs_) {
    if (const WorkerFailure* failure = trouble_of(job, changes_at)) unfinished.push_back(failure);
    WallTime grace_ends_at;
    for (const auto& [pod, draining] : job.draining_pods)
      grace_ends_at = std::max(grace_ends_at, draining.grace_ends_at);
    // A pod on a node that is gone stays for ever, and nothing is known of its processes.
    if (grace_ends_at + WorkerHealth::kRemembered <= now) continue;
    ++health.draining;
    health.grace_ends_at = std::max(health.grace_ends_at.value_or(WallTime()), grace_ends_at);
    changes_at = std::min(changes_at, grace_ends_at + WorkerHealth::kRemembered);
  }
  if (unfinished.empty() && health.draining == 0 && !outcomes_.has_trouble()) {
    current_.reset();
  } else {
    health.failing = static_cast<int>(unfinished.size());
    std::ranges::sort(unfinished, std::greater(), &WorkerFailure::at);
    unfinished.resize(std::min(unfinished.size(), WorkerHealth::kMostListed));
    for (const WorkerFailure* failure : unfinished) health.failures.push_back(*failure);
    outcomes_.add_to(health);
    keep_newest(health.failures);
    current_ = std::make_unique<WorkerHealth>(std::move(health));
    changes_at = std::min(changes_at, outcomes_.next_expiry());
  }
  return changes_at == WallTime::max() ? kNever : loop_.now() + (changes_at - now);
}

}  // namespace spate
