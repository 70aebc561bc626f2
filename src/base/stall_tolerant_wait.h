#pragma once

#include "base/task.h"

namespace spate {

// Waits until `signal` is notified, and returns false if `limit` passes first. Use it for a short timeout on a server.
//
// The process may stall for longer than such a timeout, as under a CPU limit, and the server must not be blamed for
// that. So the wait is made in steps, and a stall of any length uses up only one of them.
Task<bool> stall_tolerant_wait(Signal& signal, Duration limit);

}  // namespace spate
