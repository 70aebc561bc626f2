#include "gateway/proxy/shared_limit.h"

#include <algorithm>
#include <utility>

namespace spate::gateway {

SharedLimit::Share::Share(SharedLimit& limit, std::function<void()> shed)
    : limit_(limit), shed_(std::move(shed)), place_(limit.shares_.insert(limit.shares_.end(), this)) {}

SharedLimit::Share::~Share() {
  add(-used_);
  limit_.shares_.erase(place_);
}

void SharedLimit::Share::add(int64_t change) {
  used_ += change;
  limit_.used_ += change;
}

bool SharedLimit::Share::make_room() {
  if (limit_.used_ < limit_.most_) return true;
  const Share& largest = limit_.largest();
  if (largest.used_ <= used_ + 1) return false;
  largest.shed_();
  return true;
}

void SharedLimit::enforce() {
  while (is_exceeded()) largest().shed_();
}

SharedLimit::Share& SharedLimit::largest() const { return **std::ranges::max_element(shares_, {}, &Share::used_); }

}  // namespace spate::gateway
