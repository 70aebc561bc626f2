#include "base/stall_tolerant_wait.h"

namespace spate {

// The first half of the limit is a single step, so that an answer which comes in good time costs no extra wake-up. Each
// later step lasts for at least one turn of the loop, and a request needs several turns to resolve, connect and read.
Task<bool> stall_tolerant_wait(Signal& signal, Duration limit) {
  constexpr int kLaterSteps = 10;
  const Loop& loop = co_await ThisLoop();
  const Duration step = limit / 2 / kLaterSteps;
  if (co_await signal.wait(loop.now() + (limit - kLaterSteps * step))) co_return true;
  for (int i = 0; i < kLaterSteps; ++i) {
    if (co_await signal.wait(loop.now() + step)) co_return true;
  }
  co_return false;
}

}  // namespace spate
