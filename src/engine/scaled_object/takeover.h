#pragma once

#include "engine/leadership/checkpoints.h"
#include "policy/recommender/recommender.h"

namespace spate {

// Takes over one ScaledObject from the previous leader. It starts the object's Recommender from that leader's
// checkpoint, and keeps the timers that the next leader may need. The reconciler drops it once those timers have all
// ended.
class Takeover {
 public:
  explicit Takeover(const Checkpoints& checkpoints) : checkpoints_(checkpoints) {}

  // `expected` is the count that this process last saw or wrote, and `replicas` is the count now.
  void before_decision(Recommender& recommender, const ScaledObject& object, int expected, int replicas, Time now) {
    if (began_ == kNever) {
      began_ = now;
      const auto checkpoint = checkpoints_.find(object);
      recommender.take_over(checkpoint ? &*checkpoint : nullptr, now);
      expected = checkpoint ? checkpoint->replicas : replicas;
      tracker_.emplace(checkpoint && replicas <= expected ? checkpoint->timers : Timers());
    }
    if (replicas != expected && now < began_ + kLongestLateWrite)
      recommender.presume_scaled(object, expected, replicas, now);
  }

  void after_decision(const ScaledObject& object, const Situation& situation, const Decision& decision) {
    if (object.annotations.paused) tracker_.reset();
    if (tracker_) tracker_->observe(object, situation, decision);
  }

  // Drops the timers. Call when nothing can be decided or the object was edited, because their conditions may not hold
  // then.
  void break_timers() { tracker_.reset(); }

  Timers timers() const { return tracker_ ? tracker_->timers() : Timers(); }
  bool finished(Time now) const {
    return began_ != kNever && now >= began_ + kLongestLateWrite && (!tracker_ || tracker_->finished());
  }

 private:
  // For this long after a takeover, a change of count by another writer may be the previous leader's last write, which
  // was still on its way or had not yet shown in the watch. This is the API server's own time limit for a request.
  static constexpr Duration kLongestLateWrite = 1min;

  const Checkpoints& checkpoints_;
  Time began_ = kNever;
  std::optional<TimerTracker> tracker_;
};

}  // namespace spate
