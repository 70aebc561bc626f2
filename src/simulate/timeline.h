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
    Duration oldest{};  // When the item at the front arrived.
  };

  // Returns the point that covers `time`. `standing` are the levels that have held since the last call.
  Point& at(Duration time, const Levels& standing) {
    if (points_.empty() || time >= last_ends_) extend(time, standing);
    return points_.back();
  }
  const std::vector<Point>& points() const { return points_; }
  Duration step() const { return step_; }

 private:
  void extend(Duration time, const Levels& standing);

  std::vector<Point> points_;
  Duration step_ = 250ms;
  Duration last_ends_{};
};

}  // namespace spate::simulate
