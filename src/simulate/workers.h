#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <queue>
#include <span>
#include <tuple>
#include <vector>

#include "base/loop.h"
#include "simulate/load.h"
#include "simulate/timeline.h"

namespace spate::simulate {

// How the simulated pods behave.
struct WorkerModel {
  Duration start_time = 5s;
  int concurrency = 1;
  int prefetch = 0;       // A pod takes up to this many more items than it works on.
  Duration grace{};       // A removed pod finishes its item if that takes no longer than this.
  bool one_shot = false;  // A Job's pod: it takes one round of items and then ends.
};

// The results of one simulation.
struct Figures {
  // The wait to compare with a target. An item that never starts counts as late, even if it is one of the slowest 5%.
  double wait() const { return std::max(p95_wait, open_wait); }

  // A wait is the seconds from an item's arrival to the start of the last attempt at it. An item that still waits
  // counts with its wait so far, so the three figures are lower bounds if `open_wait` is above zero.
  double mean_wait = 0;
  double p95_wait = 0;
  double longest_wait = 0;
  double open_wait = 0;  // The longest wait of an item on which work has not begun.
  double replica_seconds = 0;
  double most_replicas = 0;
  double pods_started = 0;
  double interrupted = 0;
  double unfinished = 0;
};

// A discrete-event simulation of a queue and the pods that consume it. It records the waits and the cost. Its time 0 is
// the loop's time `origin`.
class Workers {
 public:
  using PodId = int64_t;

  // An item that a pod has taken from the queue.
  struct Delivery {
    const Item* item;
    Time at;
  };
  struct PodState {
    PodId id = 0;
    Time ready_at;
    bool ready = false;
    int working = 0;                   // The items that it works on.
    int turns = 0;                     // How often it stands in the line of pods that wait for an item.
    std::vector<Delivery> prefetched;  // The oldest is first.
  };

  // `items` is in order of arrival, and must outlive this object.
  Workers(Loop& loop, Time origin, std::span<const Item> items, WorkerModel model);

  PodId add_pod(bool started_already = false);
  // Removes the newest pod, as a ReplicaSet does, so pods that are still starting go first.
  void remove_pod() { remove_pod(pods_.rbegin()->first); }
  // The pod's prefetched items, and those that it cannot finish within the grace period, go back to the queue.
  void remove_pod(PodId id);

  const WorkerModel& model() const { return model_; }
  const std::map<PodId, PodState>& pods() const { return pods_; }
  int replicas() const { return static_cast<int>(pods_.size()); }
  int ready() const { return replicas() - static_cast<int>(starting_.size()); }
  // The replicas that hold an item, each with the time at which it took its oldest.
  std::map<PodId, Time> busy_since() const;

  int arrived() const { return static_cast<int>(arrived_); }
  // The items in the queue, which no pod has taken.
  int waiting() const { return static_cast<int>(returned_.size() + arrived_ - taken_); }
  // The items that pods have taken and not finished, including prefetched ones.
  int in_flight() const { return static_cast<int>(work_.size()) + prefetched_; }
  int finished() const { return static_cast<int>(waits_.size()); }
  // How long the item at the front of the queue has waited, or zero if the queue is empty.
  Duration front_wait() const { return waiting() > 0 ? loop_.now() - origin_ - front().arrives : 0s; }
  int arrived_within(Duration span) const;
  Time next_arrival() const { return arrived_ < items_.size() ? origin_ + items_[arrived_].arrives : kNever; }
  Time changed_at() const { return changed_at_; }

  // The results up to now.
  Figures figures();
  // The waits of the finished items, in the order in which they finished.
  std::span<const float> waits() const { return waits_; }
  const Timeline& timeline() const { return timeline_; }

  std::function<void()> on_change;
  std::function<void(PodId)> on_started;
  std::function<void(PodId)> on_ended;  // Called when a one-shot pod ends.

 private:
  struct Work {
    Time done_at;
    int64_t order;  // Of items that end together, the one that began first is handled first.
    Delivery delivery;
    PodState* pod;  // Null if the pod has been removed.

    bool operator>(const Work& other) const { return std::tie(done_at, order) > std::tie(other.done_at, other.order); }
  };

  const Item& front() const { return returned_.empty() ? items_[taken_] : *returned_.front(); }
  void step();
  void finish_work(Time now);
  void start_pods(Time now);
  void hand_out(Time now);
  float wait_before(const Work& work) const;
  void begin_work(PodState& pod, Delivery delivery);
  void join_line(PodState& pod);
  void end_idle_one_shots();
  void end_one_shot(PodId id);
  void stop_work(const PodState& pod);
  std::vector<float> open_waits() const;
  void account();
  void changed();

  Loop& loop_;
  Time origin_;
  std::span<const Item> items_;
  WorkerModel model_;

  size_t arrived_ = 0;
  size_t taken_ = 0;
  int prefetched_ = 0;
  std::deque<const Item*> returned_;  // The items that removed pods gave back, which are handed out first.
  std::map<PodId, PodState> pods_;
  PodId next_pod_ = 0;
  std::deque<PodState*> starting_;
  std::deque<PodState*> line_;  // The pod that has had room the longest gets the next item.
  std::vector<Work> work_;      // A heap, with the earliest end in front. It includes the work of removed pods.
  int64_t next_order_ = 0;
  // When each removed pod that is still at work ends, with the earliest on top.
  std::priority_queue<Time, std::vector<Time>, std::greater<>> stopping_;

  Time changed_at_;
  Timeline::Levels standing_;
  Timeline timeline_;
  Figures figures_;
  std::vector<float> waits_;
  Alarm next_event_{loop_, [this] { step(); }};
};

}  // namespace spate::simulate
