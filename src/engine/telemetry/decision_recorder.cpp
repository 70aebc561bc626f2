#include "engine/telemetry/decision_recorder.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

// A load that keeps changing gets a chart point this often. A change of the replica count always gets a point.
constexpr uint32_t kTicksBetweenPoints = 2s / ChartPoint::kTick;
// A state that recurs within this time is recorded once, so flapping cannot push real changes out of the history.
constexpr Duration kBetweenRepeats = 5min;

bool is_worth_recording(State state) {
  return is_trouble(state) || state == State::paused || state == State::frozen || state == State::scheduled ||
         state == State::capped || state == State::at_maximum || state == State::busy;
}

}  // namespace

DecisionRecorder::DecisionRecorder(ServiceLocator& services, const ObjectMeta& meta,
                                   std::function<Snapshot()> take_snapshot)
    : registry_(services.get<ObjectRegistry>()), meta_(meta), take_snapshot_(std::move(take_snapshot)) {
  registry_.recorders_.emplace(&meta_, this);
}

void DecisionRecorder::leave() {
  registry_.decisions_.clear(decisions_);
  registry_.points_.clear(points_);
  if (!std::exchange(registered_, false)) return;
  const auto [begin, end] = registry_.recorders_.equal_range(&meta_);
  registry_.recorders_.erase(std::find_if(begin, end, [this](const auto& entry) { return entry.second == this; }));
}

void DecisionRecorder::decided(const Decision& decision, bool pending, std::span<const Sample> samples) {
  const Time now = registry_.loop().now();
  if (!pending) {
    pending_since_ = kNever;
  } else if (pending_since_ == kNever) {
    pending_since_ = now;
    for (const Sample& sample : samples) {
      if (decided_at_ != kLongAgo && sample.taken_at > decided_at_)
        pending_since_ = std::min(pending_since_, sample.taken_at);
    }
  }
  decision_ = decision;
  decided_at_ = now;
}

void DecisionRecorder::counted(int replicas, const std::string& writer) {
  const int before = std::exchange(count_, replicas);
  if (before == replicas || before == ChartPoint::kUnknownCount) return;
  changed_at_ = registry_.loop().now();
  add_to_history(before, replicas, State::scaling,
                 writer.empty() ? "set by another writer" : "set by field manager " + quote(writer));
}

void DecisionRecorder::scaled(int from, int to, std::string_view reason) {
  changed_at_ = registry_.loop().now();
  count_ = to;
  record_reaction(to > from ? registry_.reactions_.out : registry_.reactions_.in);
  add_to_history(from, to, State::scaling, reason);
}

void DecisionRecorder::jobs_created(int count, std::string_view reason) {
  changed_at_ = registry_.loop().now();
  const int unfinished = std::max(take_snapshot_().replicas.value_or(0), count);
  add_to_history(unfinished - count, unfinished, State::scaling, reason);
}

void DecisionRecorder::record_reaction(Histogram& histogram) {
  if (const Time since = std::exchange(pending_since_, kNever); since != kNever)
    histogram.add(registry_.loop().now() - since);
}

void DecisionRecorder::reported() {
  if (!registered_) return;
  const Snapshot snapshot = take_snapshot_();
  // The errors are exported under KEDA's name, and a missed wait target would be no error to KEDA.
  if (is_trouble(snapshot.state) && snapshot.state != State::missing_target) ++errors_;
  // Time without a decision, or under a freeze, does not count as reaction time.
  if (snapshot.decision == nullptr || snapshot.state == State::frozen) pending_since_ = kNever;
  record_state(snapshot);
  if (registry_.keeps_charts()) record_point(snapshot);
}

void DecisionRecorder::add_to_history(int from, int to, State state, std::string_view reason) {
  if (!registered_) return;
  std::string text = printable(reason, ObjectRegistry::kMaxReasonLength);
  text.shrink_to_fit();
  registry_.decisions_.append(decisions_, {registry_.loop().now(), from, to, state, std::move(text)});
}

void DecisionRecorder::record_state(const Snapshot& snapshot) {
  if (std::exchange(state_, snapshot.state) == snapshot.state || !is_worth_recording(snapshot.state)) return;
  const PastDecision* last = registry_.decisions_.newest(decisions_);
  if (last != nullptr && last->state == snapshot.state && registry_.loop().now() - last->at < kBetweenRepeats) return;
  const int count = snapshot.replicas.value_or(ChartPoint::kUnknownCount);
  const bool decided = snapshot.cause.empty() && snapshot.decision != nullptr;
  add_to_history(count, count, snapshot.state, decided ? snapshot.decision->reason : snapshot.cause);
}

void DecisionRecorder::record_point(const Snapshot& snapshot) {
  if (snapshot.state == State::starting) return;
  ChartPoint point{
      .tick = point_.tick, .replicas = snapshot.replicas.value_or(ChartPoint::kUnknownCount), .ready = snapshot.ready};
  if (const auto lead = snapshot.leading_metric()) {
    const Metric& metric = lead->metric;
    point.load =
        static_cast<float>(std::min(metric.value / (lead->alone || metric.target <= 0 ? 1 : metric.target), 1e30));
  }
  if (snapshot.decision != nullptr) point.wanted = snapshot.decision->wanted.value_or(ChartPoint::kUnknownCount);
  if (point == point_) return;
  const auto now = static_cast<uint32_t>((registry_.loop().now() - registry_.began_) / ChartPoint::kTick);
  const bool first = point_ == ChartPoint();
  if (first || (now > point_.tick && (point.replicas != point_.replicas || now - point_.tick >= kTicksBetweenPoints))) {
    if (!first) registry_.points_.append(points_, point_);
    point.tick = now;
  }
  point_ = point;
}

std::vector<ChartPoint> DecisionRecorder::chart() const {
  auto points = registry_.points_.read(points_);
  if (point_ != ChartPoint()) points.push_back(point_);
  return points;
}

}  // namespace spate
