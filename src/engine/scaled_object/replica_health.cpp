#include "engine/scaled_object/replica_health.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;
using Failures = std::vector<const WorkerFailure*>;

constexpr Duration kRemembered = WorkerHealth::kRemembered;
constexpr Duration kShortestRecovery = 1min;
// Pods change in bursts, and each refresh goes through all of them. A worker that stops at once is never shown.
constexpr Duration kGathering = 200ms;
// A pod shows its kill in several events, and its containers are killed at about the same time.
constexpr Duration kSameKill = 2s;

bool is_failing(const ReplicaStatus& status, WallTime now) {
  return status.failure && status.failing_from <= now && now < status.failing_until;
}

// A pod on a node that is gone stays for ever, and nothing is known of its processes.
bool is_draining(const ReplicaStatus& status, WallTime now) {
  return status.grace_ends_at && now < *status.grace_ends_at + kRemembered;
}

// The newest failures, and among them at least one of each kind.
std::vector<WorkerFailure> choose_listed(Failures all) {
  const auto newest_first = [](const WorkerFailure* a, const WorkerFailure* b) {
    return std::tie(b->at, a->worker, a->container) < std::tie(a->at, b->worker, b->container);
  };
  std::ranges::sort(all, newest_first);
  std::set<Kind> kinds;
  Failures chosen;
  Failures others;
  for (const WorkerFailure* failure : all) (kinds.insert(failure->kind).second ? chosen : others).push_back(failure);
  others.resize(std::min(others.size(), WorkerHealth::kMostListed - chosen.size()));
  chosen.insert(chosen.end(), others.begin(), others.end());
  std::ranges::sort(chosen, newest_first);
  std::vector<WorkerFailure> listed;
  listed.reserve(chosen.size());
  for (const WorkerFailure* failure : chosen) listed.push_back(*failure);
  return listed;
}

}  // namespace

Duration recovery_time(Duration crashed_after) {
  return std::clamp(2 * std::clamp<Duration>(crashed_after, 0s, kRemembered), kShortestRecovery, kRemembered);
}

ReplicaHealth::ReplicaHealth(Loop& loop, bool local, std::function<void()> changed)
    : loop_(loop), local_(local), changed_(std::move(changed)), refresh_(loop, [this] { refresh(); }) {}

void ReplicaHealth::put(const std::string& id, ReplicaStatus status) {
  if (status.failure && status.failure->kind == Kind::killed) note_kill(*std::exchange(status.failure, {}));
  if (!status.failure && !status.grace_ends_at) return remove(id);
  ReplicaStatus& known = statuses_[id];
  if (known == status) return;
  if (!status.failure) retire(known);
  known = std::move(status);
  refresh_soon();
}

void ReplicaHealth::remove(const std::string& id) {
  const auto removed = statuses_.extract(id);
  if (!removed) return;
  retire(removed.mapped());
  refresh_soon();
}

void ReplicaHealth::keep_only(const std::function<bool(const std::string&)>& exists) {
  std::vector<std::string> gone;
  for (const auto& [id, status] : statuses_) {
    if (!exists(id)) gone.push_back(id);
  }
  for (const std::string& id : gone) remove(id);
}

// Workers that crash may empty a queue by losing its items. The workload then goes to zero, and must not look idle.
void ReplicaHealth::retire(const ReplicaStatus& status) {
  if (!status.failure || status.failure->kind != Kind::exited) return;
  past_[status.name] = {.failure = *status.failure, .counts = replicas_ == 0 && is_failing(status, loop_.wall())};
}

void ReplicaHealth::note_kill(const WorkerFailure& kill) {
  const auto next = kills_.lower_bound({kill.worker, kill.at - kSameKill});
  if (next != kills_.end() && next->first <= std::pair(kill.worker, kill.at + kSameKill)) return;
  kills_[{kill.worker, kill.at}] = kill;
  refresh_soon();
}

void ReplicaHealth::set_replicas(int replicas) {
  const bool wakes = std::exchange(replicas_, replicas) == 0 && replicas > 0;
  if (!wakes || past_.empty()) return;
  for (auto& [name, past] : past_) past.counts = false;
  refresh_soon();
}

void ReplicaHealth::set_refusal(const WorkerFailure* refusal, int missing) {
  const auto wanted = refusal != nullptr && missing > 0 ? std::optional(*refusal) : std::nullopt;
  const int refused = wanted ? missing : 0;
  if (wanted == refusal_ && refused == refused_) return;
  refusal_ = wanted;
  refused_ = refused;
  refresh_soon();
}

void ReplicaHealth::set_unseen(std::string why) {
  if (why == unseen_) return;
  unseen_ = std::move(why);
  refresh_soon();
}

void ReplicaHealth::set_rolled_back(bool rolled_back) {
  if (std::exchange(rolled_back_, rolled_back) != rolled_back) refresh_soon();
}

bool ReplicaHealth::has_unsettled() const {
  return std::ranges::any_of(statuses_, [now = loop_.wall()](const auto& entry) {
    return is_failing(entry.second, now) || is_draining(entry.second, now);
  });
}

std::optional<WallTime> ReplicaHealth::next_grace_end() const {
  const WallTime now = loop_.wall();
  std::optional<WallTime> next;
  for (const auto& [id, status] : statuses_) {
    if (status.grace_ends_at > now && (!next || status.grace_ends_at < next)) next = status.grace_ends_at;
  }
  return next;
}

void ReplicaHealth::refresh_soon() { refresh_.no_later_than(loop_.now() + kGathering); }

void ReplicaHealth::refresh() {
  const WallTime now = loop_.wall();
  std::erase_if(past_, [now](const auto& entry) { return entry.second.failure.at + kRemembered <= now; });
  std::erase_if(kills_, [now](const auto& entry) { return entry.second.at + kRemembered <= now; });
  // A node's clock may be far ahead, so the wait is bounded.
  if (const WallTime next = next_change(now); next != ReplicaStatus::kAlways)
    refresh_.after(std::clamp<Duration>(next - now, kGathering, 24h));
  std::optional<WorkerHealth> health = sum_up(now);
  if (*health == WorkerHealth{.local = local_}) health.reset();
  if (health == health_) return;
  health_ = std::move(health);
  changed_();
}

WorkerHealth ReplicaHealth::sum_up(WallTime now) const {
  std::set<std::string_view> failing;
  std::set<std::string_view> draining;
  std::set<std::string_view> with_failure;
  // While some replicas fail, the failures that do not count would only hide the cause.
  Failures counted;
  Failures uncounted;
  std::optional<WallTime> grace_ends_at;
  for (const auto& [id, status] : statuses_) {
    if (is_draining(status, now)) {
      draining.insert(status.name);
      grace_ends_at = std::max(grace_ends_at, status.grace_ends_at);
    }
    if (!status.failure) continue;
    with_failure.insert(status.name);
    if (is_failing(status, now)) {
      failing.insert(status.name);
      counted.push_back(&*status.failure);
    } else if (status.failure->kind == Kind::cannot_start || now < status.failure->at + kRemembered) {
      uncounted.push_back(&*status.failure);
    }
  }
  for (const auto& [name, past] : past_) {
    if (with_failure.contains(name)) continue;
    if (past.counts) failing.insert(name);
    (past.counts ? counted : uncounted).push_back(&past.failure);
  }
  if (refusal_) counted.push_back(&*refusal_);
  Failures shown = std::move(counted.empty() ? uncounted : counted);
  for (const auto& [key, kill] : kills_) shown.push_back(&kill);
  return {.failing = static_cast<int>(std::min<int64_t>(std::ssize(failing) + refused_, INT32_MAX)),
          .draining = static_cast<int>(draining.size()),
          .killed = static_cast<int>(kills_.size()),
          .grace_ends_at = grace_ends_at,
          .failures = choose_listed(std::move(shown)),
          .unseen = unseen_,
          .local = local_,
          .rolled_back = rolled_back_};
}

// The next time at which `sum_up` may give another result by itself.
WallTime ReplicaHealth::next_change(WallTime now) const {
  WallTime next = ReplicaStatus::kAlways;
  const auto consider = [&](WallTime time) {
    if (time > now) next = std::min(next, time);
  };
  for (const auto& [id, status] : statuses_) {
    if (status.grace_ends_at) consider(*status.grace_ends_at + kRemembered);
    if (!status.failure) continue;
    consider(status.failing_from);
    consider(status.failing_until);
    if (status.failure->kind == Kind::exited) consider(status.failure->at + kRemembered);
  }
  for (const auto& [name, past] : past_) consider(past.failure.at + kRemembered);
  for (const auto& [key, kill] : kills_) consider(kill.at + kRemembered);
  return next;
}

}  // namespace spate
