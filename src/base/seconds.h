#pragma once

#include "base/time.h"

namespace spate {

// Converts the result of a calculation back to a Duration. `seconds` must be finite, and under about 290 years.
inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace spate
