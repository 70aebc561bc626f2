#pragma once

#include <utility>

#include "policy/replicas/reading_clocks.h"
#include "policy/replicas/timers.h"
#include "policy/replicas/window.h"

namespace spate {

// Keeps an HPA's two stabilization windows for one ScaledObject. The count may rise only to the lowest recommendation
// in the scale-up window, and may fall only to the highest recommendation in the scale-down window.
class Stabilizer {
 public:
  struct Lengths {
    Duration up{};
    Duration down{};
  };

  // Does nothing if the windows are running. Otherwise starts them as if `replicas` had been recommended until now, and
  // returns true.
  bool start(int replicas, const ReadingClocks& clocks) {
    if (std::exchange(started_, true)) return false;
    lowest_.clear();
    highest_.clear();
    record(replicas, clocks);
    return true;
  }

  // Starts the windows where the previous leader left them.
  void take_over(const Checkpoint& checkpoint, Time now, const ReadingClocks& clocks) {
    started_ = true;
    // Assumes that the checkpoint's count was recommended until the timer began, and the timer's bound from then on.
    const auto resume = [&](Window& window, Duration clock, const std::optional<Timers::Bound>& bound) {
      window.record(checkpoint.replicas, bound ? clock - (now - bound->since) : clock);
      if (bound) window.record(bound->replicas, clock);
    };
    resume(highest_, clocks.scale_in(), checkpoint.timers.at_most);
    resume(lowest_, clocks.scale_out(), checkpoint.timers.at_least);
  }

  // Makes the next `start` discard what has been recorded.
  void stop() { started_ = false; }

  // Notes that `replicas` was recommended until now.
  void record(int replicas, const ReadingClocks& clocks) { record(replicas, replicas, clocks); }
  // The same, if the scale-down window is to hold only `lasting` of those replicas.
  void record(int replicas, int lasting, const ReadingClocks& clocks) {
    lowest_.record(replicas, clocks.scale_out());
    highest_.record(lasting, clocks.scale_in());
  }

  // Prevents a scale-in below `replicas` for a whole scale-down window.
  void delay_scale_in(int replicas, const ReadingClocks& clocks) { highest_.record(replicas, clocks.scale_in()); }
  void clear_scale_down_window() { highest_.clear(); }
  // Drops the recommendations that have left their window. Call it before the two functions below.
  void trim(Lengths lengths, const ReadingClocks& clocks) {
    lowest_.trim(clocks.scale_out(), lengths.up);
    highest_.trim(clocks.scale_in(), lengths.down);
  }

  Window::Bound scale_out_to(int recommended, Lengths lengths, const ReadingClocks& clocks) const {
    return {lowest_.extreme(recommended), lowest_.changes_in(recommended, clocks.scale_out(), lengths.up)};
  }

  Window::Bound scale_in_to(int recommended, Lengths lengths, const ReadingClocks& clocks) const {
    return {highest_.extreme(recommended), highest_.changes_in(recommended, clocks.scale_in(), lengths.down)};
  }

 private:
  Window lowest_{Window::Keeps::lowest};    // Runs on the scale-out clock.
  Window highest_{Window::Keeps::highest};  // Runs on the scale-in clock.
  bool started_ = false;
};

}  // namespace spate
