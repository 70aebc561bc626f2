// Presents the replicas of `spate run` as pods, for triggers that read pods, such as cpu and memory. A pod's usage is
// that of its process groups, read from /proc.

#include <glob.h>
#include <unistd.h>

#include <span>

#include "base/file.h"
#include "base/text.h"
#include "local/platform.h"
#include "local/process/worker_lookup.h"

namespace spate {
namespace {

// The kernel counts cpu time in hundredths of a second, so a shorter window would be too coarse.
constexpr Duration kShortestWindow = 1s;

struct GroupUsage {
  double cpu_seconds = 0;
  double memory = 0;
};

// The cpu time and resident memory of every process group on this machine, by group id.
std::map<int64_t, GroupUsage> read_process_groups() {
  // Positions in /proc/PID/stat, counted from the field after the program's name: see proc(5).
  constexpr size_t kGroup = 2;
  constexpr size_t kFirstTime = 11;
  constexpr size_t kTimes = 4;
  constexpr size_t kResidentPages = 21;
  std::map<int64_t, GroupUsage> groups;
  glob_t found{};
  glob("/proc/[0-9]*/stat", GLOB_NOSORT, nullptr, &found);
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::string line = read_file(path).value_or("");
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    if (fields.size() <= kResidentPages) continue;
    GroupUsage& use = groups[parse_integer(fields[kGroup]).value_or(0)];
    for (const auto& ticks : std::span(fields).subspan(kFirstTime, kTimes)) {
      use.cpu_seconds += parse_number(ticks).value_or(0) / static_cast<double>(sysconf(_SC_CLK_TCK));
    }
    use.memory += parse_number(fields[kResidentPages]).value_or(0) * static_cast<double>(sysconf(_SC_PAGESIZE));
  }
  globfree(&found);
  return groups;
}

// The pods of the workloads that a filter selects.
class SelectedPods final : public WatchedPods {
 public:
  SelectedPods(Loop& loop, LocalPlatform& platform, LocalPlatform::Filter filter, Subscription subscription)
      : loop_(loop), platform_(platform), filter_(std::move(filter)), subscription_(std::move(subscription)) {}

  Task<Result<std::vector<Pod>>> list() override {
    std::vector<Pod> pods;
    for (auto& replica : platform_.replicas(filter_)) pods.push_back(std::move(replica.pod));
    co_return pods;
  }

  Task<Result<UsageSamples>> usage() override {
    const Duration window = loop_.now() - measured_at_;
    if (window < kShortestWindow) co_return samples_;
    auto groups = read_process_groups();
    samples_.clear();
    for (const auto& replica : platform_.replicas(filter_)) {
      for (const auto& [container, group] : replica.groups) {
        UsageSample& sample = samples_.try_emplace(replica.pod.name, UsageSample{loop_.wall(), window}).first->second;
        Resources& use = sample.containers[container];
        use.memory = groups[group].memory;
        const auto before = groups_.find(group);
        if (before != groups_.end())
          use.cpu = std::max(groups[group].cpu_seconds - before->second.cpu_seconds, 0.0) / to_seconds(window);
      }
    }
    groups_ = std::move(groups);
    measured_at_ = loop_.now();
    co_return samples_;
  }

  Duration usage_interval() const override { return 3s; }

  ReplicaOfProcess replica_of_process() const override {
    std::map<pid_t, std::string> by_session;
    for (const auto& replica : platform_.replicas(filter_)) {
      for (const auto& [container, leader] : replica.groups) by_session[leader] = replica.pod.name;
    }
    return WorkerLookup(std::move(by_session));
  }

 private:
  Loop& loop_;
  LocalPlatform& platform_;
  LocalPlatform::Filter filter_;
  Subscription subscription_;
  Time measured_at_ = kLongAgo;
  std::map<int64_t, GroupUsage> groups_;
  UsageSamples samples_;
};

}  // namespace

std::unique_ptr<WatchedPods> LocalPlatform::of_target(const ObjectKey& target) {
  return std::make_unique<SelectedPods>(
      host_.loop(), *this, [target](const ObjectKey& key, const ReplicaPool&) { return key == target; }, nullptr);
}

std::unique_ptr<WatchedPods> LocalPlatform::selected(const std::string& ns, const LabelSelector& selector,
                                                     std::function<void()> changed) {
  const auto filter = [ns, selector](const ObjectKey& key, const ReplicaPool& pool) {
    return key.ns == ns && selector.matches(to_text_map(pool.plan().written["metadata"]["labels"]));
  };
  return std::make_unique<SelectedPods>(host_.loop(), *this, filter, pool_followers_.add(true, std::move(changed)));
}

}  // namespace spate
