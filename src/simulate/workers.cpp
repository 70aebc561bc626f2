// The queue of `spate simulate`, and the simulated pods that work through it.

#include "simulate/workers.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace spate::simulate {

Workers::Workers(Loop& loop, Time origin, std::span<const Item> items, WorkerModel model)
    : loop_(loop), origin_(origin), items_(items), model_(model), changed_at_(origin) {
  waits_.reserve(items.size());
  next_event_.soon();
}

Workers::PodId Workers::add_pod(bool started_already) {
  const PodId id = next_pod_++;
  const Time ready_at = loop_.now() + (started_already ? 0s : model_.start_time);
  starting_.push_back(&pods_.emplace_hint(pods_.end(), id, PodState{.id = id, .ready_at = ready_at})->second);
  if (!started_already) ++figures_.pods_started;
  next_event_.soon();
  return id;
}

void Workers::remove_pod(PodId id) {
  const auto removed = pods_.extract(id);
  const PodState& pod = removed.mapped();
  next_event_.soon();
  if (!pod.ready) starting_.erase(std::ranges::lower_bound(starting_, id, {}, &PodState::id));
  if (pod.turns > 0) std::erase(line_, &pod);
  for (size_t i = pod.prefetched.size(); i > 0; --i) returned_.push_front(pod.prefetched[i - 1].item);
  prefetched_ -= static_cast<int>(pod.prefetched.size());
  if (pod.working > 0) stop_work(pod);
}

// Interrupts what a removed pod cannot finish in time, and pays for the time that the pod lingers.
void Workers::stop_work(const PodState& pod) {
  const Time now = loop_.now();
  Duration lingers{};
  for (Work& work : work_) {
    if (work.pod != &pod) continue;
    lingers = std::max(lingers, work.done_at - now);
    if (work.done_at - now <= model_.grace) work.pod = nullptr;
  }
  account();
  stopping_.push(now + std::min(lingers, model_.grace));
  ++standing_.stopping;
  if (lingers <= model_.grace) return;
  const auto lost = std::ranges::partition(work_, [&](const Work& work) { return work.pod != &pod; });
  std::ranges::sort(lost, {}, &Work::order);
  for (const Work& work : lost) returned_.push_front(work.delivery.item);
  figures_.interrupted += static_cast<double>(lost.size());
  work_.erase(lost.begin(), lost.end());
  std::ranges::make_heap(work_, std::greater());
}

std::map<Workers::PodId, Time> Workers::busy_since() const {
  // A pod's prefetched items were taken after those that it works on.
  std::map<PodId, Time> since;
  for (const Work& work : work_) {
    if (work.pod == nullptr) continue;
    Time& oldest = since.try_emplace(work.pod->id, kNever).first->second;
    oldest = std::min(oldest, work.delivery.at);
  }
  return since;
}

int Workers::arrived_within(Duration span) const {
  const auto past = items_.first(arrived_);
  return static_cast<int>(past.end() -
                          std::ranges::upper_bound(past, loop_.now() - origin_ - span, {}, &Item::arrives));
}

void Workers::step() {
  const Time now = loop_.now();
  account();
  const size_t before = arrived_;
  while (next_arrival() <= now) ++arrived_;
  timeline_.at(now - origin_, standing_).arrived += static_cast<int>(arrived_ - before);
  finish_work(now);
  start_pods(now);
  hand_out(now);
  if (model_.one_shot) end_idle_one_shots();
  changed();
}

void Workers::finish_work(Time now) {
  while (!work_.empty() && work_.front().done_at <= now) {
    std::ranges::pop_heap(work_, std::greater());
    const Work work = work_.back();
    work_.pop_back();
    waits_.push_back(wait_before(work));
    if (work.pod == nullptr) continue;
    PodState& pod = *work.pod;
    --pod.working;
    if (!pod.prefetched.empty()) {
      begin_work(pod, pod.prefetched.front());
      pod.prefetched.erase(pod.prefetched.begin());
      --prefetched_;
    }
    if (!model_.one_shot) {
      join_line(pod);
    } else if (pod.working == 0) {
      end_one_shot(pod.id);
    }
  }
}

void Workers::start_pods(Time now) {
  while (!starting_.empty() && starting_.front()->ready_at <= now) {
    PodState& pod = *starting_.front();
    starting_.pop_front();
    pod.ready = true;
    join_line(pod);
    if (on_started) on_started(pod.id);
  }
}

void Workers::hand_out(Time now) {
  while (!line_.empty() && waiting() > 0) {
    const Delivery delivery{&front(), now};
    if (returned_.empty()) {
      ++taken_;
    } else {
      returned_.pop_front();
    }
    PodState& pod = *line_.front();
    line_.pop_front();
    --pod.turns;
    if (pod.working < model_.concurrency) {
      begin_work(pod, delivery);
    } else {
      pod.prefetched.push_back(delivery);
      ++prefetched_;
    }
    join_line(pod);
  }
}

void Workers::begin_work(PodState& pod, Delivery delivery) {
  const Time now = loop_.now();
  ++pod.working;
  work_.push_back({now + delivery.item->takes, next_order_++, delivery, &pod});
  std::ranges::push_heap(work_, std::greater());
  Duration& longest = timeline_.at(now - origin_, standing_).wait;
  longest = std::max(longest, now - origin_ - delivery.item->arrives);
}

// A pod that prefetches goes to the back of the line after each item. So items are dealt in turn to all pods that have
// room, as a broker deals them, and one may wait in a busy pod while another pod is idle.
void Workers::join_line(PodState& pod) {
  const int room = model_.concurrency + model_.prefetch - pod.working - static_cast<int>(pod.prefetched.size());
  for (; pod.turns < std::min(room, model_.concurrency); ++pod.turns) line_.push_back(&pod);
}

void Workers::end_idle_one_shots() {
  for (; !line_.empty(); line_.pop_front()) {
    PodState& pod = *line_.front();
    if (--pod.turns == 0 && pod.working == 0) end_one_shot(pod.id);
  }
}

void Workers::end_one_shot(PodId id) {
  pods_.erase(id);
  on_ended(id);
}

// Brings the timeline, which adds up replica-seconds, to the present. The engine's warm-up, before time 0, is not
// counted.
void Workers::account() {
  const Time now = std::max(loop_.now(), origin_);
  for (; !stopping_.empty() && stopping_.top() <= now; stopping_.pop()) {
    timeline_.at(stopping_.top() - origin_, standing_);
    --standing_.stopping;
  }
  timeline_.at(now - origin_, standing_);
  changed_at_ = now;
}

void Workers::changed() {
  standing_ = {.waiting = waiting(), .replicas = replicas(), .stopping = standing_.stopping};
  if (waiting() > 0) standing_.oldest = front().arrives;
  Timeline::Point& point = timeline_.at(loop_.now() - origin_, standing_);
  point.waiting = std::max(point.waiting, standing_.waiting);
  point.replicas = std::max(point.replicas, standing_.replicas);
  next_event_.at(std::min({next_arrival(), work_.empty() ? kNever : work_.front().done_at,
                           starting_.empty() ? kNever : starting_.front()->ready_at}));
  if (on_change) on_change();
}

float Workers::wait_before(const Work& work) const {
  const Item& item = *work.delivery.item;
  return static_cast<float>(to_seconds(work.done_at - item.takes - origin_ - item.arrives));
}

// How long each item that no pod works on has waited so far.
std::vector<float> Workers::open_waits() const {
  std::vector<float> waits;
  const auto add = [&](const Item& item) {
    waits.push_back(static_cast<float>(to_seconds(loop_.now() - origin_ - item.arrives)));
  };
  for (const Item& item : items_.subspan(taken_, arrived_ - taken_)) add(item);
  for (const Item* item : returned_) add(*item);
  for (const auto& [id, pod] : pods_) {
    for (const Delivery& delivery : pod.prefetched) add(*delivery.item);
  }
  return waits;
}

Figures Workers::figures() {
  account();
  std::vector<float> waits = open_waits();
  figures_.open_wait = waits.empty() ? 0 : std::ranges::max(waits);
  Duration& last_wait = timeline_.at(loop_.now() - origin_, standing_).wait;
  last_wait = std::max(last_wait, from_seconds(figures_.open_wait));
  figures_.replica_seconds = timeline_.replica_seconds();
  figures_.most_replicas = std::ranges::max(timeline_.points(), {}, &Timeline::Point::replicas).replicas;
  figures_.unfinished = waiting() + in_flight();
  for (const Work& work : work_) waits.push_back(wait_before(work));
  waits.insert(waits.end(), waits_.begin(), waits_.end());
  if (waits.empty()) return figures_;
  const auto count = static_cast<double>(waits.size());
  const auto p95 = waits.begin() + static_cast<ptrdiff_t>(0.95 * count);
  std::ranges::nth_element(waits, p95);
  figures_.mean_wait = std::accumulate(waits.begin(), waits.end(), 0.0) / count;
  figures_.p95_wait = *p95;
  figures_.longest_wait = *std::max_element(p95, waits.end());
  return figures_;
}

}  // namespace spate::simulate
