// The process's event loop, and waiting on file descriptors, built on Boost.Asio.
#include "net/loop/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <tuple>

namespace spate {

namespace asio = boost::asio;

struct EventLoop::Impl {
  static void handle_each(asio::signal_set& signal, const std::function<void()>& handler) {
    signal.async_wait([&signal, handler](boost::system::error_code error, int) {
      if (error) return;
      handle_each(signal, handler);
      handler();
    });
  }

  // An early wake-up is harmless, so a timer that is already set for sooner is left alone.
  void wake_by(Time due) {
    if (due >= wakes_at) return;
    wakes_at = due;
    timer.expires_at(due);
    timer.async_wait([this](boost::system::error_code error) {
      if (!error) wakes_at = kNever;
    });
  }

  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(io);
  asio::steady_timer timer{io};
  Time wakes_at = kNever;
  std::list<asio::signal_set> signals;
  bool stopping = false;
};

EventLoop::EventLoop() : impl_(std::make_unique<Impl>()) {
  // A write to a closed socket must be an error, not the end of the process.
  std::signal(SIGPIPE, SIG_IGN);
}

EventLoop::~EventLoop() = default;

Time EventLoop::now() const { return std::chrono::steady_clock::now(); }
WallTime EventLoop::wall() const { return std::chrono::system_clock::now(); }

void EventLoop::run() {
  constexpr Duration kStall = 10ms;
  while (!impl_->stopping) {
    if (const Time due = next_due(); due > now()) {
      impl_->wake_by(due);
      impl_->io.run_one();
      // During a stall many replies may have arrived, and all of them must come before their timeouts.
      if (now() - kStall > due) impl_->io.poll();
    } else {
      impl_->io.poll();
    }
    run_due();
  }
  impl_->stopping = false;
}

void EventLoop::stop() { impl_->stopping = true; }

void EventLoop::on_signal(int number, std::function<void()> handler) {
  Impl::handle_each(impl_->signals.emplace_back(impl_->io, number), handler);
}

void EventLoop::post_from_thread(std::function<void()> action) { asio::post(impl_->io, std::move(action)); }

// Shared with Asio's pending handlers, which outlive the Descriptor.
struct Descriptor::State {
  struct Direction {
    Signal ready;
    bool armed = false;
  };

  State(asio::io_context& io, int fd) : descriptor(io, fd) {}

  static Wait wait(const std::shared_ptr<State>& self, Direction& direction,
                   asio::posix::descriptor_base::wait_type type, Time deadline) {
    if (!std::exchange(direction.armed, true)) {
      self->descriptor.async_wait(type, [self, &direction](boost::system::error_code) {
        direction.armed = false;
        direction.ready.notify_all();
      });
    }
    return direction.ready.wait(deadline);
  }

  asio::posix::stream_descriptor descriptor;
  Direction read;
  Direction write;
};

Descriptor::Descriptor(EventLoop& loop, int fd) : state_(std::make_shared<State>(loop.impl_->io, fd)) {}

Descriptor::~Descriptor() {
  boost::system::error_code ignored;
  std::ignore = state_->descriptor.close(ignored);
}

int Descriptor::fd() const { return state_->descriptor.native_handle(); }

Wait Descriptor::readable(Time deadline) {
  return State::wait(state_, state_->read, asio::posix::descriptor_base::wait_read, deadline);
}

Wait Descriptor::writable(Time deadline) {
  return State::wait(state_, state_->write, asio::posix::descriptor_base::wait_write, deadline);
}

}  // namespace spate
