#pragma once

#include "engine/telemetry/snapshot.h"
#include "policy/wait/report.h"

// The sentences and names with which `spate explain`, the live API and /metrics show an object's wait target.
namespace spate {

// The estimates, the arithmetic and the expected wait. Empty for an object that has no WaitReport.
std::vector<std::string> explain_wait(const Snapshot& snapshot);

// Why the target cannot be met, as a clause, and what would remove that obstacle, as a sentence.
std::string obstacle_cause(const WaitReport& report);
std::string obstacle_fix(const WaitReport& report);

// The replicas that are not spare. For a while, the target may need fewer than the arrivals keep busy.
int replicas_in_use(const WaitReport& report);
// Whether the wait target has replaced the queue triggers' own targets.
bool sizes_for_wait(const Snapshot& snapshot);
// Whether spare replicas go without waiting for the scale-down window.
bool releases_early(const Snapshot& snapshot);

// As `duration_text`, but with tenths of a second below a minute, so that a reader can follow the arithmetic.
std::string estimate_text(Duration duration);

// The names in the live API and in the labels of metrics.
std::string_view name_of(WaitReport::Evidence evidence);
std::string_view name_of(WaitReport::Release release);
std::string_view name_of(WaitReport::Obstacle obstacle);

}  // namespace spate
