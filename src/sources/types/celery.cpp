// The `celery` trigger type, which KEDA does not have. Its broker is Redis or RabbitMQ.

#include "base/text.h"
#include "sources/frameworks/celery_amqp.h"
#include "sources/frameworks/open.h"
#include "sources/frameworks/queue_source.h"
#include "sources/queues/wait_target.h"
#include "sources/rabbitmq/host.h"

namespace spate::sources {
namespace {

constexpr const char* kBrokerUrl = "brokerUrl";
constexpr const char* kUrlForms =
    "write it as in redis://:password@name:6379/0 or amqp://user:password@name:5672/vhost";

class Celery final : public frameworks::QueueSource {
 public:
  Celery() : QueueSource("celery", "celery", {}) {}

  void declare(Params& params) override {
    QueueSource::declare(params);
    params
        .add(broker_url_, kBrokerUrl,
             "Celery's `broker_url`, in place of `address`: `redis://`, `rediss://`, `amqp://` or `amqps://`.")
        .from({kMetadata, kAuth, kEnv});
    params.add(prefix_, "keyPrefix", "On Redis, the transport option `global_keyprefix`.").tenant_may_set();
    params.add(options_.visibility_timeout, "visibilityTimeout", "On Redis, the transport option `visibility_timeout`.")
        .at_least(1)
        .or_default("1h");
  }

  void refine(TriggerTraits& traits) const override { traits.pushes = !rabbitmq_; }

 private:
  void check_connection(Params& params) override {
    if (params.missing(kBrokerUrl)) return connection_.check(params);
    if (!params.given(kBrokerUrl)) {
      // Offline, the URL may be unknown, and so may whether there is one.
      if (params.given("address") || params.given("host")) connection_.check(params);
      return;
    }
    for (const char* name : {"address", "host", "sentinelMaster"}) {
      if (params.given(name)) params.error(name, "cannot be used with brokerUrl", "keep one of the two");
    }
    // Celery also accepts the name of its AMQP library as the scheme.
    std::string_view text = trim(broker_url_.reveal());
    if (text.starts_with("pyamqp")) text.remove_prefix(2);
    if (text.contains(';') && text.find("://") != text.rfind("://")) {
      return params.error(kBrokerUrl, "lists several servers",
                          "give one; for sentinels, set address and sentinelMaster");
    }
    const auto url = parse_url(text);
    if (!url) return params.error(kBrokerUrl, url.error().message, kUrlForms);
    if (url->path.contains('@')) return params.error(kBrokerUrl, "has a / in its password", "write it as %2F");
    if (url->scheme == "redis" || url->scheme == "rediss") return connection_.check_url(params, kBrokerUrl, *url);
    if (url->scheme != "amqp" && url->scheme != "amqps")
      return params.error(kBrokerUrl, "must begin with redis://, rediss://, amqp:// or amqps://", kUrlForms);
    check_rabbitmq(params, text);
  }

  void check_rabbitmq(Params& params, std::string_view text) {
    auto host = rabbitmq::parse_host(text, "");
    if (!host) return params.error(kBrokerUrl, host.error().message, kUrlForms);
    // The user name, password and certificates are declared with Redis' parameters.
    connection_.check_login(params, host->url, /*uses_tls=*/host->url.scheme == "amqps");
    const redis::Access& access = connection_.settings().access;
    host->url.user = access.username;
    host->url.password = access.password;
    auto endpoint = rabbitmq::amqp_endpoint(*host, access.tls.value_or(TlsSettings()));
    if (!endpoint)
      return params.error(kBrokerUrl, endpoint.error().message, "pass ca, cert and key from a TriggerAuthentication");
    if (access.tls && !endpoint->tls) params.error("enableTLS", "contradicts amqp://", "begin brokerUrl with amqps://");
    if (selector_.has_patterns())
      params.error("queues", "has a pattern, but AMQP cannot list queues", "name each queue");
    for (const std::string& queue : selector_.entries) {
      if (queue.size() > amqp::kLongestName) params.error("queues", "has a name of more than 255 bytes", "correct it");
    }
    rabbitmq_ = std::move(*endpoint);
  }

  std::string describe_server() const override {
    return rabbitmq_ ? rabbitmq_->address.text() + " vhost " + quote(rabbitmq_->vhost) : QueueSource::describe_server();
  }

  Result<std::shared_ptr<frameworks::JobQueues>> open(ServiceLocator& services) override {
    if (rabbitmq_) return frameworks::celery::open_on_rabbitmq(services, *rabbitmq_, selector_);
    TRY(const auto location, redis_location(services));
    return frameworks::open_celery(location, options_);
  }

  Secret broker_url_;
  frameworks::CeleryOptions options_;
  std::optional<amqp::Endpoint> rabbitmq_;
};

}  // namespace

void celery(SourceCatalog& catalog) {
  catalog.push_back(frameworks::framework_type(
      "celery", "Celery's tasks that wait at any priority, run or are prefetched, and those whose `eta` is near.",
      "Running tasks are in no key, so spate asks the workers through Celery's remote control, as `celery inspect` "
      "does: every 2 to 5 s while there are tasks, every 5 s where the broker pushes nothing, and before each "
      "scale-in. The workers must accept JSON.\n\n"
      "On Redis, what a killed worker had not acknowledged wakes a worker after `visibilityTimeout`, which is when one "
      "can restore it. The `eta` of up to 1,000 tasks is read; more than that keep waking one worker. Patterns need "
      "`SCAN`.\n\n"
      "RabbitMQ is polled, and has no patterns. It shows no `eta` of a waiting task, so one "
      "worker is woken to learn it, and again after a restart of spate." +
          wait_target_note("The tasks in flight include prefetched ones, and are up to 5 s old."),
      "real Celery, on Redis and RabbitMQ", [] { return std::make_unique<Celery>(); }));
}

}  // namespace spate::sources
