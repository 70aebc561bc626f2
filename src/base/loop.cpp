#include "base/loop.h"

#include <algorithm>

namespace spate {

void Loop::run_batch(Queue& queue, Time limit) {
  constexpr int kBatch = 512;
  for (int i = 0; i < kBatch && !queue.empty() && queue.begin()->first <= limit; ++i) {
    Alarm* alarm = queue.begin()->second;
    alarm->cancel();
    // A copy, because an action may destroy its own alarm.
    const auto action = alarm->action_;
    action();
  }
}

// After a stall, a reply that has arrived must be handled before its timeout fires. So ready work runs before timers,
// and a timer that falls due during that work waits for the next turn, which looks at the sockets first.
void Loop::run_due() {
  const Time began = now();
  run_batch(ready_, kNever);
  run_batch(timed_, began);
}

Time Loop::next_due() const {
  if (!ready_.empty()) return kLongAgo;
  return timed_.empty() ? kNever : timed_.begin()->first;
}

void Alarm::soon() {
  if (queue_ == &loop_.ready_) return;
  cancel();
  queue_ = &loop_.ready_;
  place_ = queue_->emplace_hint(queue_->end(), kLongAgo, this);
}

void Alarm::at(Time when) {
  cancel();
  if (when == kNever) return;
  queue_ = &loop_.timed_;
  place_ = queue_->emplace(when, this);
}

void Alarm::no_later_than(Time when) {
  if (!pending() || when < place_->first) at(when);
}

void Alarm::cancel() {
  if (pending()) queue_->erase(place_);
  queue_ = nullptr;
}

void VirtualLoop::advance(Duration duration) {
  const Time end = now_ + duration;
  while (next_due() <= end) {
    now_ = std::max(now_, next_due());
    run_due();
  }
  now_ = end;
}

}  // namespace spate
