#include "gateway/proxy/backend_pool.h"

#include <algorithm>

#include "base/text.h"

namespace spate::gateway {
namespace {

// The smallest listen backlog in common use is 5.
constexpr int64_t kFewestConnects = 4;
constexpr int64_t kMostConnects = 256;
constexpr int64_t kSuccessesPerExtraConnect = 256;

constexpr Duration kShortestTimeout = 25ms;
constexpr Duration kLongestTimeout = 3s;
// A connection does not wait longer for a failing backend while a healthy one could take it.
constexpr Duration kLongestTimeoutBesideHealthy = 250ms;

constexpr Duration kFirstRest = 2ms;
constexpr Duration kLongestRest = 100ms;
constexpr Duration kLongestRestBesideHealthy = 2s;

}  // namespace

void Backend::succeeded(Duration took) {
  ++relaying_;
  failures_ = 0;
  successes_ = std::min(successes_ + 1, kMostConnects * kSuccessesPerExtraConnect);
  connect_timeout_ = std::min(3 * took, kLongestTimeout);
}

void Backend::failed(Time began, Time now, bool timed_out) {
  if (began < failed_at_) return;
  failed_at_ = now;
  ++failures_;
  successes_ /= 2;
  if (timed_out) connect_timeout_ = std::min(2 * std::max(connect_timeout_, kShortestTimeout), kLongestTimeout);
}

bool Backend::has_room() const {
  return connecting_ < (is_healthy() ? kFewestConnects + successes_ / kSuccessesPerExtraConnect : 1);
}

Time Backend::usable_at(bool has_alternative) const {
  if (is_healthy()) return kLongAgo;
  const Duration rest = kFirstRest * (1 << std::min(failures_ - 1, 16));
  return failed_at_ + std::min(rest, has_alternative ? kLongestRestBesideHealthy : kLongestRest);
}

Result<> BackendPool::set(const std::vector<Address>& addresses) {
  Result<> outcome;
  const auto before = std::exchange(backends_, {});
  for (const auto& backend : before) backend->is_listed_ = false;
  for (const Address& address : addresses) {
    const auto known = std::ranges::find(before, address, &Backend::address_);
    if (known != before.end()) {
      backends_.emplace_back(*known)->is_listed_ = true;
    } else if (const auto target = SocketAddress::from(address)) {
      backends_.push_back(std::make_shared<Backend>(address, *target));
    } else {
      outcome = fail("the backend {} is not an IP address", quote(address.host));
    }
  }
  return outcome;
}

bool BackendPool::has_healthy() const { return std::ranges::any_of(backends_, &Backend::is_healthy); }

BackendPool::Pick BackendPool::pick(Time now) {
  const auto connections = [](const Backend& backend) { return backend.connecting_ + backend.relaying_; };
  const bool has_alternative = has_healthy();
  Pick pick;
  const size_t start = turn_;
  for (size_t step = 0; step < backends_.size(); ++step) {
    const size_t index = (start + step) % backends_.size();
    const auto& backend = backends_[index];
    if (!backend->has_room()) continue;
    if (const Time usable_at = backend->usable_at(has_alternative); usable_at > now) {
      pick.try_again_at = std::min(pick.try_again_at, usable_at);
    } else if (!pick.backend || connections(*backend) < connections(*pick.backend)) {
      pick.backend = backend;
      turn_ = index + 1;
    }
  }
  if (!pick.backend) return pick;
  pick.timeout = std::max(pick.backend->connect_timeout_, kShortestTimeout);
  if (has_alternative && !pick.backend->is_healthy())
    pick.timeout = std::min(pick.timeout, kLongestTimeoutBesideHealthy);
  return pick;
}

}  // namespace spate::gateway
