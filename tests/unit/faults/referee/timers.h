#pragma once

#include "faults/referee/write.h"

// Works out how long a cooldown, a window or a trigger's failures had run when a write was sent.
namespace spate::faults {

// Workers that spate has not watched for longer than these limits may be busy.
inline constexpr Duration kLongestUnwatchedStart = 30s + kEdge;
inline constexpr Duration kLongestBlindSpell = 1min + kEdge;

// What one view does to a timer: lets it run, pauses it, or resets it.
enum class Effect { runs, stands_still, breaks };

// Defines a cooldown, a stabilization window or a run of failures by how each view affects it.
struct Timer {
  std::function<Effect(const View&)> effect;
  // If workers are running, the timer restarts after standing still for longer than these limits.
  Duration longest_blind_spell = Duration::max();
  Duration longest_pause = Duration::max();
};

// How long a timer had run at a write, found by going back through the views to whatever started it.
struct Run {
  enum class Start { a_reading, a_gap_in_readings, the_takeover_or_the_object };

  Duration length{};
  Start start = Start::the_takeover_or_the_object;
  Range counts;                    // The target's lowest and highest counts in that time.
  const View* first = nullptr;     // The earliest view in which it ran, within the sender's own term.
  const View* at_start = nullptr;  // The view at the takeover, or the first of the object if that came later.
};

// The result includes time that the sender may have inherited from earlier leaders, if the timer ran without a break
// since an earlier takeover. Time with no leader counts as elapsed.
Run run_of(const Timer& timer, const Write& write, const Views& views);

}  // namespace spate::faults
