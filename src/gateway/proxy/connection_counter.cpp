#include "gateway/proxy/connection_counter.h"

#include <algorithm>
#include <cmath>

namespace spate::gateway {
namespace {

constexpr Duration kTick = 250ms;
// Even a first connection is not reported more often than this, so that a flood of short ones does not flood the link.
constexpr Duration kUrgentReportGap = 10ms;

// Hides the errors that adding and subtracting weights leaves behind.
double rounded(double load) { return std::round(load * 1000) / 1000; }

}  // namespace

ConnectionCounter::ConnectionCounter(Loop& loop, std::function<void()> changed)
    : loop_(loop), changed_(std::move(changed)) {}

void ConnectionCounter::opened(double weight, bool is_urgent) {
  note_change();
  open_weight_ += weight;
  ++counts_.arrived;
  if (++counts_.open > 1) return;
  const Time allowed = reported_at_ + (is_urgent ? kUrgentReportGap : kTick);
  if (allowed <= integrated_until_) {
    report();
  } else if (is_urgent) {
    early_report_.at(allowed);
  }
}

void ConnectionCounter::closed(double weight) {
  note_change();
  open_weight_ = --counts_.open == 0 ? 0 : open_weight_ - weight;
}

void ConnectionCounter::add_held(int change) {
  note_change();
  counts_.held += change;
}

void ConnectionCounter::refused() {
  note_change();
  ++counts_.refused;
}

void ConnectionCounter::timed_out() {
  note_change();
  ++counts_.timed_out;
}

ConnectionCounts ConnectionCounter::counts() const {
  ConnectionCounts counts = counts_;
  counts.load = std::max(counts.load, static_cast<double>(counts.held));
  return counts;
}

void ConnectionCounter::note_change() {
  const Time now = loop_.now();
  if (!ticker_.pending()) {
    // Nothing has changed for longer than the mean looks back.
    samples_.fill({open_weight_ * to_seconds(kTick), kTick});
    integrated_until_ = now;
    ticker_.at(now + kTick);
  }
  integrate(now);
  quiet_ticks_ = 0;
}

void ConnectionCounter::integrate(Time now) {
  const Duration elapsed = now - std::exchange(integrated_until_, now);
  current_.weighted_seconds += open_weight_ * to_seconds(elapsed);
  current_.length += elapsed;
}

void ConnectionCounter::tick() {
  integrate(loop_.now());
  std::ranges::rotate(samples_, samples_.end() - 1);
  samples_.front() = std::exchange(current_, {});
  Sample sum;
  for (const Sample& sample : samples_)
    sum = {sum.weighted_seconds + sample.weighted_seconds, sum.length + sample.length};
  counts_.load = rounded(sum.weighted_seconds / to_seconds(sum.length));
  // The tick with the last change leaves the mean after `kTicksInMean` more.
  if (++quiet_ticks_ <= kTicksInMean) ticker_.after(kTick);
  if (counts() != reported_) report();
}

void ConnectionCounter::report() {
  early_report_.cancel();
  reported_ = counts();
  reported_at_ = loop_.now();
  changed_();
}

}  // namespace spate::gateway
