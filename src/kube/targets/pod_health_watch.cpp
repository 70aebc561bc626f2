#include "kube/targets/pod_health_watch.h"

#include <algorithm>

#include "engine/ports/pod_lifecycle.h"
#include "kube/targets/replica_status.h"

namespace spate {
namespace {

// Pods that become ready, or stop, within these times cost no request.
constexpr Duration kUnreadyFor = 5s;
constexpr Duration kAfterFall = 500ms;
// How long the workload's controller may take to begin removing pods.
constexpr Duration kLongestRemovalDelay = 30s;
// How long a watch may stay while others wait. With the budget, this bounds the lists in a second.
constexpr Duration kTurn = 1s;
constexpr Duration kShortestRest = 10s;
constexpr Duration kLongestRest = 10min;
// Pods are listed from the API server's cache only if they are this few, because that list has no pages.
constexpr int kMostInOnePage = 200;

std::string crowded_text() {
  return fmt::format(
      "more than {} objects need their pods watched and take turns, so a change may show late or not at all",
      WatchBudget::kMostWatches);
}

}  // namespace

PodCounts PodCounts::of(const Workload* workload) {
  if (workload == nullptr) return {};
  return {workload->replicas, workload->pods, workload->ready, workload->terminating};
}

bool PodCounts::fell_since(const PodCounts& before) const {
  return replicas < before.replicas || pods < before.pods || ready < before.ready || terminating > before.terminating;
}

PodHealthWatch::PodHealthWatch(ServiceLocator& services, Api& api, WorkloadKind& kind, ObjectKey target,
                               std::function<void()> changed)
    : api_(api),
      budget_(services.get<WatchBudget>()),
      kind_(kind),
      target_(std::move(target)),
      changed_(std::move(changed)),
      health_(api.loop(), /*local=*/false,
              [this] {
                woken_.notify_all();
                changed_();
              }),
      rests_(kShortestRest, kLongestRest),
      running_(api.loop(), run()) {}

void PodHealthWatch::update(const PodCounts& before) {
  const Time now = api_.loop().now();
  const Workload* workload = kind_.find(name());
  const PodCounts counts = PodCounts::of(workload);
  most_pods_ = std::max({most_pods_, before.pods, counts.replicas, counts.pods, counts.terminating});
  health_.set_replicas(counts.replicas);
  // During a rollout, the pod that is refused may be one more than the count.
  health_.set_refusal(workload != nullptr ? workload->refusal.get() : nullptr,
                      counts.replicas > 0 ? std::max(counts.replicas - counts.pods, 1) : 0);
  unready_since_ = counts.lacks_ready_pods() ? std::min(unready_since_, now) : kNever;
  if (counts.fell_since(before)) {
    fell_at_ = std::min(fell_at_, now);
    last_fell_at_ = now;
  }
  if (counts != before && !refused_) {
    rests_.reset();
    rests_until_ = std::min(rests_until_, looked_at_ + kShortestRest);
  }
  woken_.notify_all();
}

Time PodHealthWatch::look_wanted_at() const {
  Time due = health_.has_unsettled() ? kLongAgo : kNever;
  if (unready_since_ != kNever) due = std::min(due, unready_since_ + kUnreadyFor);
  if (fell_at_ != kNever) due = std::min(due, fell_at_ + kAfterFall);
  return due;
}

Task<> PodHealthWatch::run() {
  const Loop& loop = api_.loop();
  for (;;) {
    if (room_ && budget_.has_room()) rests_until_ = kLongAgo;
    const Time due = next_look();
    if (due <= loop.now()) {
      looking_ = true;
      room_.reset();
      rest(co_await look());
      looking_ = false;
    } else if (look_wanted_at() != kNever) {
      co_await woken_.wait(due);
    } else if (refused_ && loop.now() < rests_until_) {
      co_await woken_.wait(rests_until_);
    } else {
      room_.reset();
      // What was seen of the pods goes stale from here on, so only their crashes and kills are kept.
      health_.keep_only([](const std::string&) { return false; });
      health_.set_unseen({});
      // The owner then finds this object finished. That takes a moment longer if `health_` has yet to catch up.
      changed_();
      co_await woken_.wait(health() == nullptr && !health_.empty() ? loop.now() + 1s : kNever);
    }
  }
}

Task<PodHealthWatch::Outcome> PodHealthWatch::look() {
  WatchBudget::Claim claim(budget_, target_.ns);
  if (budget_.is_crowded() && !refused_) health_.set_unseen(crowded_text());
  co_await claim.wait_for_turn();
  if (next_look() > api_.loop().now()) co_return Outcome::settled;
  co_await kind_.refresh_selector(name());
  const Workload* workload = kind_.find(name());
  if (workload != nullptr && !workload->selector.empty()) co_return co_await watch(claim, workload->selector);
  // An empty selector would pick every pod in the namespace.
  health_.set_unseen(workload != nullptr ? "the target's /scale gives no selector for its pods" : "");
  co_return Outcome::refused;
}

Task<PodHealthWatch::Outcome> PodHealthWatch::watch(WatchBudget::Claim& claim, std::string selector) {
  const Loop& loop = api_.loop();
  const Subscription crowding = budget_.follow_crowding([this] { woken_.notify_all(); });
  const Informer informer(api_,
                          {.resource = {"v1", "pods"},
                           .namespaces = {target_.ns},
                           .label_selector = selector,
                           .optional = true,
                           .from_cache = most_pods_ <= kMostInOnePage,
                           .lane = Lane::background},
                          {.put = [this](JsonView pod) { put(pod); },
                           .gone =
                               [this](const ObjectName& pod, JsonView) {
                                 pods_.erase(pod.second);
                                 health_.remove(pod.second);
                                 woken_.notify_all();
                               },
                           .listed = [this] { woken_.notify_all(); }});
  while (!informer.synced() && !informer.error()) co_await woken_.wait();
  health_.keep_only([this](const std::string& pod) { return pods_.contains(pod); });
  const Time turn_ends_at = loop.now() + kTurn;
  while (!informer.error()) {
    health_.set_unseen({});
    fell_at_ = kNever;
    // Pods are then watched under the new selector if there is still a reason to.
    const Workload* workload = kind_.find(name());
    if (workload == nullptr || workload->selector != selector) co_return Outcome::settled;
    if (unready_since_ == kNever && !awaits_removals() && !health_.has_unsettled()) co_return Outcome::settled;
    if (loop.now() >= turn_ends_at && claim.should_give_way()) co_return Outcome::gave_way;
    const Time removals_end_at = last_fell_at_ + kLongestRemovalDelay;
    co_await woken_.wait(std::min(loop.now() < turn_ends_at ? turn_ends_at : kNever,
                                  loop.now() < removals_end_at ? removals_end_at : kNever));
  }
  health_.set_unseen(informer.error()->message);
  co_return Outcome::refused;
}

void PodHealthWatch::put(JsonView pod) {
  if (!is_replica_of(pod, target_)) return;
  const std::string name = name_of(pod).second;
  const auto phase = pod["status"]["phase"].text();
  pods_[name] = pod["metadata"]["deletionTimestamp"].is_null() && phase != "Failed" && phase != "Succeeded";
  health_.put(name, read_replica_status(pod));
  woken_.notify_all();
}

bool PodHealthWatch::awaits_removals() const {
  const auto stays = [](const auto& entry) { return entry.second; };
  return api_.loop().now() < last_fell_at_ + kLongestRemovalDelay &&
         std::ranges::count_if(pods_, stays) > PodCounts::of(kind_.find(name())).replicas;
}

// When to take another's turn, unless the workload's counts change or the budget has room before that. Pods that only
// wait to start are looked at when their waits become too long, and then cost no more requests.
Time PodHealthWatch::end_of_rest() {
  const Time now = api_.loop().now();
  const WorkerHealth* health = health_.health();
  const auto has_run = [](const WorkerFailure& failure) { return failure.kind != WorkerFailure::Kind::cannot_start; };
  const bool may_change = health != nullptr && (health->draining > 0 || std::ranges::any_of(health->failures, has_run));
  if (may_change || unready_since_ == kNever) return now + rests_.next();
  for (const Duration limit : {kLongestWaitForNode, kLongestCreation}) {
    if (now < unready_since_ + limit) return unready_since_ + limit;
  }
  return kNever;
}

// Sets when the pods may be looked at again.
void PodHealthWatch::rest(Outcome outcome) {
  const Loop& loop = api_.loop();
  pods_.clear();
  looked_at_ = loop.now();
  refused_ = outcome == Outcome::refused;
  if (outcome == Outcome::settled) return rests_.reset();
  if (refused_) {
    rests_until_ = loop.now() + rests_.next();
    fell_at_ = kNever;
    return health_.keep_only([](const std::string&) { return false; });
  }
  health_.set_unseen(crowded_text());
  room_ = budget_.follow_room([this] { woken_.notify_all(); });
  rests_until_ = end_of_rest();
  // A kill shows only for a moment, at the end of the grace period.
  if (const auto end = health_.next_grace_end())
    rests_until_ = std::min(rests_until_, loop.now() + std::min<Duration>(*end - loop.wall(), kLongestRest) - 1s);
}

}  // namespace spate
