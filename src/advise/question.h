#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "simulate/comparison.h"

namespace spate::advise {

// Changes to a manifest, by their names in `spate simulate --set`. An empty value removes the field.
using Edits = std::map<std::string, std::string>;

// What `spate advise` is asked: which settings let 95% of a load's items start within `wait`, at the least cost?
struct Question {
  const SourceCatalog& catalog;
  Manifest object;
  std::vector<Manifest> manifests;  // Those beside the object, such as its workload and its Schedules.
  simulate::Experiment experiment;  // It has a duration, and no variants.
  simulate::TriggerOverrides trigger;
  std::optional<Duration> grace;  // Overrides the workload's.
  Pace pace = Pace::fast;         // Of the spate that scales the object.
  Duration wait{};

  // `spate record` notes whatever makes a trace less than exact.
  bool is_estimated() const { return !experiment.load.recorded.notes.empty(); }
  // A trace that is nearly a day long has seen the daily peak.
  bool covers_a_day() const { return experiment.load.length() >= 20h; }
  // Whether the object runs at KEDA's pace only because its spate does. Its own pace or a wait target would override
  // that.
  bool inherits_kedas_pace() const;
  // The object after the edits, ready to simulate. Fails if `spate check` would find a new error or warning in it.
  Result<simulate::Variant> variant(const Edits& edits, std::optional<Pace> forced_pace = {}) const;
};

// Zero if the object has no such annotation.
Duration duration_annotation(const Manifest& object, std::string_view name);
// The value for `--set`.
std::string to_settings(const Edits& edits);
// Writes a duration for an annotation or a flag, to the millisecond: "30s", "2.5s", "412ms".
std::string write_duration(Duration duration);
// How long after the end of a load the simulation goes on, so that the last items finish and the replicas go.
Duration time_to_settle(const simulate::Experiment& experiment, Duration wait);

}  // namespace spate::advise
