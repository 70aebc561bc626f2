#include "simulate/timeline.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

namespace spate::simulate {
namespace {

// Replaces each two neighbours by one.
template <typename T>
void merge_pairs(std::vector<T>& values, const auto& merge) {
  if (values.size() % 2 == 1) values.emplace_back();
  for (size_t i = 0; i < values.size() / 2; ++i) values[i] = merge(values[2 * i], values[2 * i + 1]);
  values.resize(values.size() / 2);
}

}  // namespace

void Timeline::extend(Duration time, const Levels& standing) {
  constexpr size_t kMostPoints = 800;
  while (points_.empty() || time >= last_ends_) {
    pay_until(last_ends_, standing);
    if (!points_.empty() && standing.waiting > 0)
      points_.back().wait = std::max(points_.back().wait, last_ends_ - standing.oldest);
    if (points_.size() == kMostPoints) double_step();
    points_.push_back({.waiting = standing.waiting, .replicas = standing.replicas});
    costs_.push_back(0);
    last_ends_ += step_;
  }
}

void Timeline::double_step() {
  merge_pairs(points_, [](const Point& a, const Point& b) {
    return Point{a.arrived + b.arrived, std::max(a.waiting, b.waiting), std::max(a.replicas, b.replicas),
                 std::max(a.wait, b.wait)};
  });
  merge_pairs(costs_, [](double a, double b) { return a + b; });
  step_ *= 2;
}

void Timeline::add_run(Timeline run, int runs, bool shown) {
  while (step_ < run.step_) double_step();
  while (run.step_ < step_) run.double_step();
  costs_.resize(std::max(costs_.size(), run.costs_.size()));
  for (size_t i = 0; i < run.costs_.size(); ++i) costs_[i] += run.costs_[i] / runs;
  length_ = std::max(length_, run.length_);
  if (shown) points_ = std::move(run.points_);
}

double Timeline::replica_seconds() const { return std::accumulate(costs_.begin(), costs_.end(), 0.0); }

std::vector<double> Timeline::mean_replicas() const {
  std::vector<double> means;
  for (int i = 0; i < std::ssize(costs_) && step_ * i < length_; ++i)
    means.push_back(costs_[i] / to_seconds(std::min(step_, length_ - step_ * i)));
  return means;
}

}  // namespace spate::simulate
