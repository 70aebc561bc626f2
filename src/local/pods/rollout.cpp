#include "local/pods/rollout.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "local/pods/pod_plan.h"

namespace spate {
namespace {

// With no wait at all, a template that crashes at once would reach every replica before its first crash was seen.
constexpr Duration kShortestMinReady = 1s;

void read_max_unavailable(const Fields& rolling, RolloutStrategy& strategy, Problems& problems) {
  const JsonView written = rolling["maxUnavailable"];
  if (written.is_null()) return;
  const std::string_view text = written.text();
  const bool in_percent = text.ends_with('%');
  const auto number = in_percent ? parse_integer(text.substr(0, text.size() - 1)) : written.integer();
  if (!number || *number < 0) {
    return problems.warning(rolling.path("maxUnavailable"), "is not a count or a percentage, so the default applies",
                            "write it as in maxUnavailable: 2 or maxUnavailable: 25%");
  }
  strategy.max_unavailable = static_cast<int>(std::min<int64_t>(*number, std::numeric_limits<int>::max()));
  strategy.in_percent = in_percent;
}

}  // namespace

int RolloutStrategy::budget(int replicas) const {
  if (type == Type::on_delete) return 0;
  if (type == Type::recreate) return std::numeric_limits<int>::max();
  // On a cluster, maxUnavailable: 0 relies on maxSurge. With no surge a rollout would never begin, so the least is 1.
  return std::max(in_percent ? replicas * std::min(max_unavailable, 100) / 100 : max_unavailable, 1);
}

RolloutStrategy parse_rollout_strategy(std::string_view kind, const Fields& spec, Problems& problems) {
  const bool stateful = kind == "StatefulSet";
  RolloutStrategy strategy = stateful ? RolloutStrategy{.max_unavailable = 1, .in_percent = false} : RolloutStrategy();
  const Fields written = spec.child(stateful ? "updateStrategy" : "strategy");
  written.choice("type", {"RollingUpdate", "Recreate", "OnDelete"});
  if (written["type"].text() == "Recreate") strategy.type = RolloutStrategy::Type::recreate;
  if (written["type"].text() == "OnDelete") strategy.type = RolloutStrategy::Type::on_delete;
  read_max_unavailable(written.child("rollingUpdate"), strategy, problems);
  require_unquoted_integer(spec, "minReadySeconds");
  if (const auto seconds = spec.seconds("minReadySeconds")) strategy.min_ready = std::max(*seconds, kShortestMinReady);
  return strategy;
}

std::vector<size_t> choose_replicas_to_update(std::span<const RolloutReplica> replicas, int budget) {
  std::vector<size_t> chosen;
  std::vector<size_t> candidates;
  for (size_t index = 0; index < replicas.size(); ++index) {
    const RolloutReplica& replica = replicas[index];
    if (replica.outdated) (replica.has_process ? candidates : chosen).push_back(index);
    // An unavailable replica uses up budget, unless it is a candidate: then it sorts first and uses budget when chosen.
    if (!replica.available && !(replica.outdated && replica.has_process)) --budget;
  }
  const auto last = candidates.begin() + std::clamp<int64_t>(budget, 0, std::ssize(candidates));
  std::ranges::partial_sort(candidates, last, {}, [&](size_t index) {
    return std::tuple(replicas[index].busy, replicas[index].available, -replicas[index].number);
  });
  chosen.insert(chosen.end(), candidates.begin(), last);
  return chosen;
}

}  // namespace spate
