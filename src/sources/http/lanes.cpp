#include "sources/http/lanes.h"

#include "base/stall_tolerant_wait.h"
#include "net/http/pool.h"
#include "sources/http/budget.h"

namespace spate {

static_assert(2 * (RequestLanes::kWidth.shared + RequestLanes::kWidth.reserve) <= HttpPool::kMostConnections,
              "a request that has a place in a lane must be able to get a connection");

// The state of one call of `run`.
struct RequestLanes::Attempt {
  const Ticket& ticket;
  const Send& send;
  std::shared_ptr<Lanes> lanes;
  std::string group;  // The tenant and its track record: the name that it queues under.
  std::optional<Time> sent_at;
  Signal changed;
  std::optional<Semaphore::Permit> slow_place;
};

RequestLanes::RequestLanes(ServiceLocator& services) : loop_(services.loop()), budget_(services.get<RequestBudget>()) {}

Task<Result<HttpResponse>> RequestLanes::run(Ticket ticket, Send send) {
  Attempt attempt{ticket, send, servers_.get(ticket.server), ticket.tenant + ticket.record.group()};
  if (ticket.record.is_slow()) {
    attempt.slow_place = co_await attempt.lanes->slow.acquire(attempt.group);
  } else if (auto reply = co_await start_in_quick_lane(attempt)) {
    co_return std::move(*reply);
  }
  co_await budget_.wait_for_turn(ticket.budget, attempt.group);
  co_return co_await send_and_record(attempt);
}

// Returns no reply if the request was cancelled. The request then holds a place in the slow lane, and must be resent.
Task<std::optional<Result<HttpResponse>>> RequestLanes::start_in_quick_lane(Attempt& attempt) {
  const Ticket& ticket = attempt.ticket;
  auto quick_place = co_await attempt.lanes->quick.acquire(attempt.group);
  co_await budget_.wait_for_turn(ticket.budget, attempt.group);

  const auto wake = [&attempt] { attempt.changed.notify_all(); };
  std::optional<Result<HttpResponse>> reply;
  Running sending(loop_, detail::store(send_and_record(attempt), reply), wake);
  while (!reply && !attempt.sent_at) co_await attempt.changed.wait();
  // A change without a reply means that the request was sent again, on another connection.
  for (bool just_sent = true; !reply && just_sent;) just_sent = co_await stall_tolerant_wait(attempt.changed, kSlow);
  if (reply) co_return reply;

  // If the slow lane has room, the place is granted during the `yield` below.
  const Running moving(loop_, detail::store(attempt.lanes->slow.acquire(attempt.group), attempt.slow_place), wake);
  co_await yield();
  if (reply || attempt.slow_place || !ticket.repeatable) {
    if (attempt.slow_place) quick_place.reset();
    while (!reply) co_await attempt.changed.wait();
    co_return reply;
  }

  sending = {};
  quick_place.reset();
  // The original timeout still applies, so waiting for the slow lane does not delay the report of a hung request.
  const Time deadline = *attempt.sent_at + ticket.timeout;
  while (!attempt.slow_place && loop_.now() < deadline) co_await attempt.changed.wait(deadline);
  if (attempt.slow_place) co_return std::nullopt;
  ticket.record.note_timeout();
  co_return fail(Error("no answer within " + describe(ticket.timeout), ErrorKind::timed_out));
}

Task<Result<HttpResponse>> RequestLanes::send_and_record(Attempt& attempt) {
  const Time began = loop_.now();
  attempt.sent_at.reset();
  auto reply = co_await attempt.send([this, &attempt] {
    attempt.sent_at = loop_.now();
    attempt.changed.notify_all();
  });
  attempt.ticket.record.note(reply.has_value(), loop_.now() - attempt.sent_at.value_or(began) >= kSlow);
  co_return reply;
}

}  // namespace spate
