#pragma once

#include <coroutine>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include "base/loop.h"

// Coroutines are cancelled by destroying them: whoever holds the `Running` owns the work, and nothing outlives its
// owner. Hence two rules. Declare a `Running` after the members that its coroutine uses. And a coroutine never
// destroys its own `Running`, even through a callback: wake others with a Signal or an Alarm.
namespace spate {

namespace detail {

struct PromiseBase {
  struct Finish {
    bool await_ready() noexcept { return false; }
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
      if (self.promise().finished != nullptr) self.promise().finished->soon();
      return self.promise().caller;
    }
    void await_resume() noexcept {}
  };

  std::suspend_always initial_suspend() noexcept { return {}; }
  Finish final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { std::terminate(); }

  Loop* loop = nullptr;
  Alarm* finished = nullptr;
  std::coroutine_handle<> caller = std::noop_coroutine();
};

template <class T>
struct Outcome {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
  std::optional<T> value;
};

template <>
struct Outcome<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

// A coroutine that starts when it is awaited or handed to a Running.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::PromiseBase, detail::Outcome<T> {
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const noexcept { return false; }
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> caller) noexcept {
    handle_.promise().loop = caller.promise().loop;
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() { return handle_.promise().take(); }

 private:
  friend class Running;
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

// Owns a task that runs in the background, from the loop's next turn. `then` is called from the loop once the task
// has ended, and may destroy this Running.
class Running {
 public:
  Running();
  Running(Loop& loop, Task<> task, std::function<void()> then = {});
  Running(Running&&) noexcept;
  Running& operator=(Running&&) noexcept;
  ~Running();

  // True until `then` is called.
  bool busy() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Owns any number of background tasks, and forgets each when it ends.
class TaskGroup {
 public:
  explicit TaskGroup(Loop& loop) : loop_(loop) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  void spawn(Task<> task, std::function<void()> then = {});
  size_t size() const { return tasks_.size(); }

 private:
  Loop& loop_;
  std::list<Running> tasks_;
};

class Signal;

// What `co_await` gets from a Signal or a sleep. It gives true if notified, and false at its deadline.
class [[nodiscard]] Wait {
 public:
  Wait(Signal* signal, Time deadline) : signal_(signal), deadline_(deadline) {}
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() { leave(); }

  bool await_ready() const noexcept { return false; }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> caller) {
    enter(*caller.promise().loop, caller);
  }
  bool await_resume() {
    leave();
    return notified_;
  }

 private:
  friend class Signal;
  void enter(Loop& loop, std::coroutine_handle<> caller);
  void leave();

  Signal* signal_;
  Time deadline_;
  bool notified_ = false;
  std::optional<Alarm> alarm_;
  std::optional<std::list<Wait*>::iterator> place_;
};

// Wakes the coroutines that wait on it now. It remembers nothing, so wait in a loop over the real condition.
class Signal {
 public:
  Signal() = default;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  Wait wait(Time deadline = kNever) { return {this, deadline}; }
  void notify_one();
  void notify_all();

 private:
  friend class Wait;
  std::list<Wait*> waiting_;
};

// `Loop& loop = co_await ThisLoop();`
struct ThisLoop {
  bool await_ready() const noexcept { return false; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller) noexcept {
    loop = caller.promise().loop;
    return false;
  }
  Loop& await_resume() const noexcept { return *loop; }

  Loop* loop = nullptr;
};

inline Wait sleep_until(Time deadline) { return {nullptr, deadline}; }
// Lets the other work that is ready run first.
inline Wait yield() { return {nullptr, kLongAgo}; }
Task<> sleep_for(Duration duration);

}  // namespace spate
