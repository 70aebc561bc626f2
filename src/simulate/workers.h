#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "base/loop.h"

namespace spate::simulate {

struct WorkerModel {
  Duration start_time = 5s;
  Duration item_time = 2s;
  int concurrency = 1;
  Duration grace{};       // A pod that is removed finishes an item that needs no longer than this.
  bool one_shot = false;  // As a Job: it takes what it can once, and then ends.
};

// How the queue and the pods stood over time, in a bounded number of equal steps.
class Timeline {
 public:
  struct Point {
    int arrived = 0;
    int waiting = 0;  // The most within the step, as are the others.
    int replicas = 0;
    Duration wait{};  // Of the oldest item in the queue.
  };

  struct Levels {
    int waiting = 0;
    int replicas = 0;
    Duration oldest{};  // When the item at the front arrived.
  };

  // The point that holds `time`. `standing` has held since the last call.
  Point& at(Duration time, const Levels& standing);
  const std::vector<Point>& points() const { return points_; }
  Duration step() const { return step_; }

 private:
  std::vector<Point> points_;
  Duration step_ = 250ms;
  Duration last_ends_{};
};

struct Figures {
  double mean_wait = 0;  // Seconds from an item's arrival until the pod that finished it took it.
  double p95_wait = 0;
  double longest_wait = 0;
  double replica_seconds = 0;
  double most_replicas = 0;
  double pods_started = 0;
  double interrupted = 0;
  double unfinished = 0;
};

// A queue, and the pods that work it off. It moves from event to event, and its time 0 is at `origin`.
class Workers {
 public:
  using PodId = int64_t;

  // `arrivals` outlives it.
  Workers(Loop& loop, Time origin, std::span<const Duration> arrivals, WorkerModel model);

  PodId add_pod(bool started_already = false);
  // As a ReplicaSet does: the newest, so those that have not started go first.
  void remove_pod();

  int replicas() const { return static_cast<int>(pods_.size()); }
  int ready() const { return replicas() - static_cast<int>(starting_.size()); }
  int waiting() const { return static_cast<int>(returned_.size() + arrived_ - taken_); }
  int in_progress() const { return static_cast<int>(work_.size()); }
  int arrived_within(Duration span) const;
  Time next_arrival() const { return arrived_ < arrivals_.size() ? origin_ + arrivals_[arrived_] : kNever; }
  Time changed_at() const { return changed_at_; }

  // Up to now.
  Figures figures();
  const Timeline& timeline() const { return timeline_; }

  std::function<void()> on_change;
  std::function<void(PodId)> on_started;
  std::function<void(PodId)> on_ended;  // Of a one-shot pod.

 private:
  struct Start {
    Time at;
    PodId pod;
  };
  struct Work {
    Time done_at;
    Duration arrived;
    PodId pod;
    bool leaving = false;
  };

  void step();
  void finish_work(Time now);
  void start_pods(Time now);
  void hand_out(Time now);
  void end_idle_one_shots();
  void account();
  void changed();

  Loop& loop_;
  Time origin_;
  std::span<const Duration> arrivals_;
  WorkerModel model_;

  size_t arrived_ = 0;
  size_t taken_ = 0;
  std::deque<Duration> returned_;  // Interrupted items, which go first.
  std::map<PodId, int> pods_;      // The items that each one-shot pod holds.
  PodId next_pod_ = 0;
  std::deque<Start> starting_;
  std::deque<PodId> free_slots_;  // The one that has waited longest gets the next item.
  std::deque<Work> work_;         // Items take equally long, so this is in order of `done_at`.

  Time changed_at_;
  Timeline::Levels standing_;
  Timeline timeline_;
  Figures figures_;
  std::vector<float> waits_;
  Alarm next_event_{loop_, [this] { step(); }};
};

}  // namespace spate::simulate
