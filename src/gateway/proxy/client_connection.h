#pragma once

#include "gateway/proxy/pipe.h"
#include "gateway/proxy/probe_matcher.h"
#include "gateway/proxy/service.h"

namespace spate::gateway {

// One client's connection, from when it is accepted until it is closed. It goes through the stages in their order, and
// skips those that its route does not call for.
class ClientConnection final : ClientVerdicts::Waiter, NonCopyable {
 public:
  ClientConnection(ProxiedService& service, ProxiedPort& port, std::string ip);

  // `place` is where the Service keeps this object.
  void start(int fd, std::list<ClientConnection>::iterator place);
  // Called by the port when it is this connection's turn.
  void connect(std::shared_ptr<Backend> backend, Duration timeout);
  // Adapts to the Service's new route.
  void follow_route(const Route& before);
  // Closes both sides, with a reset for each that may be missing bytes.
  void abort();
  // Aborts because of a limit, and counts that.
  void refuse();

  bool waits_at(const ProxiedPort& port) const { return port_ == &port; }
  bool is_open_to(const Address& backend) const { return backend_ && backend_->address() == backend && !is_idle_; }
  bool has_unfinished_reply() const { return stage_ == Stage::relaying && !to_client_.finished(); }
  bool was_denied() const { return context().verdicts.was_denied(*unchecked_client_); }
  int64_t waiting_bytes() const { return waiting_bytes_; }

 private:
  enum class Stage : uint8_t {
    accepted,
    checking,    // Waits for the verdict on its address.
    sniffing,    // Reads the first request, to see whether that is a probe.
    queued,      // Waits for a backend.
    connecting,  // Goes back to `queued` if the backend does not take it.
    relaying,
    answered,  // A probe that the gateway has answered itself. Waits for the client to close.
    closed,
  };

  void on_client_event();
  void on_backend_event();
  void on_alarm();
  void on_verdict(bool allowed) override;

  void check_client();
  void pass_check();
  void begin_sniffing();
  void sniff();
  void seek_backend();
  void enqueue();
  void watch_queued_client();
  void finish_connect(bool timed_out);
  void relay();
  void answer_probe();
  void watch_idleness(Time time);
  void time_out();
  void close();

  // Leaves the lists that belong to the present stage, and brings the counts up to date.
  void enter(Stage stage);
  void update_counts();
  void set_waiting_bytes(int64_t bytes);
  void observe_request(std::string_view bytes);

  ProxyContext& context() const { return service_.context_; }
  const ConnectionRules& rules() const { return service_.route().rules; }
  Time now() const { return context().loop.now(); }
  Time hold_deadline() const;
  // Whether losing this connection is a loss to the Service. That of a probe or a denied client is not.
  bool is_worth_reporting() const;
  bool is_probe() const { return from_probe_source_ || finding_ == ProbeMatcher::Finding::probe; }

  ProxiedService& service_;
  ProxiedPort* port_;  // Null once the connection no longer needs its port, which may then go.
  std::list<ClientConnection>::iterator place_;
  const uint64_t number_;
  const std::string ip_;
  const double weight_;
  const Time accepted_at_;
  const bool from_probe_source_;

  Stage stage_ = Stage::accepted;
  ProbeMatcher::Finding finding_ = ProbeMatcher::Finding::none;  // For the latest request.
  bool is_idle_ = false;
  bool counts_as_open_ = false;
  bool counts_as_held_ = false;
  int64_t waiting_bytes_ = 0;
  Time connect_began_;
  Time active_at_;
  std::unique_ptr<RouteClient> unchecked_client_;  // Set while `checking`.
  std::unique_ptr<ProbeMatcher> matcher_;
  std::shared_ptr<Backend> backend_;  // Set while `connecting` or `relaying`.

  PolledSocket client_socket_;
  PolledSocket backend_socket_;
  Pipe to_backend_{client_socket_, backend_socket_};
  Pipe to_client_{backend_socket_, client_socket_};
  Alarm alarm_;  // The time limit of the present stage.
};

}  // namespace spate::gateway
