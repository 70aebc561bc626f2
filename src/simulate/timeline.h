#pragma once

#include <vector>

#include "base/time.h"

namespace spate::simulate {

// The history of the queue and the pods for the chart, in equal steps. The step doubles as needed to bound the number
// of points.
class Timeline {
 public:
  struct Point {
    int arrived = 0;
    int waiting = 0;  // This and the two below are the maximum within the step.
    int replicas = 0;
    Duration wait{};  // Of the oldest item in the queue.
  };

  struct Levels {
    int waiting = 0;
    int replicas = 0;
    int stopping = 0;   // Removed pods that are still at work. They are not replicas, but cost as much.
    Duration oldest{};  // When the item at the front arrived.
  };

  // Returns the point that covers `time`. `standing` are the levels that have held since the last call.
  Point& at(Duration time, const Levels& standing) {
    if (points_.empty() || time >= last_ends_) extend(time, standing);
    pay_until(time, standing);
    return points_.back();
  }

  // Builds the timeline of several runs from those of each. Its cost is their mean, and its points are those of the one
  // run that is `shown`.
  void add_run(Timeline run, int runs, bool shown);

  const std::vector<Point>& points() const { return points_; }
  Duration step() const { return step_; }
  // The time at which the last step is cut off.
  Duration length() const { return length_; }
  double replica_seconds() const;
  // The mean number of pods in each step. The area under them, up to length(), is replica_seconds().
  std::vector<double> mean_replicas() const;

 private:
  void extend(Duration time, const Levels& standing);
  void double_step();
  void pay_until(Duration time, const Levels& standing) {
    if (time <= length_) return;
    costs_.back() += (standing.replicas + standing.stopping) * to_seconds(time - length_);
    length_ = time;
  }

  std::vector<Point> points_;
  std::vector<double> costs_;  // The replica-seconds of each step.
  Duration step_ = 250ms;
  Duration last_ends_{};
  Duration length_{};
};

}  // namespace spate::simulate
