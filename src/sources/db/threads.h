#pragma once

#include "base/concurrency.h"
#include "base/services.h"
#include "net/blocking_pool.h"
#include "sources/census.h"

namespace spate::db {

// Whom a blocking call is for.
struct Caller {
  std::string tenant;
  std::string server;
  std::string login;      // Set only for a step of logging in.
  bool troubled = false;  // Slow queries and servers that fail have threads apart, and cannot take the others'.
};

// Where the libraries' blocking calls run. A server can keep a call busy long after its caller has given up, as with
// SCRAM's iteration count. So a call counts against its caller's shares until it returns, and waits for room in them.
class ThreadPool {
 public:
  static constexpr int kMostForTenantAtServer = 8;
  static constexpr int kMostForTenant = 16;
  static constexpr int kMostForServer = 32;
  static constexpr int kMost = 128;

  explicit ThreadPool(EventLoop& loop);
  // Waits a little for the calls under way, which must not meet the libraries' own clean-up at exit.
  ~ThreadPool();

  Task<> run(Caller caller, std::function<void()> call);

 private:
  struct Seat {
    std::shared_ptr<Semaphore> share;
    Semaphore::Permit permit;
  };

  Task<> run_seated(std::vector<Seat> seats, std::function<void()> call);

  std::shared_ptr<Census> calls_ = std::make_shared<Census>();
  SharedByKey<Semaphore> shares_;
  BlockingPool pool_;
  TaskGroup under_way_;
};

// One caller's use of the pool.
class Threads {
 public:
  Threads(ThreadPool& pool, Caller caller) : pool_(pool), caller_(std::move(caller)) {}

  bool used() const { return used_; }

  // `call` may outlive its caller, so it must own all that it touches.
  template <class T>
  Task<T> run(std::function<T()> call) {
    used_ = true;
    const auto result = std::make_shared<std::optional<T>>();
    co_await pool_.run(caller_, [result, call = std::move(call)] { result->emplace(call()); });
    co_return std::move(**result);
  }

 private:
  ThreadPool& pool_;
  Caller caller_;
  bool used_ = false;
};

}  // namespace spate::db
