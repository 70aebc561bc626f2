#include "engine/telemetry/change_counter.h"

#include <algorithm>
#include <cmath>

namespace spate {
namespace {

constexpr int kSamplesRemembered = 16;
// A shorter time than this is mostly the round trip to the server.
constexpr double kShortestQuiet = 1e-3;
// After a pause this long, the earlier rate says nothing about the traffic that follows.
constexpr double kLongestQuiet = 2;

}  // namespace

void ChangeCounter::learn(double quiet) {
  if (quiet > kLongestQuiet) {
    *this = {};
    return;
  }
  const double sample = std::max(quiet, kShortestQuiet);
  samples_ = std::min(samples_ + 1, kSamplesRemembered);
  mean_quiet_ = std::lerp(mean_quiet_, sample, 1.0 / samples_);
  mean_square_quiet_ = std::lerp(mean_square_quiet_, sample * sample, 1.0 / samples_);
}

double ChangeCounter::count(double quiet, double seconds) const {
  // From any moment, the next change is a whole interval away on average if changes come at random, and half of one if
  // they come evenly. Even changes also leave half an interval unused at the end.
  const double even = evenness();
  return 1 + std::max((seconds - quiet) / (mean_quiet_ * (1 + even)) - even / 2, 0.0);
}

// From 0 for changes that come at random, to 1 for those at even intervals, whose quiet times spread less.
double ChangeCounter::evenness() const {
  const double variance = mean_square_quiet_ - mean_quiet_ * mean_quiet_;
  return variance > 0 ? std::clamp(mean_square_quiet_ / variance / 2 - 1, 0.0, 1.0) : 1;
}

}  // namespace spate
