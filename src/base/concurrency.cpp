#include "base/concurrency.h"

namespace spate {

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->freed_.notify_one();
}

Task<Semaphore::Permit> Semaphore::acquire() {
  // A waiter that is cancelled just after it was woken must pass its turn on.
  const auto pass_on = [](Semaphore* semaphore) {
    if (semaphore->free_ > 0) semaphore->freed_.notify_one();
  };
  const std::unique_ptr<Semaphore, decltype(pass_on)> on_exit(this);
  while (free_ == 0) co_await freed_.wait();
  --free_;
  co_return Permit(this);
}

}  // namespace spate
