#include "gateway/proxy/client_verdicts.h"

namespace spate::gateway {
namespace {

constexpr Duration kVerdictLifetime = 2s;
// A busy client's verdict is renewed at this age, so that its connections never wait for the controller.
constexpr Duration kRenewAfter = 1s;
// A lost link takes some seconds to be noticed. So without a link, a client may pass if it was allowed up to this long
// before the loss. An older verdict is not trusted, because another pod may have the address by now.
constexpr Duration kGoodBeforeLinkLoss = 30s;

// A new pod may connect before the controller knows its address, so a denial is final only after this long.
constexpr Duration kDenialGrace = 3s;
constexpr Duration kAskAgainAfterDenial = 250ms;
// After this long without a denial, the address gets a new grace period, because it may be a new pod's.
constexpr Duration kDenialForgottenAfter = 10s;
constexpr Duration kAnswerTimeout = 10s;

// The cache holds up to twice this many clients, besides those that have a connection waiting.
constexpr size_t kKeptWhenPruned = 4096;

}  // namespace

ClientVerdicts::Outcome ClientVerdicts::look_up(const RouteClient& client) {
  Entry& entry = entry_for(client);
  const Time now = loop_.now();
  const Duration age = now - entry.answered_at;
  if (age >= (entry.allowed ? kRenewAfter : kAskAgainAfterDenial) && now - entry.asked_at >= kAnswerTimeout)
    entry.asking.soon();
  if (entry.allowed) {
    const bool outlives_link = unlinked_at_ != kNever && unlinked_at_ - entry.answered_at < kGoodBeforeLinkLoss;
    return age < kVerdictLifetime || outlives_link ? Outcome::allowed : Outcome::unknown;
  }
  const bool is_final = entry.denied_since != kNever && entry.answered_at - entry.denied_since >= kDenialGrace;
  return is_final && age < kVerdictLifetime ? Outcome::denied : Outcome::unknown;
}

void ClientVerdicts::add_waiter(const RouteClient& client, uint64_t number, Waiter& waiter) {
  Entry& entry = entry_for(client);
  entry.waiters.emplace(number, &waiter);
  if (entry.asking.pending()) return;
  const bool in_flight = entry.asked_at != kLongAgo;
  entry.asking.at(in_flight ? entry.asked_at + kAnswerTimeout : entry.answered_at + kAskAgainAfterDenial);
}

void ClientVerdicts::remove_waiter(const RouteClient& client, uint64_t number) {
  const auto found = entries_.find(client);
  if (found == entries_.end()) return;
  found->second.waiters.erase(number);
  if (found->second.waiters.empty()) found->second.asking.cancel();
}

bool ClientVerdicts::was_denied(const RouteClient& client) const {
  const auto found = entries_.find(client);
  return found != entries_.end() && found->second.denied_since != kNever;
}

void ClientVerdicts::answer(const RouteClient& client, bool allowed) {
  const auto found = entries_.find(client);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  const Time now = loop_.now();
  if (allowed) {
    entry.denied_since = kNever;
  } else if (entry.denied_since == kNever || now - entry.answered_at > kDenialForgottenAfter) {
    entry.denied_since = now;
  }
  entry.allowed = allowed;
  entry.answered_at = now;
  entry.asked_at = kLongAgo;
  entry.asking.cancel();
  if (entry.waiters.empty()) return;
  if (!allowed && now - entry.denied_since < kDenialGrace) return entry.asking.at(now + kAskAgainAfterDenial);
  while (!entry.waiters.empty()) entry.waiters.extract(entry.waiters.begin()).mapped()->on_verdict(allowed);
}

void ClientVerdicts::forget(const std::string& service, const std::string& port) {
  for (auto each = entries_.lower_bound({service, port});
       each != entries_.end() && each->first.service == service && each->first.port == port; ++each) {
    each->second.allowed = false;
    each->second.answered_at = kLongAgo;
  }
}

void ClientVerdicts::set_linked(bool linked) {
  if (!linked && unlinked_at_ == kNever) unlinked_at_ = loop_.now();
  if (!linked) return;
  unlinked_at_ = kNever;
  for (auto& [client, entry] : entries_) {
    entry.asked_at = kLongAgo;
    if (!entry.waiters.empty()) entry.asking.soon();
  }
}

ClientVerdicts::Entry& ClientVerdicts::entry_for(const RouteClient& client) {
  if (const auto found = entries_.find(client); found != entries_.end()) return found->second;
  if (entries_.size() >= prune_at_) prune();
  return entries_.try_emplace(client, loop_, [this, client] { ask(client); }).first->second;
}

void ClientVerdicts::ask(const RouteClient& client) {
  if (unlinked_at_ != kNever) return;
  Entry& entry = entries_.at(client);
  entry.asked_at = loop_.now();
  if (!entry.waiters.empty()) entry.asking.after(kAnswerTimeout);
  ask_(client);
}

// Allowed clients are the last to go, because they need their verdicts if the link is lost.
void ClientVerdicts::prune() {
  for (const bool even_allowed : {false, true}) {
    if (entries_.size() <= kKeptWhenPruned) break;
    std::erase_if(entries_, [even_allowed](const auto& item) {
      return item.second.waiters.empty() && (even_allowed || !item.second.allowed);
    });
  }
  prune_at_ = entries_.size() + kKeptWhenPruned;
}

}  // namespace spate::gateway
