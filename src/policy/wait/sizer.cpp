// Sizes an object for its wait target. Start at `propose`.
#include "policy/wait/sizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/quantity.h"
#include "base/seconds.h"
#include "policy/wait/basis.h"

namespace spate {
namespace {

using Obstacle = WaitReport::Obstacle;

// Replicas are added so that items wait for at most this share of the target. The rest is for errors in the estimates.
constexpr double kUsableShare = 0.9;
// Replicas are removed only if the others would need no more than this share of that wait, so the count does not flap.
constexpr double kComfortableShare = 0.6;
// With no counters, a wrong item time makes a backlog look younger than it is. So a new backlog may settle at the first
// of these shares of the wait, and one that has lasted for a whole wait at the second.
constexpr double kNewBacklogShare = 0.7;
constexpr double kOldBacklogShare = 0.3;
// If less than this share of the target is left once a replica has started, replicas have to be ready beforehand.
constexpr double kLeastSlack = 0.1;
constexpr Duration kLongestStartGuess = 15s;
constexpr int kMostReplicas = 1'000'000;
// A proposal depends on the items' ages, so it is made again this many times within the target.
constexpr int kReviewsInTarget = 20;
// At fewer arrivals a second than this, the queue is at rest.
constexpr double kNoArrivals = 1e-3;

}  // namespace

WaitSizer::Proposal WaitSizer::propose(const WaitInput& input) {
  const Situation& situation = input.situation;
  const Duration target = input.object.annotations.target_wait;
  measure(input);
  const Staffing model = staffing(input);
  fill_in_estimates(input, model);

  const int comfortable = queue_.lags_far_behind() ? size_by_length(input, model) : size_by_model(input, model);
  const int useful = useful_replicas(input);
  const int wanted = std::min(std::max(report_.needed, report_.reserve), useful);
  const auto kept = delay_.keep(input, queue_, {std::max(wanted, comfortable), useful}, report_.start_time, poll_gap_);
  report_.replicas = std::max(wanted, kept.replicas);
  report_.release = kept.release;
  report_.keeps_idle_for = kept.idle_for;
  report_.obstacle = find_obstacle(input);

  // A trigger that counts only the waiting items is inactive while replicas work on the last of them.
  const bool has_counted_work =
      report_.in_flight > 0 && queue_.in_flight() > 0 && kept.release != WaitReport::Release::known_idle;
  const bool at_rest = report_.replicas == 0 && report_.arrival_rate == 0;
  return {.replicas = report_.replicas,
          .basis = describe_basis(report_, input.queue.items_per_replica),
          .has_work =
              situation.replicas > 0 && (has_counted_work || (kept.outlasts_cooldown && !input.object.sets_cooldown)),
          .review_at = at_rest ? kNever : situation.now + std::clamp<Duration>(target / kReviewsInTarget, 200ms, 5s)};
}

// Fills in what is needed and the reserve. Returns how many of the present replicas are worth keeping.
int WaitSizer::size_by_model(const WaitInput& input, const Staffing& model) {
  const double wait = usable_wait(input, model);
  report_.needed = needed_replicas(input, model, wait);
  const bool starts_too_slowly =
      starts_.start_time() && wait - model.start_time < kLeastSlack * to_seconds(report_.target);
  report_.reserve = starts_too_slowly ? reserve_.replicas(timing(input), input.situation.now, input.clock) : 0;
  const double short_wait = kComfortableShare * wait;
  Staffing::Goal comfort = goal(model, short_wait, short_wait / 2);
  // A busy replica is worth keeping if there will be another item for it when it has finished.
  comfort.horizon = std::max(comfort.horizon, model.item_time);
  return model.fewest_replicas(comfort, input.situation.replicas);
}

// The same for a queue whose readings lag far behind. The model would add replicas again and again for a backlog that
// is long gone, so the count follows only the length: each replica gets as many items as it can start in time.
int WaitSizer::size_by_length(const WaitInput& input, const Staffing& model) {
  const double target = to_seconds(report_.target);
  const double time = std::max(kUsableShare * target - model.start_time, target / 4);
  const auto item_time = queue_.item_time();
  const double each = item_time ? std::max(time / *item_time, 1.0) : input.queue.items_per_replica;
  report_.needed = to_count(std::ceil(input.queue.state.length / each));
  report_.expected_wait.reset();
  return report_.needed;
}

int WaitSizer::hold(const ScaledObject& object, Duration clock) {
  queues_ = 0;
  return !object.behavior.down && clock - proposed_at_ < object.behavior.down_or_default().window ? report_.replicas
                                                                                                  : 0;
}

void WaitSizer::measure(const WaitInput& input) {
  const Situation& situation = input.situation;
  const Annotations& annotations = input.object.annotations;
  const QueueState& state = input.queue.state;
  proposed_at_ = input.clock;
  // A count that only a manifest gives, and of which no replica has started, is a start from zero.
  const int replicas = !inherited_ && situation.started == 0 ? 0 : situation.replicas;
  starts_.observe(replicas, situation.ready, situation.now);
  queue_.configure(
      {.target = annotations.target_wait,
       .hint = to_seconds(annotations.item_time),
       .rate_memory = to_seconds(std::max<Duration>({annotations.target_wait, start_time(input), 2s})) / 2});
  if (std::exchange(queues_, input.queue.queues) != queues_) queue_.interrupt();
  // A pushed reading stays true until the next, so it also tells of the time since it was taken.
  if (std::exchange(read_at_, input.queue.read_at) == read_at_ && !state.pushed) return;
  const Time at = state.pushed ? situation.now : read_at_;
  const auto interval = queue_.observe(state, replicas, situation.ready, at);
  // A scale-in asks for extra readings, which must not make the polls seem more frequent than they are.
  const Duration gap = state.pushed ? 0s : from_seconds(interval.seconds);
  poll_gap_ = std::max(gap, (poll_gap_ + gap) / 2);
  backlog_since_ = interval.backlogged ? std::optional(backlog_since_.value_or(at)) : std::nullopt;
  reserve_.observe(interval, timing(input), at);
  // Throughput that was worked out from a drain falls whenever more items arrive, so it proves nothing.
  if (queue_.evidence() == WaitReport::Evidence::draining) {
    guard_ = {};
  } else {
    guard_.observe(interval, situation.ready, queue_.in_flight(), at);
  }
  if (!inherited_) inherited_ = {replicas, queue_.waiting().size(), situation.now + annotations.target_wait};
}

Duration WaitSizer::start_time(const WaitInput& input) const {
  const Duration guess = std::min(input.object.annotations.target_wait / 3, kLongestStartGuess);
  return starts_.start_time().value_or(
      std::clamp(starts_.starting().oldest_age(input.situation.now), guess, StartTimer::kLongest));
}

Reserve::Timing WaitSizer::timing(const WaitInput& input) const {
  return {.target = to_seconds(input.object.annotations.target_wait),
          .start_time = to_seconds(start_time(input)),
          .item_time = queue_.item_time().value_or(0),
          .items_at_once = queue_.occupancy().items_at_once()};
}

Staffing WaitSizer::staffing(const WaitInput& input) const {
  constexpr double kShortestItem = 1e-4;
  const auto mean = queue_.item_time();
  const double items_at_once = queue_.occupancy().items_at_once();
  const int ready = std::min(input.situation.ready, input.situation.replicas);
  // Items that have run for long show a slowdown before they finish. One item may be twice the mean by chance.
  const double running = queue_.longest_running() - to_seconds(poll_gap_);
  const double item_time = mean ? std::max(*mean, running / 2) : running;
  return {
      .now = input.situation.now,
      .waiting = queue_.waiting().oldest_first(),
      // A slot that has not taken one of the waiting items is not free, whatever the counts say.
      .in_flight = std::max(queue_.in_flight(), backlog_since_ ? queue_.occupancy().kept_busy() * items_at_once : 0),
      .item_time = std::max(item_time, kShortestItem),
      .items_at_once = items_at_once,
      .ready = ready,
      .starting = starts_.starting().oldest_first(),
      .start_time = to_seconds(start_time(input))};
}

// The part of the target that an item may spend in the queue as spate sees it, in seconds.
double WaitSizer::usable_wait(const WaitInput& input, const Staffing& model) const {
  const double whole = kUsableShare * to_seconds(input.object.annotations.target_wait);
  const double seen = whole - to_seconds(poll_gap_ / 2 + input.queue.state.staleness);
  // A wait inside the replicas that is only possible gets up to half of the slack.
  const auto prefetch = queue_.prefetch();
  const double slack = std::max(seen - model.start_time, 0.0);
  return std::max(seen - std::min(prefetch.wait, prefetch.certain ? slack : slack / 2), whole / 10);
}

int WaitSizer::needed_replicas(const WaitInput& input, const Staffing& model, double wait) const {
  // A backlog that is already late is worked off within a quarter of a start time, not by one replica for each item.
  const double slack = wait - model.start_time;
  const double soonest = model.start_time + std::max(slack / 2, model.start_time / 4);
  Staffing::Goal to_reach = goal(model, wait, soonest);
  // If a new replica can start only one round of items in time, it may as well be added once those items are there.
  if (slack > 0 && model.item_time > slack) to_reach.arrival_rate = 0;
  int needed = model.fewest_replicas(to_reach, kMostReplicas);
  // Items that never finish are long ones only if a reading shows that replicas take them.
  const bool shows_takes = !input.queue.state.length_includes_taken;
  if (!queue_.item_time()) needed = std::max(shows_takes ? needed : 0, by_own_target(input));
  // Items that wait inside the replicas are a backlog that only spare capacity can shrink.
  if (const auto prefetch = queue_.prefetch(); prefetch.certain && prefetch.wait > std::max(slack, wait / 4))
    needed = std::max(needed, to_count(std::ceil(report_.load + std::sqrt(report_.load))));
  // No count makes replicas take these items, so they get what they would without a wait target.
  return std::max(needed, to_count(std::ceil(queue_.occupancy().untaken() / input.queue.items_per_replica)));
}

// What arrives while a replica starts has to be provided for now. What arrives later can be provided for later.
Staffing::Goal WaitSizer::goal(const Staffing& model, double wait, double soonest) const {
  const double lasted = backlog_since_ ? to_seconds(model.now - *backlog_since_) : 0;
  const double share = queue_.evidence() == WaitReport::Evidence::counters
                           ? 1
                           : std::lerp(kNewBacklogShare, kOldBacklogShare, std::min(lasted / wait, 1.0));
  return {.wait = wait,
          .soonest = soonest,
          .arrival_rate = report_.arrival_rate,
          .horizon = model.start_time,
          .horizon_wait = share * wait};
}

// The count by the trigger's own items per replica, for as long as the item time is not known. A backlog that was there
// at a restart already has its replicas, so at first only what it grows by gets more.
int WaitSizer::by_own_target(const WaitInput& input) const {
  const double waiting = queue_.waiting().size();
  const auto replicas_for = [&](double items) {
    return std::ceil(std::max(items, 0.0) / input.queue.items_per_replica);
  };
  double replicas = replicas_for(waiting + (queue_.occupancy().shows_work() ? queue_.in_flight() : 0));
  if (inherited_ && inherited_->replicas > 0 && input.situation.now < inherited_->until) {
    const double allowed = inherited_->replicas + replicas_for(waiting - inherited_->waiting);
    replicas = std::min(replicas, std::max<double>(allowed, input.situation.replicas));
  }
  return to_count(replicas);
}

// The count beyond which replicas would be of no use. The object's maximum is left to the Recommender, which names it
// in the reason.
int WaitSizer::useful_replicas(const WaitInput& input) const {
  return std::min(input.queue.state.most_consumers.value_or(kMostReplicas),
                  guard_.ceiling(input.situation.now).value_or(kMostReplicas));
}

Obstacle WaitSizer::find_obstacle(const WaitInput& input) const {
  const int useful = useful_replicas(input);
  if (std::min(report_.needed, useful) > input.most) return Obstacle::maximum;
  if (queue_.occupancy().untaken() > 0) return Obstacle::throughput;
  if (report_.needed > useful)
    return useful == input.queue.state.most_consumers ? Obstacle::partitions : Obstacle::throughput;
  return report_.start_time_measured && report_.start_time >= report_.target ? Obstacle::slow_start : Obstacle::none;
}

void WaitSizer::fill_in_estimates(const WaitInput& input, const Staffing& model) {
  const auto item_time = queue_.item_time();
  const double rate = queue_.arrival_rate(input.situation.now);
  const bool counts_in_flight = input.queue.state.in_flight && queue_.occupancy().shows_work();
  report_ = {.target = input.object.annotations.target_wait,
             .waiting = queue_.waiting().size() + queue_.occupancy().untaken(),
             .in_flight = counts_in_flight ? input.queue.state.in_flight : std::nullopt,
             .arrival_rate = rate < kNoArrivals ? 0 : rate,
             .item_time = item_time ? std::optional(from_seconds(model.item_time)) : std::nullopt,
             .evidence = queue_.evidence(),
             .items_at_once = model.items_at_once,
             .start_time = start_time(input),
             .start_time_measured = starts_.start_time().has_value()};
  if (!item_time) return;
  report_.load = report_.arrival_rate * model.item_time / model.items_at_once;
  const auto in_queue = model.longest_wait(input.situation.replicas);
  if (!in_queue || queue_.occupancy().untaken() > 0) return;
  const auto prefetch = queue_.prefetch();
  report_.expected_wait = from_seconds(*in_queue + (prefetch.certain && model.in_flight > 0 ? prefetch.wait : 0));
}

}  // namespace spate
