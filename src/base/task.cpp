#include "base/task.h"

namespace spate {

struct Running::State {
  State(Loop& loop, Task<> work, std::function<void()> after)
      : alarm(loop, [this] { step(); }), task(std::move(work)), then(std::move(after)) {
    task->handle_.promise().loop = &loop;
    task->handle_.promise().finished = &alarm;
    alarm.soon();
  }

  // Called twice: to start the task, and after it has ended.
  void step() {
    if (!task->handle_.done()) return task->handle_.resume();
    task.reset();
    if (const auto last = std::exchange(then, {})) last();
  }

  Alarm alarm;
  std::optional<Task<>> task;
  std::function<void()> then;
};

Running::Running() = default;
Running::Running(Loop& loop, Task<> task, std::function<void()> then)
    : state_(std::make_unique<State>(loop, std::move(task), std::move(then))) {}
Running::Running(Running&&) noexcept = default;
Running& Running::operator=(Running&&) noexcept = default;
Running::~Running() = default;

bool Running::busy() const { return state_ && state_->task; }

void TaskGroup::spawn(Task<> task, std::function<void()> then) {
  const auto place = tasks_.emplace(tasks_.end());
  *place = Running(loop_, std::move(task), [this, place, then = std::move(then)] {
    tasks_.erase(place);
    if (then) then();
  });
}

void Wait::enter(Loop& loop, std::coroutine_handle<> caller) {
  alarm_.emplace(loop, [caller] { caller.resume(); });
  if (deadline_ == kLongAgo) {
    alarm_->soon();
  } else {
    alarm_->at(deadline_);
  }
  if (signal_ != nullptr) place_ = signal_->waiting_.insert(signal_->waiting_.end(), this);
}

void Wait::leave() {
  if (place_) signal_->waiting_.erase(*place_);
  place_.reset();
}

Signal::~Signal() {
  while (!waiting_.empty()) waiting_.front()->leave();
}

void Signal::notify_one() {
  if (waiting_.empty()) return;
  Wait* first = waiting_.front();
  first->leave();
  first->notified_ = true;
  first->alarm_->soon();
}

void Signal::notify_all() {
  while (!waiting_.empty()) notify_one();
}

Task<> sleep_for(Duration duration) {
  const Loop& loop = co_await ThisLoop();
  co_await sleep_until(loop.now() + duration);
}

}  // namespace spate
