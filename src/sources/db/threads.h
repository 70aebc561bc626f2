#pragma once

#include <openssl/crypto.h>

#include "net/blocking_pool.h"
#include "sources/census.h"

namespace spate::db {

// Where a library's blocking calls run. Destroying it waits a little for those under way, which must not meet the
// library's own clean-up at exit.
class Threads {
 public:
  static constexpr int kMost = 64;

  explicit Threads(EventLoop& loop) : pool_(loop, kMost) {}
  ~Threads() { calls_->wait_for_none(2s); }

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
  std::shared_ptr<Census> calls_ = std::make_shared<Census>();
  BlockingPool pool_;
};

}  // namespace spate::db
