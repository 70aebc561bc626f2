#include "gateway/link/server.h"

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/concurrency.h"
#include "gateway/proxy/socket_options.h"

namespace spate::link {
namespace {

constexpr size_t kLongestHello = 1024;
constexpr Duration kTimeForHello = 10s;
constexpr Duration kPauseWithoutDescriptors = 100ms;

// What a new leader is told of a route.
Route outline_of(const Route& route) {
  Route outline{.service = route.service};
  for (const RoutePort& port : route.ports) outline.ports.push_back({.name = port.name, .listen = port.listen});
  return outline;
}

}  // namespace

Server::Server(EventLoop& loop, std::unique_ptr<Descriptor> listener, ProxyOptions options, KeyChecker check_key)
    : loop_(loop),
      listener_(std::move(listener)),
      check_key_(std::move(check_key)),
      proxy_(loop, std::move(options),
             {.counts_changed =
                  [this](const std::string& service) {
                    changed_.insert(service);
                    reporter_.soon();
                  },
              .ask =
                  [this](const RouteClient& client) {
                    if (channel_) channel_->send(Question{client});
                  }}),
      acceptor_(loop, keep_accepting()) {
  proxy_.set_linked(false);
}

Task<> Server::keep_accepting() {
  for (;;) {
    gateway::SocketAddress peer;
    const int fd = accept4(listener_->fd(), peer.data(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
      const auto candidate = candidates_.emplace(candidates_.end(), peer.ip(),
                                                 std::make_unique<Channel>(std::make_unique<Stream>(loop_, fd)));
      candidate->checking = Running(loop_, check(*candidate), [this, candidate] { candidates_.erase(candidate); });
      if (candidates_.size() > kMostCandidates) drop_a_candidate();
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      co_await sleep_for(kPauseWithoutDescriptors);
    }
    // Waiting after each connection lets the proxy's sockets be served during a flood on this port.
    co_await listener_->readable();
  }
}

// Drops the oldest candidate of the address that has the most, so that a stranger's flood does not hit the controller.
void Server::drop_a_candidate() {
  std::map<std::string_view, int> counts;
  for (const Candidate& candidate : candidates_) ++counts[candidate.ip];
  candidates_.erase(std::ranges::max_element(candidates_, {}, [&](const Candidate& each) { return counts[each.ip]; }));
  ++rejected_;
}

Task<> Server::check(Candidate& candidate) {
  const auto accepted = co_await authenticate(*candidate.channel);
  if (accepted) co_return begin_link(std::move(candidate.channel), candidate.ip);
  ++rejected_;
  rejections_.failed(loop_.now(), "refused a link", accepted.error().message, {{"from", candidate.ip}});
}

Task<Result<>> Server::authenticate(Channel& channel) {
  const auto first = co_await with_timeout(kTimeForHello, channel.receive(kLongestHello));
  const Hello* hello = first ? std::get_if<Hello>(&*first) : nullptr;
  // The cause is always the same text, so that a stranger can neither write to the log nor flood it.
  if (hello == nullptr) co_return fail("the peer did not begin as a spate controller does");
  co_return co_await check_key_(Secret(hello->key));
}

void Server::begin_link(std::unique_ptr<Channel> channel, const std::string& ip) {
  serving_ = {};
  channel_ = std::move(channel);
  has_been_linked_ = true;
  log::info("linked to the controller", {{"from", ip}});
  Welcome welcome;
  for (const Route* route : proxy_.routes()) welcome.routes.push_back(outline_of(*route));
  channel_->send(welcome);
  for (const auto& [service, sent] : sent_) {
    if (proxy_.counts(service) != ConnectionCounts()) send_counts(service);
  }
  proxy_.set_linked(true);
  serving_ = Running(loop_, serve());
}

Task<> Server::serve() {
  for (;;) {
    auto message = co_await channel_->receive();
    if (!message) {
      log::info("the link to the controller ended; the routes stay", {{"cause", message.error().message}});
      break;
    }
    if (auto* set = std::get_if<SetRoute>(&*message)) {
      set_route(std::move(set->route));
    } else if (const auto* remove = std::get_if<RemoveRoute>(&*message)) {
      log::debug("removed a route", {{"service", remove->service}});
      proxy_.remove_route(remove->service);
      sent_.erase(remove->service);
    } else if (const auto* verdict = std::get_if<Verdict>(&*message)) {
      proxy_.answer(verdict->client, verdict->allowed);
    }
  }
  channel_.reset();
  proxy_.set_linked(false);
}

void Server::set_route(Route route) {
  const std::string service = route.service;
  log::debug("set a route", {{"service", service}});
  take_ports_from_others(route);
  // The proxy still has the totals of an earlier route, if some of that route's connections go on.
  sent_.try_emplace(service, proxy_.counts(service));
  const auto outcome = proxy_.set_route(std::move(route));
  send_counts(service);
  channel_->send(RouteSet{service, outcome ? "" : outcome.error().message});
}

// The controller alone gives out ports, so another route that has one of these ports is out of date.
void Server::take_ports_from_others(const Route& route) {
  const auto is_taken = [&route](const RoutePort& port) {
    return std::ranges::find(route.ports, port.listen, &RoutePort::listen) != route.ports.end();
  };
  for (const Route* other : proxy_.routes()) {
    if (other->service == route.service || std::ranges::none_of(other->ports, is_taken)) continue;
    Route rest = *other;
    std::erase_if(rest.ports, is_taken);
    // If one of the other ports fails, the controller has already been told.
    std::ignore = proxy_.set_route(std::move(rest));
  }
}

void Server::send_counts(const std::string& service) {
  ConnectionCounts counts = proxy_.counts(service);
  const ConnectionCounts before = std::exchange(sent_.at(service), counts);
  counts.arrived -= before.arrived;
  counts.refused -= before.refused;
  counts.timed_out -= before.timed_out;
  channel_->send(Counts{service, counts});
}

void Server::send_changed_counts() {
  for (const std::string& service : std::exchange(changed_, {})) {
    const auto sent = sent_.find(service);
    if (channel_ && sent != sent_.end() && sent->second != proxy_.counts(service)) send_counts(service);
  }
}

}  // namespace spate::link
