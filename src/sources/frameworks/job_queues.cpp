#include "sources/frameworks/job_queues.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

namespace spate::frameworks {

bool QueueSelector::has_patterns() const {
  return std::ranges::any_of(entries, [this](const std::string& entry) { return is_pattern(entry); });
}

bool QueueSelector::matches(const std::string& queue) const {
  return std::ranges::any_of(entries, [&](const std::string& entry) {
    return is_pattern(entry) ? fnmatch(entry.c_str(), queue.c_str(), FNM_NOESCAPE) == 0 : entry == queue;
  });
}

Result<std::vector<std::string>> QueueSelector::select(const std::vector<std::string>& existing) const {
  std::set<std::string> selected;
  for (const std::string& entry : entries) {
    if (!is_pattern(entry)) selected.insert(entry);
  }
  for (const std::string& queue : existing) {
    if (matches(queue)) selected.insert(queue);
  }
  if (selected.size() > kMostQueues)
    return fail(ErrorKind::too_large, "more than {} queues match; narrow `queues`", kMostQueues);
  return std::vector(selected.begin(), selected.end());
}

}  // namespace spate::frameworks
