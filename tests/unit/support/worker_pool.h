#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "policy/readings/queue_state.h"

namespace spate {

// A queue and the pods that work on it, for tests of a wait target. It shares no code with the policy or with
// `simulate`. Unless it is told which pods to remove, it removes those that have the most work to lose.
class WorkerPool {
 public:
  static constexpr Duration kTick = 250ms;

  // What the queue's server can tell.
  enum class Tells : uint8_t {
    counter_and_in_flight,
    counter_and_unfinished,  // The length includes the items that are taken.
    in_flight,
    unfinished,
    waiting,
  };
  // A test may change these at any time.
  struct Settings {
    Tells tells = Tells::counter_and_in_flight;
    double rate = 0;  // Items a second, which arrive at random.
    Duration item_time = 2s;
    Duration start_time = 10s;
    std::optional<Duration> grace = 30s;  // If it is not known, it is zero.
    size_t items_at_once = 1;
    bool acknowledges_early = false;
    // With more items than this in flight they all slow down, as when they share a database.
    double capacity = std::numeric_limits<double>::infinity();
    int never_acknowledged = 0;
    std::optional<int> partitions;
  };
  struct Replica {
    std::string name;
    Time ready_at;
    Time killed_at = kNever;   // Set when it is removed.
    std::vector<double> left;  // The seconds of work that each of its items still needs.

    bool removed() const { return killed_at != kNever; }
  };

  explicit WorkerPool(const Settings& initial, unsigned seed = 1) : settings(initial), random_(seed) {}

  void add(int items, std::optional<Duration> item_time = {}) {
    for (int i = 0; i < items; ++i) {
      const double spread = std::uniform_real_distribution(0.7, 1.3)(random_);
      queue_.push_back({now_, spread * to_seconds(item_time.value_or(settings.item_time))});
    }
    arrivals += items;
  }

  void scale(int count, std::span<const std::string> chosen = {}) {
    while (replicas() < count) pods_.push_back({"w-" + std::to_string(++pods_made_), now_ + settings.start_time});
    const auto goes_first = [&](const Replica& pod) {
      return std::tuple(!pod.removed(), pod.ready_at > now_, std::ranges::count(chosen, pod.name),
                        pod.left.empty() ? 0 : std::ranges::max(pod.left), pod.ready_at);
    };
    while (replicas() > count)
      std::ranges::max_element(pods_, {}, goes_first)->killed_at = now_ + settings.grace.value_or(0s);
  }

  void tick() {
    now_ += kTick;
    const double seconds = to_seconds(kTick);
    if (settings.rate > 0) add(std::poisson_distribution(settings.rate * seconds)(random_));
    const double progress = seconds * std::min(settings.capacity / std::max(in_flight(), 1), 1.0);
    for (Replica& pod : pods_) {
      pod_seconds_ += seconds;
      work_seconds_ += progress * static_cast<double>(pod.left.size()) / static_cast<double>(settings.items_at_once);
      for (double& left : pod.left) left -= progress;
      std::erase_if(pod.left, [&](double left) { return left < progress / 2; });
      if (pod.killed_at <= now_) killed += static_cast<int>(pod.left.size());
      if (!pod.removed() && pod.ready_at <= now_) take_items(pod);
    }
    std::erase_if(pods_,
                  [&](const Replica& pod) { return pod.removed() && (pod.left.empty() || pod.killed_at <= now_); });
  }

  QueueState state() const {
    const Tells tells = settings.tells;
    const double taken = (settings.acknowledges_early ? 0 : in_flight()) + settings.never_acknowledged;
    QueueState state{.length = static_cast<double>(queue_.size()), .most_consumers = settings.partitions};
    state.length_includes_taken = tells == Tells::counter_and_unfinished || tells == Tells::unfinished;
    if (state.length_includes_taken) state.length += taken;
    if (tells == Tells::counter_and_in_flight || tells == Tells::in_flight) state.in_flight = taken;
    if (tells == Tells::counter_and_in_flight || tells == Tells::counter_and_unfinished) state.arrivals = arrivals;
    return state;
  }
  // The trigger's own value.
  double value() const {
    const QueueState queue = state();
    return queue.length + queue.in_flight.value_or(0);
  }

  Time now() const { return now_; }
  std::span<const Replica> pods() const { return pods_; }
  int replicas() const { return static_cast<int>(std::ranges::count(pods_, kNever, &Replica::killed_at)); }
  int ready() const {
    return static_cast<int>(
        std::ranges::count_if(pods_, [&](const Replica& pod) { return !pod.removed() && pod.ready_at <= now_; }));
  }
  int waiting() const { return static_cast<int>(queue_.size()); }
  int in_flight() const {
    size_t items = 0;
    for (const Replica& pod : pods_) items += pod.left.size();
    return static_cast<int>(items);
  }

  // The seconds within which 95% of the items started. An item that still waits counts with its wait so far.
  double usual_wait() const {
    std::vector<double> waits = waits_;
    for (const Item& item : queue_) waits.push_back(to_seconds(now_ - item.came_at));
    std::ranges::sort(waits);
    return waits.at(waits.size() * 95 / 100);
  }
  // The pods' time, from being asked for until they were gone, over the time that the work needed.
  double cost() const { return pod_seconds_ / work_seconds_; }
  void reset_results() {
    waits_.clear();
    pod_seconds_ = work_seconds_ = 0;
  }

  Settings settings;
  double arrivals = 0;  // The server's counter.
  int killed = 0;       // The items that were running when their pod's grace period ended.

 private:
  struct Item {
    Time came_at;
    double seconds = 0;
  };

  void take_items(Replica& pod) {
    for (; pod.left.size() < settings.items_at_once && !queue_.empty(); queue_.pop_front()) {
      waits_.push_back(to_seconds(now_ - queue_.front().came_at));
      pod.left.push_back(queue_.front().seconds);
    }
  }

  std::mt19937 random_;
  Time now_;
  std::deque<Item> queue_;
  std::vector<Replica> pods_;
  int pods_made_ = 0;
  std::vector<double> waits_;
  double pod_seconds_ = 0;
  double work_seconds_ = 0;
};

// The lowest and the highest replica count over some time.
struct CountRange {
  void add(int replicas) { *this = {std::min(low, replicas), std::max(high, replicas)}; }

  int low = std::numeric_limits<int>::max();
  int high = 0;
};

}  // namespace spate
