#include "simulate/timeline.h"

#include <algorithm>

namespace spate::simulate {

void Timeline::extend(Duration time, const Levels& standing) {
  constexpr size_t kMostPoints = 800;
  while (points_.empty() || time >= last_ends_) {
    if (!points_.empty() && standing.waiting > 0)
      points_.back().wait = std::max(points_.back().wait, last_ends_ - standing.oldest);
    if (points_.size() == kMostPoints) {
      for (size_t i = 0; i < kMostPoints / 2; ++i) {
        const Point& a = points_[2 * i];
        const Point& b = points_[2 * i + 1];
        points_[i] = {a.arrived + b.arrived, std::max(a.waiting, b.waiting), std::max(a.replicas, b.replicas),
                      std::max(a.wait, b.wait)};
      }
      points_.resize(kMostPoints / 2);
      step_ *= 2;
    }
    points_.push_back({.waiting = standing.waiting, .replicas = standing.replicas});
    last_ends_ += step_;
  }
}

}  // namespace spate::simulate
