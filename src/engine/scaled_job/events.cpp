// Turns the failures of a ScaledJob's Jobs and pods into log lines and Kubernetes events, each exactly once.
#include "engine/scaled_job/events.h"

#include "base/encoding.h"
#include "base/text.h"

namespace spate {
namespace {

using Kind = Incident::Kind;

// A Job's failure is not reported for this long, because its pod's failure may follow and says more.
constexpr Duration kWaitForPodFailure = 2s;
// The API server keeps events for an hour, so it cannot show whether an older incident was reported.
constexpr Duration kEventsKept = 55min;
constexpr int kRecallAttempts = 5;
constexpr size_t kLongestMessage = 600;
constexpr size_t kKeyLength = 20;
// The key of an event that counts omitted events is this prefix and the time up to which it covers all incidents.
constexpr std::string_view kCountKey = "more-";

std::string event_key(const Incident& incident) { return to_hex(sha256(incident.key)).substr(0, kKeyLength); }

WallTime counted_until(const std::set<std::string>& keys) {
  WallTime until;
  for (const std::string_view key : keys) {
    if (!key.starts_with(kCountKey)) continue;
    until =
        std::max(until, WallTime(std::chrono::milliseconds(parse_integer(key.substr(kCountKey.size())).value_or(0))));
  }
  return until;
}

}  // namespace

void JobEvents::job_seen(const JobView& view) {
  Job& job = jobs_[view.name];
  if (job.uid != view.uid) job = {.uid = view.uid};
  job.present = true;
  job.deleting = view.deleting;
  if (view.failure_reason.empty() || job.failure) return;
  job.failure = {.key = view.uid + " failed",
                 .reason = view.failure_reason,
                 .message = view.failure_message,
                 .at = std::max(view.finished, view.created)};
  job.failed_before_start = !caught_up_ && job.failure->at <= began_;
  failure_alarm_.no_later_than(failures_due_.emplace(loop_.now() + kWaitForPodFailure, view.name)->first);
}

void JobEvents::job_gone(const std::string& name) {
  if (auto node = jobs_.extract(name)) report_job_failure(name, node.mapped());
}

void JobEvents::pod_seen(const JobPod& pod) {
  // A pod may be seen before its Job, or after its Job has gone.
  Job& job = jobs_[pod.job];
  if (!job.present) job.uid = pod.job_uid;
  job.pod = pod.name;
  job.container = pod.container;
  if (pod.live) {
    job.live_pods.insert(pod.name);
  } else {
    job.live_pods.erase(pod.name);
  }
  for (Incident incident : pod.incidents) {
    if (!reported_by_pod_[pod.name].insert(incident.key).second) continue;
    // A pod that is killed because its Job is deleted has not failed.
    if (pod.deleting && (!job.present || job.deleting) && incident.kind != Kind::succeeded) continue;
    bool has_event = true;
    if (incident.kind == Kind::failed) {
      job.pod_failed = true;
      // A passed deadline gets one event, when the first pod dies. The Job's other pods are only logged.
      if (pod.deleting && job.failure && job.failure->reason == kDeadlineExceeded) {
        has_event = !std::exchange(job.failure_reported, true);
        incident.key = job.failure->key;
        incident.reason = kDeadlineExceeded;
      }
    }
    offer({pod.job, pod.name, std::move(incident), has_event}, !caught_up_);
  }
  report_once_pods_end(pod.job, job);
}

void JobEvents::pod_gone(const JobPod& pod) {
  reported_by_pod_.erase(pod.name);
  const auto job = jobs_.find(pod.job);
  if (job == jobs_.end()) return;
  job->second.live_pods.erase(pod.name);
  report_once_pods_end(job->first, job->second);
  if (!job->second.present) jobs_.erase(job);
}

void JobEvents::pod_refused(const std::string& job, Incident incident) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end() || !incident.key.starts_with(found->second.uid)) return;
  if (!std::exchange(found->second.refusal_reported, true))
    offer({job, {}, std::move(incident)}, /*from_before_start=*/true);
}

void JobEvents::report_due_failures() {
  while (!failures_due_.empty() && failures_due_.begin()->first <= loop_.now()) {
    const auto due = failures_due_.extract(failures_due_.begin());
    const auto job = jobs_.find(due.mapped());
    if (job == jobs_.end() || !job->second.failure) continue;
    job->second.failure_due = true;
    report_once_pods_end(job->first, job->second);
  }
  if (!failures_due_.empty()) failure_alarm_.at(failures_due_.begin()->first);
}

// Waits for the Job's pods, because a pod has an exit code only once dead, which may take its whole grace period.
void JobEvents::report_once_pods_end(const std::string& name, Job& job) {
  if (job.failure_due && job.live_pods.empty()) report_job_failure(name, job);
}

void JobEvents::report_job_failure(const std::string& name, Job& job) {
  if (!job.failure || std::exchange(job.failure_reported, true)) return;
  const bool follows_from_pods = job.failure->reason != kDeadlineExceeded;
  // If the Job failed before this process started, its pods may have been reported and deleted since.
  if (follows_from_pods && (job.pod_failed || job.failed_before_start)) return;
  Report report{name, job.pod, *job.failure};
  report.incident.container = job.container;
  offer(std::move(report), job.failed_before_start);
}

// Reports the incident now, unless an earlier process may have reported it.
void JobEvents::offer(Report report, bool from_before_start) {
  if (!from_before_start || report.incident.at > began_) return publish(report);
  // A success has no event that would show whether it was reported.
  if (report.incident.kind == Kind::succeeded || loop_.wall() - report.incident.at > kEventsKept) return;
  maybe_missed_.push_back(std::move(report));
  if (caught_up_) caught_up();
}

void JobEvents::caught_up() {
  caught_up_ = true;
  if (!maybe_missed_.empty() && !recalling_.busy())
    recalling_ = Running(loop_, report_missed(), [this] { caught_up(); });
}

Task<> JobEvents::report_missed() {
  auto posted = co_await host_.posted();
  Backoff backoff(500ms, 10s);
  for (int attempt = 1; !posted && attempt < kRecallAttempts; ++attempt) {
    co_await sleep_for(backoff.next());
    posted = co_await host_.posted();
  }
  // If the events cannot be listed, repeat a log line rather than lose it. The keys still prevent duplicate events.
  const auto keys = posted.value_or(std::set<std::string>());
  const WallTime until = counted_until(keys);
  for (const Report& report : std::exchange(maybe_missed_, {})) {
    if (report.incident.at > until && !keys.contains(event_key(report.incident))) publish(report);
  }
}

void JobEvents::publish(const Report& report) {
  const Incident& incident = report.incident;
  const std::string message = printable(trim(incident.message), kLongestMessage);
  Json fields = Json::object({{"job", report.job}});
  std::string text = "Job " + report.job;
  for (const auto& [part, name] : {std::pair("pod", report.pod), std::pair("container", incident.container)}) {
    if (name.empty()) continue;
    fields.set(part, name);
    text += fmt::format(", {} {}", part, name);
  }
  if (incident.exit_code) fields.set("exit_code", *incident.exit_code);
  if (incident.kind == Kind::succeeded) return status_.log(log::Level::info, "container succeeded", fields);

  const bool failed = incident.kind == Kind::failed;
  text += failed ? " failed" : " cannot start";
  if (incident.exit_code) text += fmt::format(" with exit code {}", *incident.exit_code);
  for (const auto& [part, words] : {std::pair("reason", incident.reason), std::pair("message", message)}) {
    if (words.empty()) continue;
    fields.set(part, words);
    text += ": " + words;
  }
  status_.log(log::Level::warning, failed ? "pod failed" : "pod cannot start", fields);
  if (!report.has_event) return;
  post({Event::Type::warning, failed ? "JobPodFailed" : "JobPodCannotStart", std::move(text), event_key(incident)});
}

void JobEvents::post(Event event) {
  if (event_budget_.full(loop_.now())) between_counts_.reset();
  if (event_budget_.take(loop_.now())) return status_.event(std::move(event));
  last_left_out_ = std::move(event.message);
  if (left_out_++ == 0) count_alarm_.after(between_counts_.next());
}

void JobEvents::post_count() {
  const auto stamp = std::chrono::floor<std::chrono::milliseconds>(loop_.wall().time_since_epoch());
  status_.event({Event::Type::warning, "JobPodsFailing",
                 fmt::format("{} more pods failed or cannot start, and the log names each. The last: {}",
                             std::exchange(left_out_, 0), std::exchange(last_left_out_, {})),
                 fmt::format("{}{}", kCountKey, stamp.count())});
}

}  // namespace spate
