#include "engine/telemetry/decision_recorder.h"

#include <algorithm>

#include "base/text.h"
#include "engine/shadow/comparison.h"
#include "engine/telemetry/health_text.h"
#include "engine/telemetry/run_files.h"
#include "engine/telemetry/usage_meter.h"
#include "engine/triggers/trigger_set.h"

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

std::string reason_for_state(const Snapshot& snapshot) {
  if (snapshot.state == State::edit_refused) return std::string(snapshot.refused_edit);
  if (snapshot.state == State::gateway_error) return std::string(snapshot.gateway_error());
  if (snapshot.state != snapshot.sizing) return describe(*snapshot.health, snapshot.job != nullptr);
  return snapshot.cause.empty() && snapshot.decision != nullptr ? snapshot.decision->reason : snapshot.cause;
}

bool has_unreadable_queue(const Snapshot& snapshot) {
  if (snapshot.triggers == nullptr) return true;
  for (size_t i = 0; i < snapshot.samples().size(); ++i) {
    const Sample& sample = snapshot.samples()[i];
    // A trigger that fails with no outage is misconfigured, so it cannot say whether it is a queue.
    const bool may_be_queue = snapshot.triggers->runner(i).traits().queue || !sample.failing_since;
    if (!sample.reading && sample.taken_at != kLongAgo && may_be_queue) return true;
  }
  return false;
}

bool is_no_queue(const Snapshot& snapshot, size_t trigger) {
  if (snapshot.triggers == nullptr) return false;
  const auto spec = std::ranges::find(snapshot.specs(), trigger, &TriggerSpec::index);
  if (spec == snapshot.specs().end()) return true;
  const auto position = static_cast<size_t>(spec - snapshot.specs().begin());
  return snapshot.samples()[position].reading && !snapshot.triggers->runner(position).traits().queue;
}

}  // namespace

DecisionRecorder::DecisionRecorder(ServiceLocator& services, const ObjectMeta& meta,
                                   std::function<Snapshot()> take_snapshot)
    : services_(services),
      registry_(services.get<ObjectRegistry>()),
      meta_(meta),
      take_snapshot_(std::move(take_snapshot)) {
  registry_.recorders_.emplace(&meta_, this);
}

DecisionRecorder::~DecisionRecorder() { leave(); }

Snapshot DecisionRecorder::snapshot() const {
  Snapshot snapshot = take_snapshot_();
  if (const RunFiles* files = registry_.files()) files->add_errors_to(snapshot);
  put_trouble_first(snapshot);
  return snapshot;
}

void DecisionRecorder::read_ended(const TriggerSpec& trigger, const QueueRead* queue) {
  if (!registered_) return;
  if (registry_.keeps_charts()) record_point(take_snapshot_());
  if (queue == nullptr || !registry_.keeps_usage_) return;
  if (!usage_ && items_in(queue->state) > 0 && take_snapshot_().state != State::standby) start_measuring();
  if (usage_) usage_->queue_read(trigger.index, *queue, registry_.loop().now());
}

void DecisionRecorder::start_measuring() {
  if (usage_) return;
  const bool has_seen_target = watched_since_ != kNever;
  // The items that wait already need some time in the log to have arrived in.
  watched_since_ = std::min(watched_since_, registry_.loop().now() - UsageMeter::kBurstLength);
  usage_ = std::make_unique<UsageMeter>(registry_.usage_totals_, meta_.kind == "ScaledJob", watched_since_);
  // The replicas that follow are then new ones, whose start can be timed.
  if (has_seen_target) usage_->counted({}, watched_since_);
}

void DecisionRecorder::record_usage(const Snapshot& snapshot) {
  const Time now = registry_.loop().now();
  // In shadow mode the snapshot has the count that spate would have set, but the real replicas do the work.
  const auto* comparisons = services_.find<ShadowComparisons>();
  const ShadowComparison* comparison = comparisons != nullptr ? comparisons->find(meta_) : nullptr;
  std::optional<int> replicas = snapshot.replicas;
  if (replicas && comparison != nullptr) replicas = comparison->real_replicas().value_or(*replicas);
  if (replicas > 0) start_measuring();
  if (replicas) watched_since_ = std::min(watched_since_, now);
  if (!usage_) return;
  if (replicas) {
    const int draining = snapshot.health != nullptr ? snapshot.health->draining : 0;
    usage_->counted({*replicas, std::min(snapshot.ready, *replicas), draining}, now);
  } else {
    usage_->target_lost(now);
  }
  usage_->set_blind(has_unreadable_queue(snapshot));
  usage_->drop_queues([&snapshot](size_t trigger) { return is_no_queue(snapshot, trigger); }, now);
  if (snapshot.object != nullptr) usage_->set_item_time(snapshot.object->annotations.item_time);
}

void DecisionRecorder::leave() {
  registry_.decisions_.clear(decisions_);
  registry_.points_.clear(points_);
  usage_.reset();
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
  const Snapshot snapshot = this->snapshot();
  if (is_scaling_error(snapshot.state)) ++errors_;
  // Time without a decision, or under a freeze, does not count as reaction time.
  if (snapshot.decision == nullptr || snapshot.sizing == State::frozen) pending_since_ = kNever;
  record_state(snapshot);
  if (registry_.keeps_charts()) record_point(snapshot);
  if (registry_.keeps_usage_) record_usage(snapshot);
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
  add_to_history(count, count, snapshot.state, reason_for_state(snapshot));
}

void DecisionRecorder::record_point(const Snapshot& snapshot) {
  // A standby reads only when an HPA asks it to.
  if (snapshot.state == State::starting || snapshot.state == State::standby) return;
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
  // The newest point is overwritten until the next is due, unless that would lose a peak.
  const ChartPoint* before = registry_.points_.newest(points_);
  const auto is_peak = [&](auto field) {
    return point_.*field > point.*field && (before == nullptr || point_.*field > before->*field);
  };
  const bool is_due =
      now > point_.tick && (point.replicas != point_.replicas || now - point_.tick >= kTicksBetweenPoints);
  if (first || is_due || is_peak(&ChartPoint::load) || is_peak(&ChartPoint::wanted) || is_peak(&ChartPoint::replicas)) {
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
