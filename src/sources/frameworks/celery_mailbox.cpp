#include "sources/frameworks/celery_mailbox.h"

#include <algorithm>

namespace spate::frameworks::celery {
namespace {

constexpr Duration kPausePerWorker = 50ms;
constexpr Duration kLongestBackoff = 30s;
constexpr Duration kRoundTimeout = 10s;

// A tenth of the time that something has lasted, so that its end is noticed at most a tenth late.
Duration backoff(Duration lasted) { return std::min(lasted / 10, kLongestBackoff); }

}  // namespace

Task<Result<std::shared_ptr<const Answers>>> Mailbox::ask_afresh() {
  const Time began = loop_.now();
  for (;;) {
    auto answers = co_await ask();
    if (!answers || (*answers)->asked_at >= began) co_return answers;
  }
}

void Mailbox::ask_after(Duration pause) { next_round_.no_later_than(began_at_ + std::max(pause, shortest_pause())); }

Duration Mailbox::pause_when_held(Duration held_for) const {
  return std::max<Duration>({1s, shortest_pause(), backoff(held_for)});
}

Duration Mailbox::shortest_pause() const {
  const Duration for_silent = silent_since_ == kNever ? 0s : backoff(loop_.now() - silent_since_);
  return std::max(for_silent, kPausePerWorker * (latest_ ? latest_->answered : 0));
}

// Returns whether a worker that was busy a short while ago has not answered.
bool Mailbox::note_busy_workers(const Answers& answers) {
  std::erase_if(busy_at_,
                [this](const auto& entry) { return entry.second < began_at_ - kTimeToReconnect - kLongestBackoff; });
  for (const Worker& worker : answers.report({}, loop_.wall()).workers) {
    if (worker.name.empty()) continue;
    if (worker.busy) {
      busy_at_[{worker.name, worker.pid}] = began_at_;
    } else {
      busy_at_.erase({worker.name, worker.pid});
    }
  }
  return std::ranges::any_of(busy_at_, [this](const auto& entry) { return entry.second < began_at_; });
}

void Mailbox::cancel_rounds() {
  background_ = {};
  rounds_ = {};
}

Task<Result<std::shared_ptr<const Answers>>> Mailbox::run_round() {
  began_at_ = loop_.now();
  auto answers = co_await with_timeout(kRoundTimeout, broadcast());
  // Those who still want a round after this one ask for it when they hear of the answers.
  next_round_.cancel();
  silent_since_ = answers && answers->silent == 0 ? kNever : std::min(silent_since_, began_at_);
  error_ = answers ? "" : "Celery's remote control: " + answers.error().message;
  if (answers) {
    answers->asked_at = began_at_;
    answers->vanished = note_busy_workers(*answers);
  }
  latest_ = answers ? std::make_shared<const Answers>(std::move(*answers)) : nullptr;
  followers_.notify_all();
  if (!latest_) co_return fail(Error(error_, answers.error().kind));
  co_return latest_;
}

}  // namespace spate::frameworks::celery
