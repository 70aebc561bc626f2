#include "policy/readings/busy.h"

#include <algorithm>
#include <functional>

#include "base/quantity.h"
#include "base/text.h"

namespace spate {

void BusyReplicas::add(const Pod& pod, bool is_busy) {
  if (pod.terminating || pod.phase > Pod::Phase::running) return;
  if (!is_busy) return idle.push_back(pod.name);
  busy.insert(pod.name);
  busy_but_unready = busy_but_unready || !pod.ready.value_or(false);
}

void BusyReplicas::merge(const BusyReplicas& other) {
  if (!other.busy.empty()) {
    only_brief_jobs = busy.empty() && other.only_brief_jobs;
    oldest_job = busy.empty() ? other.oldest_job : std::nullopt;
  }
  if (busy.empty() && idle.empty()) idle = other.idle;
  busy.insert(other.busy.begin(), other.busy.end());
  busy_but_unready = busy_but_unready || other.busy_but_unready;
  std::erase_if(idle, [&](const std::string& name) { return busy.contains(name); });
  if (summary.empty()) summary = other.summary;
}

std::span<const std::string> BusyReplicas::to_remove(int count) const {
  return std::span(idle).first(std::clamp<int64_t>(std::ssize(idle) + std::ssize(busy) - count, 0, std::ssize(idle)));
}

void sort_for_removal(std::vector<Pod>& pods) {
  std::ranges::sort(pods, std::greater(),
                    [](const Pod& pod) { return std::pair(!pod.ready.value_or(false), pod.started_at); });
}

std::optional<BusyReplicas> merge_busy(std::span<const Sample> samples) {
  std::optional<BusyReplicas> merged;
  for (const Sample& sample : samples) {
    if (!sample.reading || !sample.reading->busy) continue;
    if (!merged) merged.emplace();
    merged->merge(*sample.reading->busy);
  }
  return merged;
}

int fewest_by_ordinal(const BusyReplicas& replicas, int first_ordinal) {
  int fewest = 0;
  for (const std::string& name : replicas.busy) {
    const auto ordinal = static_cast<double>(parse_integer(name.substr(name.rfind('-') + 1)).value_or(0));
    fewest = std::max(fewest, to_count(ordinal - first_ordinal + 1));
  }
  return fewest;
}

}  // namespace spate
