#include "engine/insight/witness.h"

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

// A load that keeps moving gets a point this often. A change of the count always gets one.
constexpr uint32_t kTicksBetweenPoints = 2s / ChartPoint::kTick;
// A state that comes and goes must not push the changes of the count out of the object's past.
constexpr Duration kBetweenRepeats = 5min;

auto order_of(const ObjectMeta& meta) { return std::tie(meta.ns, meta.name, meta.kind); }

bool is_memorable(State state) {
  return is_trouble(state) || state == State::paused || state == State::frozen || state == State::scheduled ||
         state == State::capped || state == State::at_maximum;
}

}  // namespace

void Histogram::add(Duration duration) {
  const double seconds = to_seconds(duration);
  for (size_t i = 0; i < kBounds.size(); ++i) at_most.at(i) += seconds <= kBounds.at(i) ? 1 : 0;
  ++count;
  sum += seconds;
}

bool Roster::ByName::operator()(const Witness* a, const Witness* b) const { return (*this)(a, b->meta()); }
bool Roster::ByName::operator()(const Witness* a, const ObjectMeta& b) const {
  return order_of(a->meta()) < order_of(b);
}
bool Roster::ByName::operator()(const ObjectMeta& a, const Witness* b) const {
  return order_of(a) < order_of(b->meta());
}

std::vector<const Witness*> Roster::next(ObjectMeta& place, size_t most) const {
  std::vector<const Witness*> found;
  for (auto it = witnesses_.upper_bound(place); it != witnesses_.end() && found.size() < most; ++it)
    found.push_back(*it);
  if (!found.empty()) place = found.back()->meta();
  return found;
}

const Witness* Roster::find(const ObjectMeta& object) const {
  const auto found = witnesses_.find(object);
  return found == witnesses_.end() ? nullptr : *found;
}

Witness::Witness(Services& services, const ObjectMeta& meta, std::function<Snapshot()> look)
    : roster_(services.get<Roster>()), meta_(meta), look_(std::move(look)) {
  roster_.witnesses_.insert(this);
}

void Witness::leave() {
  roster_.decisions_.clear(decisions_);
  roster_.points_.clear(points_);
  if (!std::exchange(listed_, false)) return;
  const auto [begin, end] = roster_.witnesses_.equal_range(meta_);
  roster_.witnesses_.erase(std::find(begin, end, this));
}

void Witness::decided(const Decision& decision, bool due, std::span<const Sample> samples) {
  const Time now = roster_.loop().now();
  if (!due) {
    due_since_ = kNever;
  } else if (due_since_ == kNever) {
    due_since_ = now;
    for (const Sample& sample : samples) {
      if (decided_at_ != kLongAgo && sample.taken_at > decided_at_) due_since_ = std::min(due_since_, sample.taken_at);
    }
  }
  decision_ = decision;
  decided_at_ = now;
}

void Witness::counted(int replicas, const std::string& writer) {
  const int before = std::exchange(count_, replicas);
  if (before == replicas || before == ChartPoint::kUnknownCount) return;
  changed_at_ = roster_.loop().now();
  remember(before, replicas, State::scaling,
           writer.empty() ? "set by another writer" : "set by field manager " + quote(writer));
}

void Witness::scaled(int from, int to, std::string_view reason) {
  changed_at_ = roster_.loop().now();
  count_ = to;
  reacted(to > from ? roster_.reactions_.out : roster_.reactions_.in);
  remember(from, to, State::scaling, reason);
}

void Witness::jobs_created(int count, std::string_view reason) {
  changed_at_ = roster_.loop().now();
  const int unfinished = std::max(look_().replicas.value_or(0), count);
  remember(unfinished - count, unfinished, State::scaling, reason);
}

void Witness::reacted(Histogram& histogram) {
  if (const Time since = std::exchange(due_since_, kNever); since != kNever)
    histogram.add(roster_.loop().now() - since);
}

void Witness::reported() {
  if (!listed_) return;
  const Snapshot snapshot = look_();
  if (is_trouble(snapshot.state)) ++errors_;
  // Time in which it was told to keep still is no slowness.
  if (snapshot.decision == nullptr || snapshot.state == State::frozen) due_since_ = kNever;
  note_state(snapshot);
  if (roster_.keeps_charts()) note_point(snapshot);
}

void Witness::remember(int from, int to, State state, std::string_view reason) {
  if (!listed_) return;
  std::string text = printable(reason, Roster::kLongestReason);
  text.shrink_to_fit();
  roster_.decisions_.append(decisions_, {roster_.loop().now(), from, to, state, std::move(text)});
}

void Witness::note_state(const Snapshot& snapshot) {
  if (std::exchange(state_, snapshot.state) == snapshot.state || !is_memorable(snapshot.state)) return;
  const PastDecision* last = roster_.decisions_.newest(decisions_);
  if (last != nullptr && last->state == snapshot.state && roster_.loop().now() - last->at < kBetweenRepeats) return;
  const int count = snapshot.replicas.value_or(ChartPoint::kUnknownCount);
  const bool decided = snapshot.cause.empty() && snapshot.decision != nullptr;
  remember(count, count, snapshot.state, decided ? snapshot.decision->reason : snapshot.cause);
}

void Witness::note_point(const Snapshot& snapshot) {
  if (snapshot.state == State::starting) return;
  ChartPoint point{
      .tick = point_.tick, .replicas = snapshot.replicas.value_or(ChartPoint::kUnknownCount), .ready = snapshot.ready};
  if (const auto lead = snapshot.lead()) {
    const Metric& metric = lead->metric;
    point.load =
        static_cast<float>(std::min(metric.value / (lead->alone || metric.target <= 0 ? 1 : metric.target), 1e30));
  }
  if (snapshot.decision != nullptr) point.wanted = snapshot.decision->wanted.value_or(ChartPoint::kUnknownCount);
  if (point == point_) return;
  const auto now = static_cast<uint32_t>((roster_.loop().now() - roster_.began_) / ChartPoint::kTick);
  const bool first = point_ == ChartPoint();
  if (first || (now > point_.tick && (point.replicas != point_.replicas || now - point_.tick >= kTicksBetweenPoints))) {
    if (!first) roster_.points_.append(points_, point_);
    point.tick = now;
  }
  point_ = point;
}

std::vector<ChartPoint> Witness::chart() const {
  auto points = roster_.points_.read(points_);
  if (point_ != ChartPoint()) points.push_back(point_);
  return points;
}

}  // namespace spate
