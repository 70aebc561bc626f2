#pragma once

#include <functional>
#include <map>

#include "base/loop.h"
#include "gateway/routes/route.h"

namespace spate::gateway {

// Asks the controller whether NetworkPolicies let a client reach a Service, and remembers the answers for a short time.
class ClientVerdicts : NonCopyable {
 public:
  // A connection that waits for a verdict.
  class Waiter {
   public:
    virtual ~Waiter() = default;
    // The waiter has already been removed when this is called.
    virtual void on_verdict(bool allowed) = 0;
  };

  enum class Outcome : uint8_t { allowed, denied, unknown };

  ClientVerdicts(Loop& loop, std::function<void(const RouteClient&)> ask) : loop_(loop), ask_(std::move(ask)) {}

  // Also asks the controller, if the verdict is unknown or getting old.
  Outcome look_up(const RouteClient& client);
  // Call this after `look_up` has given `unknown`. Waiters are told in the order of their numbers.
  void add_waiter(const RouteClient& client, uint64_t number, Waiter& waiter);
  void remove_waiter(const RouteClient& client, uint64_t number);
  // Whether the latest answer for the client, however old, was a denial.
  bool was_denied(const RouteClient& client) const;

  void answer(const RouteClient& client, bool allowed);
  // Forgets the verdicts on all clients of one port.
  void forget(const std::string& service, const std::string& port);
  // Says whether there is a controller to ask. Each call with true asks the open questions again.
  void set_linked(bool linked);

  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Entry(Loop& loop, std::function<void()> ask) : asking(loop, std::move(ask)) {}

    bool allowed = false;
    Time answered_at = kLongAgo;
    Time denied_since = kNever;
    Time asked_at = kLongAgo;  // kLongAgo unless a question is in flight.
    std::map<uint64_t, Waiter*> waiters;
    Alarm asking;
  };

  Entry& entry_for(const RouteClient& client);
  void ask(const RouteClient& client);
  void prune();

  Loop& loop_;
  std::function<void(const RouteClient&)> ask_;
  std::map<RouteClient, Entry> entries_;
  size_t prune_at_ = 0;
  Time unlinked_at_ = kNever;  // kNever while there is a link.
};

}  // namespace spate::gateway
