// The `rabbitmq` trigger, which scales on a queue's length or message rates, read over AMQP or from the management API.

#include <memory>

#include "base/text.h"
#include "sources/auth/tls_params.h"
#include "sources/azure/workload_identity.h"
#include "sources/frameworks/celery_amqp.h"
#include "sources/http/oauth.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/queues/arrival_counter.h"
#include "sources/queues/wait_target.h"
#include "sources/rabbitmq/amqp_broker.h"
#include "sources/rabbitmq/consumers.h"
#include "sources/rabbitmq/management.h"

namespace spate::sources {
namespace {

constexpr double kDefaultTarget = 20;
constexpr const char* kUseTheApi = "give the management API as host, as in http://name:15672/vhost";

class RabbitMq final : public HttpSource {
 public:
  void declare(Params& params) override {
    declare_measure(params);
    declare_access(params);
  }

  void check(Params& params) override {
    check_target(params);
    check_credentials(params);
    if (!azure_resource_.empty()) check_azure_identity(params);
    if (!query_.is_regex && query_.queue.size() > amqp::kLongestName) {
      params.error("queueName", "is longer than the 255 bytes that a queue's name may have", "correct it");
    }
    if (params.given("host")) check_host(params);
    if (host_ ? host_->is_amqp() : protocol_ == "amqp") refuse_what_needs_http(params);
  }

  void refine(TriggerTraits& traits) const override {
    const bool over_http = host_ ? !host_->is_amqp() : protocol_ == "http";
    if (!over_http || query_.ready_only) traits.counts = TriggerTraits::Counts::waiting;
    if (mode_ == "MessageRate") traits.counts = TriggerTraits::Counts::rate;
    if (!over_http) traits.queue = kLengthOnly;
    if (mode_.empty() || mode_ == rabbitmq::kQueueLength) return;
    traits.unit = "";
    traits.queue.reset();
  }

  Result<> start(const SourceContext& context) override {
    if (!host_) return fail("host is not set");
    if (timeout_ == 0s) timeout_.reset();
    services_ = &context.services;
    if (!host_->is_amqp()) return HttpSource::start(context);
    TRY(endpoint_, rabbitmq::amqp_endpoint(*host_, tls_settings()));
    broker_ = amqp::Broker::shared(context.services, endpoint_, timeout_);
    return {};
  }

  Task<Result<Reading>> read() override {
    rabbitmq::QueueStats stats;
    if (broker_) {
      CO_TRY(const amqp::QueueState queue, co_await broker_->count(query_.queue));
      stats.messages = queue.messages;
    } else {
      CO_TRY(stats, co_await rabbitmq::read_management(requests(), prepared(), query_));
    }
    const auto [value, active, stalled] = rabbitmq::measure(mode_, stats, activation_);
    const std::string name = "rabbitmq-" + replace_all(percent_encode(query_.queue), "%20", "+");
    Reading reading{.metrics = {{metric_name(name), value, *target_}}, .active = active};
    // With `max`, the two figures may come from different queues, so the unacknowledged count is not reported.
    if (mode_ == rabbitmq::kQueueLength && query_.operation != "max")
      reading.metrics.front().taken = stats.unacknowledged;
    if (!broker_) {
      set_queue(reading, {.length = stats.totals.ready,
                          .in_flight = stats.totals.unacknowledged,
                          .arrivals = arrivals_.advance(stats.totals.published, stats.totals.counters),
                          .staleness = rabbitmq::kStatsInterval});
    }
    if (stalled) reading.mark_partial("there is work but no delivery, so there is no rate to divide by");
    if (stats.partial) reading.mark_partial("some of the matching queues have no message count");
    co_return reading;
  }

  std::shared_ptr<WorkerProbe> worker_probe() override {
    if (probe_) return probe_;
    probe_ = broker_ ? frameworks::celery::probe_on_rabbitmq(*services_, endpoint_, broker_, query_.queue)
                     : rabbitmq::probe_consumers(services_->loop(), requests(), prepared(), *host_, query_);
    return probe_;
  }

  std::string describe() const override {
    return fmt::format("{}{} {}", host_ ? host_->url.address.text() + " vhost " + quote(host_->vhost) + " " : "",
                       query_.is_regex ? "queues matching" : "queue", quote(query_.queue));
  }

  std::optional<Duration> interval() const override {
    return host_ && !host_->is_amqp() ? std::optional(rabbitmq::kStatsInterval) : std::nullopt;
  }

 private:
  Result<HttpCall> prepare(const SourceContext& context) override {
    HttpCall call{{.url = rabbitmq::management_url(*host_, query_),
                   .route = std::make_shared<HttpRoute>(HttpRoute{.tls = tls_settings()}),
                   .timeout = timeout_}};
    if (!oauth_.token_url.empty()) {
      oauth_.tls = tls_settings();
      oauth_.timeout = timeout_;
      call.signer = token_signer(context.services.get<OAuthTokens>().token_for(oauth_));
    } else if (azure_identity_) {
      call.signer =
          context.services.get<azure::WorkloadIdentity>().signer(*azure_identity_, {azure::scope_of(azure_resource_)});
    }
    return call;
  }

  void declare_measure(Params& params) {
    params.add(query_.queue, "queueName", "Queue to measure, or a pattern with `useRegex`.")
        .required()
        .tenant_may_set();
    params.add(mode_, "mode", "What to measure. All but `QueueLength` need the management API.")
        .one_of(rabbitmq::mode_names())
        .tenant_may_set();
    params
        .add(target_, "value",
             "Target per replica, in the mode's unit. If neither this nor `mode` is set, the target is 20 messages.")
        .above(0);
    params.add(activation_, "activationValue", "Active above this value.").or_default("0");
    params.add(old_target_, "queueLength", "Messages per replica; the old form of `mode` and `value`.").above(0);
    params.add(query_.ready_only, "excludeUnacknowledged", "Count only messages that are ready, as AMQP always does.")
        .or_default("false")
        .tenant_may_set();
    params
        .add(query_.is_regex, "useRegex",
             "Treat `queueName` as a regular expression, and measure all the vhost's queues that match.")
        .or_default("false")
        .tenant_may_set();
    params.add(query_.operation, "operation", "How to merge the queues that match.")
        .one_of({"sum", "max", "avg"})
        .or_default("sum")
        .tenant_may_set();
    params.add(query_.page_size, "pageSize", "Matching queues per request, up to 500. Up to 200 pages are read.")
        .at_least(1)
        .or_default("100")
        .tenant_may_set();
  }

  void declare_access(Params& params) {
    params.add(host_text_, "host", "URL of the broker or of its management API, ending in the vhost.")
        .from({kMetadata, kAuth, kEnv})
        .required();
    params.add(protocol_, "protocol", "Must agree with the scheme of `host`.")
        .from({kMetadata, kAuth})
        .one_of({"auto", "amqp", "http"})
        .or_default("auto")
        .tenant_may_set();
    params.add(vhost_name_, "vhostName", "Replaces the vhost in `host`.")
        .from({kMetadata, kAuth})
        .tenant_may_set()
        .not_a_credential();
    params.add(username_, "username", "Replaces the user in `host`.").from({kAuth, kEnv}).tenant_may_set();
    params.add(password_, "password", "Replaces the password in `host`.").from({kAuth, kEnv}).tenant_may_set();
    tls_.declare_switch(params,
                        "Whether to use `ca`, `cert` and `key`. TLS itself is turned on by the scheme of `host`.");
    tls_.declare(params);
    declare_timeout(params, timeout_);
    oauth_.declare(params);
    params
        .add(azure_resource_, "workloadIdentityResource",
             "Resource to get an Azure token for. An administrator must allow the host: see [cloud "
             "identity](../guides/cloud-identity.md).")
        .from({kAuth})
        .not_a_credential();
  }

  void check_target(Params& params) {
    if (old_target_ && (target_ || !mode_.empty())) {
      params.error("queueLength", "cannot be mixed with mode and value", "remove queueLength");
    } else if (!target_ && !mode_.empty()) {
      params.error("value", "is required with mode", "set value to what one replica should handle");
    } else if (target_ && mode_.empty()) {
      params.error("mode", "is required with value", "set mode, for example to QueueLength");
    } else if (!target_) {
      mode_ = rabbitmq::kQueueLength;
      target_ = old_target_.value_or(kDefaultTarget);
    }
  }

  static bool uses_oauth(const Params& params) {
    return params.given("oauthTokenURI") || params.given("clientID") || params.given("clientSecret");
  }

  void check_credentials(Params& params) const {
    for (const auto& [given, needed] : {std::pair("username", "password"), std::pair("password", "username")}) {
      if (!params.given(given) || !params.missing(needed)) continue;
      params.error(given, fmt::format("{} is given without {}", given, needed), "give both, or neither");
    }
    if (uses_oauth(params)) {
      oauth_.check(params);
      if (params.given("username")) params.error("username", "cannot be used with OAuth2", "keep one of the two");
    }
    TlsParams::check(params);
    if (params.missing("tls") && (params.given("ca") || params.given("cert"))) {
      params.warning("tls", "is not set, so the certificates are not used", "pass tls as enable beside them");
    }
  }

  void check_azure_identity(Params& params) {
    if (uses_oauth(params)) {
      params.error("workloadIdentityResource", "cannot be used with OAuth2", "keep one of the two");
    } else if (params.inputs().identity.provider == azure::kWorkloadProvider) {
      azure_identity_ = params.inputs().identity;
    } else {
      params.warning("workloadIdentityResource", "has no effect without pod identity",
                     "set podIdentity.provider to azure-workload");
    }
  }

  void check_host(Params& params) {
    auto host = rabbitmq::parse_host(host_text_.reveal(), vhost_name_);
    if (!host) return params.error("host", host.error().message, "write it as in amqp://user:password@name:5672/vhost");
    if (protocol_ != "auto" && !host->url.scheme.starts_with(protocol_)) {
      return params.error("protocol", fmt::format("is {}, but host begins with {}://", protocol_, host->url.scheme),
                          "remove protocol, or correct host");
    }
    if (const auto endpoint = rabbitmq::amqp_endpoint(*host, {}); host->is_amqp() && !endpoint) {
      params.error("host", endpoint.error().message, "pass ca, cert and key from a TriggerAuthentication");
    }
    if (tls_.is_switched_on() && !host->url.scheme.ends_with('s')) {
      params.warning("tls", fmt::format("has no effect, as {}:// is not encrypted", host->url.scheme),
                     fmt::format("begin host with {}s://", host->url.scheme));
    }
    if (!username_.empty()) {
      host->url.user = username_;
      host->url.password = password_;
    }
    host_ = std::move(*host);
  }

  void refuse_what_needs_http(Params& params) const {
    const bool is_rate = !mode_.empty() && mode_ != rabbitmq::kQueueLength;
    for (const auto& [is_used, name] : {std::pair(is_rate, "mode"),
                                        {query_.is_regex, "useRegex"},
                                        {uses_oauth(params), "oauthTokenURI"},
                                        {!azure_resource_.empty(), "workloadIdentityResource"}}) {
      if (is_used) params.error(name, "needs the management API, but host is an AMQP address", kUseTheApi);
    }
  }

  TlsSettings tls_settings() const {
    return tls_.is_switched_on() ? tls_.settings() : TlsSettings{.insecure = tls_.unsafe_ssl};
  }

  rabbitmq::ManagementQuery query_;
  std::string mode_;
  std::optional<double> target_;
  std::optional<double> old_target_;
  double activation_ = 0;

  Secret host_text_;
  std::string protocol_;
  std::string vhost_name_;
  std::string username_;
  Secret password_;
  TlsParams tls_;
  std::optional<Duration> timeout_;
  OAuthClient oauth_;
  std::string azure_resource_;
  std::optional<PodIdentity> azure_identity_;

  std::optional<rabbitmq::Host> host_;  // Unset if the host is not known, as in an offline check.
  ServiceLocator* services_ = nullptr;
  amqp::Endpoint endpoint_;
  std::shared_ptr<amqp::Broker> broker_;
  std::shared_ptr<WorkerProbe> probe_;
  ArrivalCounter arrivals_;
};

}  // namespace

void rabbitmq(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "rabbitmq",
       .summary =
           "A RabbitMQ queue's length or rates. Over AMQP it counts the messages that are ready, on one connection for "
           "all triggers with the same broker, vhost and credentials; `timeout` is then 5 s unless set. Queues that "
           "do not answer are asked on a second connection, so that they delay no others. A client "
           "certificate with no password logs in by SASL EXTERNAL. The management API also counts unacknowledged "
           "messages, and is polled every 5 s, which is how often RabbitMQ updates it.\n\n"
           "A scale-in spares the replicas that are at work. Through the management API, those are the consumers with "
           "unacknowledged messages; to tell them apart, the user must be the consumers' own or have the `monitoring` "
           "tag. Over AMQP only Celery's workers can be seen, which spate asks through Celery's remote control if the "
           "vhost has the exchange `celery.pidbox`.\n\n"
           "Unlike in KEDA, a pattern may match many pages of queues, a queue whose count the API does not know yet is "
           "a failed reading and not 0, an idle queue is not active under `ExpectedQueueConsumptionTime`, that mode "
           "and `PublishedToDeliveredRatio` do not scale in while there is work but no delivery, and "
           "`timeout`, `unsafeSsl` and `excludeUnacknowledged` are always accepted over AMQP. Of an AMQP URL's "
           "options, `auth_mechanism` and `server_name_indication` apply, those that name files are refused, and the "
           "rest have no effect." +
           wait_target_note("Over AMQP, only the length. The management API's figures are 5 s old, and its arrivals "
                            "miss messages that are dead-lettered into the queue. The matches of `useRegex` are added "
                            "up. No `mode` but `QueueLength` is a queue."),
       .interval = 1s,
       .tested_on = "real RabbitMQ; OAuth2 and Azure identity on a stand-in for the token endpoint and the API",
       .make = [] { return std::make_unique<RabbitMq>(); },
       .traits = {.unit = "message", .queue = {{.arrivals = true, .in_flight = true, .busy_workers = true}}}});
}

}  // namespace spate::sources
