// The `nats-jetstream` trigger type, which scales on a JetStream consumer's pending and unacknowledged messages.

#include <memory>

#include "base/encoding.h"
#include "base/text.h"
#include "engine/ports/source.h"
#include "sources/nats/monitor.h"
#include "sources/queues/arrival_counter.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class JetStream final : public Source {
 public:
  void declare(Params& params) override {
    params.add(endpoint_, "natsServerMonitoringEndpoint", "A server's monitoring port, as host:port.")
        .from({kAuth, kMetadata})
        .required()
        .not_a_credential();
    params.add(account_.name, "account", "Account's name; `$G` if there are no accounts.")
        .from({kAuth, kMetadata})
        .tenant_may_set()
        .not_a_credential();
    params.add(account_.id, "accountID", "Account's id, if it differs from the name.")
        .from({kAuth, kMetadata})
        .tenant_may_set()
        .not_a_credential();
    params.add(name_.stream, "stream", "Stream that the consumer reads.").required().tenant_may_set();
    params.add(name_.consumer, "consumer", "Consumer whose lag is measured.").required().tenant_may_set();
    params.add(target_, "lagThreshold", "Messages of lag per replica.").above(0).or_default("10");
    params.add(activation_, "activationLagThreshold", "Active above this many messages of lag.").or_default("0");
    params.add(uses_https_, "useHttps", "Whether the monitoring port has TLS.").or_default("false");
  }

  void check(Params& params) override {
    if (params.missing("account") && params.missing("accountID")) {
      params.error("account", "is required without accountID", "set it to the account's name, or $G if there are none");
    }
    if (account_.id.empty()) account_.id = account_.name;
    if (!params.given("natsServerMonitoringEndpoint")) return;
    const auto address = parse_address(endpoint_, uses_https_ ? 443 : 80);
    if (!address) {
      return params.error("natsServerMonitoringEndpoint", address.error().message,
                          "write it as in nats.nats:8222, and set useHttps for TLS");
    }
    address_ = *address;
  }

  Result<> start(const SourceContext& context) override {
    const Url url{.scheme = uses_https_ ? "https" : "http", .address = address_};
    const std::string& ns = context.owner.meta.ns;
    monitor_ = context.services.get<nats::Monitors>().get(fingerprint({ns, url.shown(), account_.id, account_.name}),
                                                          context.services, url, account_, ns);
    return {};
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const nats::Backlog lag, co_await monitor_->lag(name_, leader_host_));
    Reading reading = simple_reading(metric_name("nats-jetstream-" + name_.stream), lag.messages, target_, activation_);
    if (lag.has_consumer) {
      set_queue(reading, state_of(lag));
      co_return reading;
    }
    // Workers often create their own consumer. It may skip existing messages, so ask for one worker at most.
    reading.metrics.front().value = std::min(lag.messages, target_);
    reading.mark_partial(fmt::format("stream {} has no consumer {} yet", quote(name_.stream), quote(name_.consumer)));
    co_return reading;
  }

  std::string describe() const override {
    return fmt::format("{} stream {} consumer {}", poll_group(), quote(name_.stream), quote(name_.consumer));
  }
  // All triggers of an account share one request.
  std::string poll_group() const override { return address_.text() + " account " + quote(account_.id); }
  Duration read_timeout() const override { return kHttpReadTimeout; }

 private:
  // The stream's own sequence would also count the subjects that the consumer filters out.
  QueueState state_of(const nats::Backlog& backlog) {
    QueueState state{.length = backlog.messages - backlog.unacknowledged, .in_flight = backlog.unacknowledged};
    if (backlog.deliveries) state.arrivals = arrivals_.advance(*backlog.deliveries + state.length);
    return state;
  }

  std::string endpoint_;
  Address address_;
  bool uses_https_ = false;
  nats::Account account_;
  nats::ConsumerName name_;
  double target_ = 0;
  double activation_ = 0;

  std::shared_ptr<nats::Monitor> monitor_;
  std::string leader_host_;
  ArrivalCounter arrivals_;
};

}  // namespace

void nats_jetstream(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "nats-jetstream",
       .summary =
           "A consumer's pending and unacknowledged messages, from `/jsz`. One request serves all of a namespace's "
           "triggers on one account. A stream or consumer that does not exist is a failed reading, with one exception: "
           "if the stream "
           "has messages and every server says that it lacks the consumer, the trigger asks for one replica, which may "
           "create it. Nothing is scaled in then, and `MetricsMissing` says so.\n\n"
           "In a cluster, spate reads the lag only from the consumer's leader. It looks for the leader at the "
           "endpoint's port, on the hosts that the servers advertise or have routes to, and on `<pod>.<endpoint>`. "
           "Unlike in KEDA, a server that is down does not fail the search, and a leader that has gone is replaced at "
           "once." +
           wait_target_note("A message that is delivered again arrives again."),
       .interval = 1s,
       .tested_on = "real NATS servers, alone and as a cluster",
       .make = [] { return std::make_unique<JetStream>(); },
       .traits = {.unit = "message", .queue = {{.arrivals = true, .in_flight = true}}}});
}

}  // namespace spate::sources
