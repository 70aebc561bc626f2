#include "gateway/proxy/client_connection.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>

namespace spate::gateway {
namespace {

using Finding = ProbeMatcher::Finding;

// How long a client has to show that it is a probe, and to close after the gateway's answer.
constexpr Duration kTimeForProbe = 1s;
// Probes do not count against `max_held`, so they must not pile up behind pods that take no connections.
constexpr Duration kLongestProbeHold = 10s;
// Many clients notice that the server has closed a pooled connection only when they next want it. Such a connection
// must not keep the target awake, so it has this idle timeout.
constexpr Duration kIdleTimeoutAfterBackendEnd = 1s;

constexpr std::string_view kProbeAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

}  // namespace

ClientConnection::ClientConnection(ProxiedService& service, ProxiedPort& port, std::string ip)
    : service_(service),
      port_(&port),
      number_(context().next_connection_number++),
      ip_(std::move(ip)),
      weight_(service.route().weight),
      accepted_at_(now()),
      from_probe_source_(service.is_probe_source(ip_)),
      client_socket_(service.sockets_, [this] { on_client_event(); }),
      backend_socket_(service.sockets_, [this] { on_backend_event(); }),
      alarm_(context().loop, [this] { on_alarm(); }) {}

void ClientConnection::start(int fd, std::list<ClientConnection>::iterator place) {
  place_ = place;
  if (!client_socket_.open(fd)) return refuse();
  if (service_.route().checks_clients) return check_client();
  pass_check();
}

void ClientConnection::on_client_event() {
  switch (stage_) {
    case Stage::relaying: return relay();
    case Stage::sniffing: return sniff();
    case Stage::answered:
      to_backend_.discard();
      if (to_backend_.source_ended() || client_socket_.failed) close();
      return;
    default: return watch_queued_client();
  }
}

void ClientConnection::on_backend_event() {
  if (stage_ == Stage::relaying) return relay();
  if (backend_socket_.writable || backend_socket_.failed) finish_connect(/*timed_out=*/false);
}

void ClientConnection::on_alarm() {
  switch (stage_) {
    case Stage::checking:
    case Stage::queued: return time_out();
    case Stage::sniffing:
      // After a stall of this process, a request may have come whose event has not been handled yet.
      client_socket_.readable = true;
      sniff();
      if (stage_ != Stage::sniffing) return;
      return from_probe_source_ && port_->backends.empty() ? close() : seek_backend();
    case Stage::connecting: {
      // Likewise, the connect may have succeeded during a stall.
      pollfd connected{.fd = backend_socket_.fd(), .events = POLLOUT};
      backend_socket_.writable = poll(&connected, 1, 0) == 1 && connected.revents == POLLOUT;
      return finish_connect(/*timed_out=*/!backend_socket_.writable);
    }
    case Stage::relaying: return watch_idleness(now());
    default: return close();
  }
}

void ClientConnection::check_client() {
  RouteClient client{.service = service_.route().service, .port = port_->name, .ip = ip_};
  ClientVerdicts& verdicts = context().verdicts;
  const auto outcome = verdicts.look_up(client);
  if (outcome == ClientVerdicts::Outcome::denied) return abort();
  if (outcome == ClientVerdicts::Outcome::allowed) return pass_check();
  // A connection that was already held is within the limits, so only a new one needs room.
  if (stage_ == Stage::accepted && !service_.make_room_for_unchecked(verdicts.was_denied(client))) return abort();
  enter(Stage::checking);
  verdicts.add_waiter(client, number_, *this);
  unchecked_client_ = std::make_unique<RouteClient>(std::move(client));
  service_.unchecked_.emplace(number_, this);
  alarm_.at(hold_deadline());
}

void ClientConnection::on_verdict(bool allowed) { allowed ? pass_check() : abort(); }

void ClientConnection::pass_check() {
  const bool needs_request = from_probe_source_ ? port_->backends.empty() : !rules().probe_paths.empty();
  if (needs_request && finding_ == Finding::none && !counts_as_held_) return begin_sniffing();
  seek_backend();
}

void ClientConnection::begin_sniffing() {
  if (!matcher_) matcher_ = std::make_unique<ProbeMatcher>();
  enter(Stage::sniffing);
  alarm_.after(kTimeForProbe);
  sniff();
}

void ClientConnection::sniff() {
  // Any whole request from a probe source gets the answer, so there the path does not decide.
  const auto is_decided = [this] {
    return from_probe_source_ ? matcher_->saw_request() || matcher_->gave_up() : finding_ != Finding::none;
  };
  while (!is_decided()) {
    const std::string_view bytes = to_backend_.read_ahead();
    if (bytes.empty()) break;
    observe_request(bytes);
  }
  if (client_socket_.failed) return abort();
  if (is_decided()) return seek_backend();
  if (to_backend_.source_ended()) return close();
  set_waiting_bytes(to_backend_.waiting_bytes());
}

void ClientConnection::observe_request(std::string_view bytes) {
  const Finding finding = matcher_->feed(bytes, rules().probe_paths);
  if (finding == Finding::none) return;
  finding_ = finding;
  update_counts();
}

void ClientConnection::seek_backend() {
  if (is_probe() && port_->backends.empty()) return answer_probe();
  if (!is_probe() && !counts_as_held_ && !service_.can_hold(*port_)) return refuse();
  enqueue();
  ProxiedPort& port = *port_;
  // A new connection has had no event yet. Any other may have got bytes, or been closed, at an earlier stage.
  if (client_socket_.writable) watch_queued_client();
  port.dispatch();
}

void ClientConnection::enqueue() {
  enter(Stage::queued);
  port_->queue.emplace(number_, this);
  alarm_.at(hold_deadline());
}

// The client's bytes stay in the kernel until there is a backend. A client that has closed after sending some cannot be
// told from one that has only half-closed and awaits its answer, so it stays until a reset or its deadline.
void ClientConnection::watch_queued_client() {
  if (client_socket_.failed) return abort();
  if (!client_socket_.readable && !to_backend_.is_blocked()) return;
  set_waiting_bytes(to_backend_.waiting_bytes());
  // With a pod at hand even a client that sent nothing is passed on, because the server may speak first.
  if (client_socket_.peer_finished && waiting_bytes_ == 0 && !port_->backends.has_healthy()) close();
}

void ClientConnection::connect(std::shared_ptr<Backend> backend, Duration timeout) {
  enter(Stage::connecting);
  backend_ = std::move(backend);
  backend_->begin_connect();
  connect_began_ = now();
  alarm_.at(connect_began_ + timeout);
  SocketAddress target = backend_->target();
  const int fd = socket(target.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd >= 0) {
    set_relay_options(fd);
    limit_receive_buffer(fd);
    const bool began = ::connect(fd, target.data(), target.size) == 0 || errno == EINPROGRESS;
    if (backend_socket_.open(fd) && began) return;
  }
  backend_->failed(connect_began_, now(), /*timed_out=*/false);
  enqueue();
}

void ClientConnection::finish_connect(bool timed_out) {
  const Time time = now();
  if (timed_out || backend_socket_.failed) {
    backend_->failed(connect_began_, time, timed_out);
    if (time >= hold_deadline()) return time_out();
    enqueue();
    return watch_queued_client();
  }
  backend_->succeeded(time - connect_began_);
  active_at_ = time;
  enter(Stage::relaying);
  watch_idleness(time);
  relay();
}

void ClientConnection::relay() {
  Pipe::Observer observer;
  if (matcher_ && !from_probe_source_) observer = [this](std::string_view bytes) { observe_request(bytes); };
  const bool had_backend_ended = to_client_.finished();
  // The reply comes second, so that what a backend sent before its reset still reaches the client.
  const bool sent = to_backend_.pump(observer);
  const bool received = to_client_.pump();
  if (client_socket_.failed || backend_socket_.failed) return abort();
  if (to_backend_.finished() && to_client_.finished()) return close();
  if (sent || received) {
    active_at_ = now();
    // A pod that is being stopped may say so on its idle connections, as with HTTP/2's GOAWAY. That must wake nothing.
    if (is_idle_ && service_.has_backend(backend_->address())) watch_idleness(active_at_);
  }
  if (to_client_.finished() && !had_backend_ended && !is_idle_) watch_idleness(now());
  const auto stuck_in = [](const Pipe& pipe) {
    return pipe.is_blocked() ? pipe.waiting_bytes() + kMostUnsentBytes : 0;
  };
  set_waiting_bytes(stuck_in(to_backend_) + stuck_in(to_client_));
}

// The alarm is not moved for each byte. When it fires, it is set again for what is left of the timeout.
void ClientConnection::watch_idleness(Time time) {
  const Duration timeout = to_client_.finished() ? kIdleTimeoutAfterBackendEnd : rules().idle_timeout;
  const Time idle_at = timeout > Duration::zero() ? active_at_ + timeout : kNever;
  is_idle_ = idle_at <= time;
  alarm_.at(is_idle_ ? kNever : idle_at);
  update_counts();
}

void ClientConnection::answer_probe() {
  if (!matcher_ || !(matcher_->saw_request() || matcher_->gave_up())) return begin_sniffing();
  if (matcher_->saw_request()) send(client_socket_.fd(), kProbeAnswer.data(), kProbeAnswer.size(), MSG_NOSIGNAL);
  // Closing at once would send a reset if more bytes came, and the client might then lose the answer.
  shutdown(client_socket_.fd(), SHUT_WR);
  enter(Stage::answered);
  set_waiting_bytes(0);
  alarm_.after(kTimeForProbe);
  to_backend_.discard();
  if (to_backend_.source_ended()) close();
}

void ClientConnection::follow_route(const Route& before) {
  const Route& route = service_.route();
  if (stage_ == Stage::relaying && route.rules.idle_timeout != before.rules.idle_timeout) watch_idleness(now());
  if (port_ == nullptr) return;
  if (stage_ == Stage::connecting && !backend_->is_listed()) enqueue();
  if (port_->needs_new_verdicts && stage_ != Stage::checking) check_client();
  if (!route.checks_clients && stage_ == Stage::checking) pass_check();
  if (stage_ == Stage::queued && is_probe() && port_->backends.empty()) answer_probe();
  if (stage_ == Stage::queued || stage_ == Stage::checking) alarm_.at(hold_deadline());
}

Time ClientConnection::hold_deadline() const {
  return accepted_at_ + (is_probe() ? std::min(rules().hold_timeout, kLongestProbeHold) : rules().hold_timeout);
}

bool ClientConnection::is_worth_reporting() const {
  return !is_probe() && (stage_ != Stage::checking || !was_denied());
}

void ClientConnection::time_out() {
  if (is_worth_reporting()) service_.counter_.timed_out();
  abort();
}

void ClientConnection::refuse() {
  if (is_worth_reporting()) service_.counter_.refused();
  abort();
}

void ClientConnection::abort() {
  // A client's stream that is complete gets no reset, which would throw away what the kernel has yet to send.
  if (!to_client_.finished()) client_socket_.reset();
  backend_socket_.reset();
  close();
}

void ClientConnection::close() {
  enter(Stage::closed);
  client_socket_.close();
  set_waiting_bytes(0);
  service_.retire(place_);
}

void ClientConnection::enter(Stage stage) {
  alarm_.cancel();
  switch (std::exchange(stage_, stage)) {
    case Stage::checking:
      context().verdicts.remove_waiter(*unchecked_client_, number_);
      unchecked_client_.reset();
      service_.unchecked_.erase(number_);
      break;
    case Stage::queued: port_->queue.erase(number_); break;
    case Stage::connecting:
      backend_->end_connect();
      if (!port_->queue.empty() || stage == Stage::queued) port_->dispatch_soon();
      break;
    case Stage::relaying: backend_->end_relay(); break;
    default: break;
  }
  if (stage != Stage::relaying) {
    backend_socket_.close();
    backend_.reset();
  }
  backend_socket_.goes_first = stage == Stage::connecting;
  if (stage >= Stage::relaying) port_ = nullptr;
  update_counts();
}

void ClientConnection::update_counts() {
  // A held connection goes on counting while its client is checked anew, so that the target does not look idle.
  const bool held = stage_ == Stage::checking ? counts_as_held_
                                              : (stage_ == Stage::queued || stage_ == Stage::connecting) && !is_probe();
  const bool open = held || (stage_ == Stage::relaying && !is_probe() && !is_idle_);
  ConnectionCounter& counter = service_.counter_;
  if (std::exchange(counts_as_held_, held) != held) counter.add_held(held ? 1 : -1);
  if (std::exchange(counts_as_open_, open) == open) return;
  open ? counter.opened(weight_, /*is_urgent=*/held && port_->backends.empty()) : counter.closed(weight_);
}

void ClientConnection::set_waiting_bytes(int64_t bytes) {
  service_.waiting_bytes_share_.add(bytes - std::exchange(waiting_bytes_, bytes));
  if (context().waiting_bytes.is_exceeded()) context().enforce_waiting_bytes.soon();
}

}  // namespace spate::gateway
