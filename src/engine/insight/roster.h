#pragma once

#include <array>
#include <set>

#include "base/services.h"
#include "engine/insight/state.h"
#include "engine/insight/trails.h"
#include "spec/object_meta.h"

namespace spate {

class Witness;

// A change of the count, or the start of a state that holds it.
struct PastDecision {
  Time at;
  int from = 0;
  int to = 0;
  State state = State::scaling;
  std::string reason;
};

// Holds until the next.
struct ChartPoint {
  static constexpr Duration kTick = 100ms;
  static constexpr float kUnknownLoad = -1;
  static constexpr int kUnknownCount = -1;

  uint32_t tick = 0;  // Since the roster began.
  float load = kUnknownLoad;
  int wanted = kUnknownCount;
  int replicas = kUnknownCount;
  int ready = 0;

  bool operator==(const ChartPoint&) const = default;
};

// Durations, counted as Prometheus does.
struct Histogram {
  static constexpr std::array kBounds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0};

  void add(Duration duration);

  std::array<int64_t, kBounds.size()> at_most{};
  int64_t count = 0;
  double sum = 0;
};

// Every ScaledObject and ScaledJob of this process, for those who only look, and the memory that their past shares.
// Get it with `services.get<Roster>()`.
class Roster {
 public:
  // Together, under 4 MiB.
  static constexpr uint32_t kMostDecisions = 6'144;
  static constexpr uint32_t kMostDecisionsEach = 50;
  static constexpr size_t kLongestReason = 240;
  static constexpr uint32_t kMostPoints = 49'152;
  static constexpr uint32_t kMostPointsEach = 1'800;

  explicit Roster(Services& services) : loop_(services.loop()), began_(loop_.now()) {}

  const Loop& loop() const { return loop_; }
  size_t size() const { return witnesses_.size(); }
  // The next few in the order of namespace, name and kind. Moves `place` past them, so that a walk survives changes.
  std::vector<const Witness*> next(ObjectMeta& place, size_t most) const;
  const Witness* find(const ObjectMeta& object) const;

  void keep_charts() { keeps_charts_ = true; }
  bool keeps_charts() const { return keeps_charts_; }
  Time time_of(const ChartPoint& point) const { return began_ + point.tick * ChartPoint::kTick; }

  // From a reading or a clock that calls for a change, until the target has accepted it.
  struct Reactions {
    Histogram out;
    Histogram in;
    Histogram jobs;
  };
  const Reactions& reactions() const { return reactions_; }

 private:
  friend class Witness;
  struct ByName {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the library's name.
    bool operator()(const Witness* a, const Witness* b) const;
    bool operator()(const Witness* a, const ObjectMeta& b) const;
    bool operator()(const ObjectMeta& a, const Witness* b) const;
  };

  const Loop& loop_;
  Time began_;
  bool keeps_charts_ = false;
  std::multiset<const Witness*, ByName> witnesses_;
  Trails<PastDecision> decisions_{kMostDecisions, kMostDecisionsEach};
  Trails<ChartPoint> points_{kMostPoints, kMostPointsEach};
  Reactions reactions_;
};

}  // namespace spate
