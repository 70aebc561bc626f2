#pragma once

#include "policy/replicas/window.h"
#include "policy/wait/early_release.h"

namespace spate {

// Takes the place of the scale-down window for a wait target. It keeps spare replicas briefly where EarlyRelease finds
// that no work can be lost, and otherwise for at least as long as the window would.
class ScaleInDelay {
 public:
  struct Load {
    int wanted = 0;  // The count that the load asks for now.
    int useful = 0;  // Replicas beyond this count would finish no more items.
  };
  struct Kept {
    int replicas = 0;  // At most the present count.
    WaitReport::Release release = WaitReport::Release::after_window;
    Duration idle_for{};             // About how long a replica with no work stays.
    bool outlasts_cooldown = false;  // Long items may be running that no trigger shows.
  };

  // `poll_gap` is the time between readings.
  Kept keep(const WaitInput& input, const QueueEstimator& queue, Load load, Duration start_time, Duration poll_gap);

 private:
  int step_down(const WaitInput& input, int wanted, Duration between_steps) const;

  EarlyRelease release_;
  Window recent_{Window::Keeps::highest};  // Smooths the scale-in.
  Window held_{Window::Keeps::highest};    // Delays it where work could be lost.
  int replicas_ = 0;
  Duration fell_at_{};  // When the count last fell, as a value of `WaitInput::clock`.
};

}  // namespace spate
