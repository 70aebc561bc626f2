#pragma once

#include <iterator>
#include <map>
#include <tuple>

#include "base/histogram.h"
#include "base/service_locator.h"
#include "engine/telemetry/history.h"
#include "engine/telemetry/state.h"
#include "spec/objects/object_meta.h"

namespace spate {

// The ObjectRegistry, in which the live API and /metrics find each ScaledObject and ScaledJob, and its history.

class DecisionRecorder;
struct RunFiles;

// An entry in an object's history: a change of the replica count, or the start of a state that stops the count
// changing.
struct PastDecision {
  Time at;
  int from = 0;
  int to = 0;
  State state = State::scaling;
  std::string reason;
};

// A point on an object's chart in the dashboard. Its values apply until the next point.
struct ChartPoint {
  static constexpr Duration kTick = 100ms;
  static constexpr float kUnknownLoad = -1;
  static constexpr int kUnknownCount = -1;

  uint32_t tick = 0;  // The time since the ObjectRegistry was created, in units of kTick.
  float load = kUnknownLoad;
  int wanted = kUnknownCount;
  int replicas = kUnknownCount;
  int ready = 0;

  bool operator==(const ChartPoint&) const = default;
};

// The sizes of all objects' UsageLogs together.
struct UsageTotals {
  size_t logs = 0;
  size_t periods = 0;
};

// Lists every ScaledObject and ScaledJob of this process for the live API and /metrics, and owns the memory that their
// histories share. Get it with `services.get<ObjectRegistry>()`.
class ObjectRegistry {
 public:
  // These limits keep all histories together under 4 MiB.
  static constexpr uint32_t kMaxDecisions = 6'144;
  static constexpr uint32_t kMaxDecisionsPerObject = 1'000;
  static constexpr size_t kMaxReasonLength = 240;
  static constexpr uint32_t kMaxPoints = 49'152;
  static constexpr uint32_t kMaxPointsPerObject = 1'800;

  explicit ObjectRegistry(ServiceLocator& services) : loop_(services.loop()), began_(loop_.now()) {}

  const Loop& loop() const { return loop_; }
  size_t size() const { return recorders_.size(); }
  // Returns up to `limit` objects that come after `cursor`, ordered by namespace, name and kind, and moves `cursor`
  // past them. Objects may be added and removed between calls.
  std::vector<const DecisionRecorder*> next(ObjectMeta& cursor, size_t limit) const {
    std::vector<const DecisionRecorder*> found;
    auto entry = recorders_.upper_bound(&cursor);
    while (entry != recorders_.end() && found.size() < limit) found.push_back((entry++)->second);
    if (!found.empty()) cursor = *std::prev(entry)->first;
    return found;
  }

  const DecisionRecorder* find(const ObjectMeta& object) const {
    const auto found = recorders_.find(&object);
    return found == recorders_.end() ? nullptr : found->second;
  }

  // Chart points are recorded only after this call, which is made if the dashboard is on.
  void keep_charts() { keeps_charts_ = true; }
  bool keeps_charts() const { return keeps_charts_; }
  // Traffic and replica-hours are measured only after this call, which a simulation does not make.
  void keep_usage() { keeps_usage_ = true; }
  // Null except under `spate run`. The files must outlive the objects.
  const RunFiles* files() const { return files_; }
  void set_files(const RunFiles* files) { files_ = files; }
  Time time_of(const ChartPoint& point) const { return began_ + point.tick * ChartPoint::kTick; }

  // Reaction times: from the reading or timer that calls for a change until the target accepts the change.
  struct Reactions {
    Histogram out;
    Histogram in;
    Histogram jobs;
  };
  const Reactions& reactions() const { return reactions_; }

 private:
  friend class DecisionRecorder;
  struct ByName {
    bool operator()(const ObjectMeta* a, const ObjectMeta* b) const {
      return std::tie(a->ns, a->name, a->kind) < std::tie(b->ns, b->name, b->kind);
    }
  };

  const Loop& loop_;
  Time began_;
  bool keeps_charts_ = false;
  bool keeps_usage_ = false;
  UsageTotals usage_totals_;
  const RunFiles* files_ = nullptr;
  std::multimap<const ObjectMeta*, const DecisionRecorder*, ByName> recorders_;
  History<PastDecision> decisions_{kMaxDecisions, kMaxDecisionsPerObject};
  History<ChartPoint> points_{kMaxPoints, kMaxPointsPerObject};
  Reactions reactions_;
};

}  // namespace spate
