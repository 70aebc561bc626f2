#pragma once

#include <functional>
#include <map>

#include "base/time.h"

namespace spate {

class Alarm;

// The clock, and the queue of what is to run. Everything on one loop runs on one thread.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  virtual Time now() const = 0;
  virtual WallTime wall() const = 0;

 protected:
  // Runs a bounded batch of due alarms, so that I/O gets its turn.
  void run_due();
  Time next_due() const;

 private:
  friend class Alarm;
  using Queue = std::multimap<Time, Alarm*>;

  static void run_batch(Queue& queue, Time limit);

  Queue ready_;
  Queue timed_;
};

// Calls a function from the loop, never from within the caller. Setting it again replaces the earlier time, and
// destroying it cancels.
class Alarm {
 public:
  Alarm(Loop& loop, std::function<void()> action) : loop_(loop), action_(std::move(action)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { cancel(); }

  void soon();
  void at(Time when);  // kNever cancels.
  void after(Duration delay) { at(loop_.now() + delay); }
  void no_later_than(Time when);
  void cancel();
  bool pending() const { return queue_ != nullptr; }

 private:
  friend class Loop;

  Loop& loop_;
  std::function<void()> action_;
  Loop::Queue* queue_ = nullptr;
  Loop::Queue::iterator place_;
};

// A loop whose time moves only when told to, for tests and simulation.
class VirtualLoop final : public Loop {
 public:
  explicit VirtualLoop(WallTime start = WallTime(1'800'000'000s)) : start_(start) {}

  Time now() const override { return now_; }
  WallTime wall() const override { return start_ + now_.time_since_epoch(); }

  // Runs all that falls due within `duration`, each at its own time.
  void advance(Duration duration = 0s);

 private:
  WallTime start_;
  Time now_;
};

}  // namespace spate
