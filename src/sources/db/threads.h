#pragma once

#include <openssl/crypto.h>

#include <condition_variable>
#include <mutex>

#include "net/blocking_pool.h"

namespace spate::db {

// Where a library's blocking calls run. Destroying it waits a little for those under way, which must not meet the
// library's own clean-up at exit.
class Threads {
 public:
  static constexpr int kMost = 64;

  explicit Threads(EventLoop& loop) : pool_(loop, kMost) {}
  ~Threads() {
    std::unique_lock lock(calls_->mutex);
    calls_->ended.wait_for(lock, 2s, [this] { return calls_->under_way == 0; });
  }

  // `call` may outlive its caller, so it must own all that it touches.
  template <class T>
  Task<T> run(std::function<T()> call) {
    return pool_.run<T>([calls = calls_, call = std::move(call)]() mutable {
      calls->add(1);
      T result = std::exchange(call, nullptr)();
      OPENSSL_thread_stop();  // The thread may last until after OpenSSL's clean-up.
      calls->add(-1);
      return result;
    });
  }

 private:
  struct Calls {
    void add(int change) {
      const std::lock_guard lock(mutex);
      under_way += change;
      ended.notify_all();
    }

    std::mutex mutex;
    std::condition_variable ended;
    int under_way = 0;
  };

  std::shared_ptr<Calls> calls_ = std::make_shared<Calls>();
  BlockingPool pool_;
};

}  // namespace spate::db
