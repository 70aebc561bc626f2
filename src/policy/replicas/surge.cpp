#include "policy/replicas/surge.h"

#include "policy/replicas/rate_limit.h"

namespace spate {
namespace {

constexpr Duration kFirstObservation = 1500ms;
constexpr Duration kNextObservation = 1s;
// An observation ends only on a reading from this close to its end.
constexpr Duration kRecentEnough = 100ms;
// The drain rate is measured over at least this long, because a dip just after the peak is noise.
constexpr Duration kShortestTrend = 500ms;
// A backlog that will be gone within this time gets no more replicas.
constexpr Duration kDrainsWithin = 15s;

}  // namespace

Surge::Allowance Surge::allow(int current, int wanted, double backlog, Time now, Time read_at) {
  if (now >= base_until_ || current < base_) {
    base_ = current;
    base_until_ = now + kHpaPeriod;
  }
  const int step = std::max(hpa_step(base_), current);
  if (wanted <= step) {
    reset();
    return {wanted};
  }
  if (!observation_)
    observation_ = std::make_unique<Observation>(Observation{backlog, now, now + kFirstObservation, Why::first_step});
  if (backlog >= observation_->peak) *observation_ = {backlog, now, observation_->ends_at, observation_->why};
  if (now < observation_->ends_at) return {step, observation_->why, observation_->ends_at};
  if (read_at < observation_->ends_at - kRecentEnough)
    return {step, observation_->why, kNever, observation_->ends_at - kRecentEnough};

  const double drained_each_second =
      (observation_->peak - backlog) / to_seconds(std::max(now - observation_->peak_at, kShortestTrend));
  if (backlog > drained_each_second * to_seconds(kDrainsWithin)) return {wanted};
  *observation_ = {backlog, now, now + kNextObservation, Why::draining};
  return {step, observation_->why, observation_->ends_at};
}

void Surge::scaled_to(int replicas) {
  if (replicas <= hpa_step(base_)) return;
  base_ = replicas;
  reset();
}

}  // namespace spate
