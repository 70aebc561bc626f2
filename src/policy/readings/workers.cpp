#include "policy/readings/workers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "base/text.h"

namespace spate {
namespace {

// Frameworks give up on a job some time after SIGTERM whatever the grace period, Sidekiq after 25 s.
constexpr Duration kLongestBriefJob = 10s;
// Allows for the time that a report took to arrive, when a job's start is compared with a pod's.
constexpr Duration kReportAge = 2s;
// A worker that names its pod is believed unless the clocks are far apart.
constexpr Duration kClockSkew = 1min;
constexpr size_t kMostNamed = 3;

// Whether `word` is in `text` with no letter or digit next to it, so that "worker-1" is not found in "worker-10".
bool contains_word(std::string_view text, std::string_view word) {
  const auto is_boundary = [&](size_t at) {
    return at >= text.size() || std::isalnum(static_cast<unsigned char>(text[at])) == 0;
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || is_boundary(at - 1)) && is_boundary(at + word.size())) return true;
  }
  return false;
}

// A worker of other queues is most likely another workload's, as "gpu-worker-0" is not "worker-0".
bool is_named_after(const Worker& worker, const Pod& pod) {
  if (worker.on_other_queues) return std::string_view(worker.host).substr(0, worker.host.find('.')) == pod.name;
  return contains_word(worker.name, pod.name);
}

// A pod that started after a job did cannot be running that job, even if it has the name of the pod that was.
bool is_older_than_job(const Pod& pod, const Worker& worker, WallTime now) {
  return !worker.busy_for || pod.started_at <= now - *worker.busy_for;
}

// `replica` is the name of the replica that the worker's process belongs to, or is empty.
std::optional<size_t> search_pods(const Worker& worker, const std::vector<Pod>& pods, const std::string& replica) {
  std::optional<size_t> by_name;
  std::vector<size_t> by_ip;
  for (size_t i = 0; i < pods.size(); ++i) {
    if (pods[i].name == replica) return i;
    if (is_named_after(worker, pods[i]) && (!by_name || pods[i].name.size() > pods[*by_name].name.size())) by_name = i;
    if (!worker.ip.empty() && worker.ip == pods[i].ip && !pods[i].on_node_network) by_ip.push_back(i);
  }
  // A pod that has ended may still show the address that a new one has.
  return by_name || by_ip.size() != 1 ? by_name : by_ip.front();
}

// As in "a, b, c and 2 more".
std::string list_names(const std::set<std::string>& all) {
  std::vector<std::string> names(all.begin(), all.end());
  if (names.size() <= kMostNamed) return join(names, ", ");
  names.resize(kMostNamed);
  return fmt::format("{} and {} more", join(names, ", "), all.size() - kMostNamed);
}

// Gathers what the reports say of the pods.
class Findings {
 public:
  Findings(const std::vector<Pod>& pods, WallTime now) : pods_(pods), now_(now), busy_(pods.size()) {
    by_name_.reserve(pods.size());
    for (size_t i = 0; i < pods.size(); ++i) by_name_.emplace(pods[i].name, i);
  }

  void add(const WorkerReport& report, const ReplicaOfProcess& replica_of_process) {
    std::vector<bool> has_worker(pods_.size());
    std::vector<const Worker*> unplaced;
    for (const Worker& worker : report.workers) {
      if (const auto index = find_pod(worker, replica_of_process(worker))) {
        has_worker[*index] = true;
        add_placed(*index, worker);
      } else if (worker.busy && !worker.on_other_queues) {
        unplaced.push_back(&worker);
      }
    }
    for (size_t i = 0; i < pods_.size(); ++i) {
      if (pods_[i].terminating || pods_[i].phase != Pod::Phase::running) continue;
      if (report.jobs_arriving) busy_[i] = jobs_arriving_ = true;
      for (const Worker* worker : unplaced) {
        if (has_worker[i] || !is_older_than_job(pods_[i], *worker, now_ + kReportAge)) continue;
        mark_busy(i, *worker);
        has_unplaced_job_ = true;
      }
    }
  }

  BusyReplicas replicas() const {
    BusyReplicas replicas{.only_brief_jobs = only_brief_jobs_, .oldest_job = oldest_job_, .summary = summary()};
    for (size_t i = 0; i < pods_.size(); ++i) replicas.add(pods_[i], busy_[i]);
    return replicas;
  }

 private:
  // A worker that has exactly a pod's name needs no search of all pods, as no longer name can match.
  std::optional<size_t> find_pod(const Worker& worker, const std::string& replica) const {
    const auto same = replica.empty() && !worker.on_other_queues ? by_name_.find(worker.name) : by_name_.end();
    return same != by_name_.end() ? same->second : search_pods(worker, pods_, replica);
  }

  void add_placed(size_t index, const Worker& worker) {
    const Pod& pod = pods_[index];
    if (!worker.busy || pod.terminating || !is_older_than_job(pod, worker, now_ + kClockSkew)) return;
    mark_busy(index, worker);
    (worker.busy_for == 0s ? maybe_at_work_ : at_work_).insert(pod.name);
  }

  void mark_busy(size_t index, const Worker& worker) {
    busy_[index] = true;
    if (!worker.busy_for || *worker.busy_for > std::min(pods_[index].grace / 2, kLongestBriefJob))
      only_brief_jobs_ = false;
    oldest_job_ = oldest_job_ && worker.busy_for ? std::max(oldest_job_, worker.busy_for) : std::nullopt;
  }

  std::string summary() const {
    std::vector<std::string> clauses;
    if (!at_work_.empty())
      clauses.push_back(fmt::format("{} {} at work", list_names(at_work_), at_work_.size() == 1 ? "is" : "are"));
    if (!maybe_at_work_.empty()) clauses.push_back(list_names(maybe_at_work_) + " may just have taken a job");
    if (has_unplaced_job_) clauses.emplace_back("a job may be running, and the server does not tell in which replica");
    if (jobs_arriving_) clauses.emplace_back("jobs are waiting or arriving, and any replica may be starting one");
    return join(clauses, "; ");
  }

  const std::vector<Pod>& pods_;
  std::unordered_map<std::string_view, size_t> by_name_;
  WallTime now_;
  std::vector<bool> busy_;
  std::set<std::string> at_work_;
  std::set<std::string> maybe_at_work_;
  bool has_unplaced_job_ = false;
  bool jobs_arriving_ = false;
  bool only_brief_jobs_ = true;
  std::optional<Duration> oldest_job_ = 0s;
};

}  // namespace

bool WorkerReport::shows_work() const { return jobs_arriving || std::ranges::any_of(workers, &Worker::busy); }

std::optional<size_t> locate(const Worker& worker, const std::vector<Pod>& pods,
                             const ReplicaOfProcess& replica_of_process) {
  return search_pods(worker, pods, replica_of_process(worker));
}

BusyReplicas find_busy(std::span<const WorkerReport> reports, std::vector<Pod> pods, WallTime now,
                       const ReplicaOfProcess& replica_of_process) {
  sort_for_removal(pods);
  Findings findings(pods, now);
  for (const WorkerReport& report : reports) findings.add(report, replica_of_process);
  return findings.replicas();
}

}  // namespace spate
