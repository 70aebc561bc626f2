#pragma once

#include "base/concurrency.h"
#include "base/subscribers.h"
#include "sources/frameworks/celery_control.h"

namespace spate::frameworks::celery {

// Asks all the Celery workers of one broker what they hold. Every worker must answer every question, so the triggers
// of a broker share one Mailbox and its answers. A subclass carries the messages.
class Mailbox {
 public:
  // How long workers have to answer. `celery inspect` waits as long.
  static constexpr Duration kPatience = 1s;

  explicit Mailbox(Loop& loop) : loop_(loop), next_round_(loop, [this] { start_round(); }) {}
  virtual ~Mailbox() = default;

  // Asks now, or joins the round that is under way.
  Task<Result<std::shared_ptr<const Answers>>> ask() { return rounds_.join("", run_round()); }
  // Like `ask`, but waits for a round that begins after this call, because an earlier one may have missed a task.
  Task<Result<std::shared_ptr<const Answers>>> ask_afresh();
  // Starts a round in the background, once `pause` has passed since the last began. The pause grows with the number of
  // workers, and while one is silent, because questions pile up in front of it.
  void ask_after(Duration pause);
  // The pause before a held scale-in asks again.
  Duration pause_when_held(Duration held_for) const;

  // The answers of the last round. Null before the first round, and after one that failed.
  const std::shared_ptr<const Answers>& latest() const { return latest_; }
  // Why the last round failed, or "".
  const std::string& error() const { return error_; }
  // Calls `answered` at the end of each round.
  Subscription follow(std::function<void()> answered) { return followers_.add(true, std::move(answered)); }

 protected:
  // Sends the questions and collects the answers, for up to kPatience.
  virtual Task<Result<Answers>> broadcast() = 0;
  // A subclass's destructor must call this first, because a round uses the subclass's members.
  void cancel_rounds();

  Loop& loop_;

 private:
  Task<Result<std::shared_ptr<const Answers>>> run_round();
  Task<> ask_in_background() { (void)co_await ask(); }
  void start_round() { background_ = Running(loop_, ask_in_background()); }
  Duration shortest_pause() const;
  bool note_busy_workers(const Answers& answers);

  std::shared_ptr<const Answers> latest_;
  std::string error_;
  Time began_at_ = kLongAgo;
  Time silent_since_ = kNever;                               // Since when every round has had a silent worker.
  std::map<std::pair<std::string, int64_t>, Time> busy_at_;  // When each worker last held a task, by name and pid.
  Subscribers<bool> followers_;
  Alarm next_round_;
  SingleFlight<Result<std::shared_ptr<const Answers>>> rounds_;
  Running background_;
};

}  // namespace spate::frameworks::celery
