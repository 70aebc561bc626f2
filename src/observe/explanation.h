#pragma once

#include "engine/telemetry/snapshot.h"

// Explains in plain sentences why an object has its present size, for `spate explain` and the dashboard.
namespace spate {

struct Explanation {
  std::string summary;               // The object's size, and the main reason for it.
  std::vector<std::string> workers;  // The latest failures of its workers.
  std::vector<std::string> why;      // The calculation, and the limits and timers that apply.
  std::vector<std::string> wait;     // A wait target's estimates and arithmetic.
  std::vector<std::string> next;     // What happens next, and when.
};

Explanation explain(const Snapshot& snapshot, Time now, WallTime wall);

// Describes a trigger's reading, target, activation threshold and last read, or says why there is no reading.
std::string describe_trigger(const Snapshot& snapshot, size_t index, Time now);

// Formats a metric's value or target for a table: "31", "85%", "250m", "512Mi".
std::string amount_text(const Metric& metric, double amount);

// The parameter that a trigger's value must exceed for it to be active, where the manifest sets one.
struct Activation {
  std::string parameter;
  double threshold = 0;
};
std::optional<Activation> activation_of(const TriggerSpec& trigger);

// A duration in at most two units: "250 ms", "4 s", "4 min 10 s", "3 h 5 min".
std::string duration_text(Duration duration);

}  // namespace spate
