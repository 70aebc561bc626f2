// The `pulsar` trigger, which scales on the backlog of an Apache Pulsar subscription, read from the admin API.

#include <algorithm>

#include "base/text.h"
#include "sources/http/access.h"
#include "sources/http/json.h"
#include "sources/http/params.h"
#include "sources/http/redirect.h"
#include "sources/http/source.h"
#include "sources/http/transport.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class Pulsar final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(admin_, "adminURL", "URL of the admin API, up to but without `/admin`.")
        .from({kMetadata, kEnv})
        .required();
    params.add(topic_, "topic", "The topic, as in `persistent://tenant/namespace/name`.")
        .from({kMetadata, kEnv})
        .required()
        .tenant_may_set();
    params.add(subscription_, "subscription", "Subscription to measure.")
        .from({kMetadata, kEnv})
        .required()
        .tenant_may_set();
    params.add(partitioned_, "isPartitionedTopic", "Add up the topic's partitions.")
        .or_default("false")
        .tenant_may_set();
    params.add(target_, "msgBacklogThreshold", "Messages per replica.").above(0).or_default("10");
    params.add(activation_, "activationMsgBacklogThreshold", "Active above this many messages.").or_default("0");
    params.add(tls_, "tls", "`enable` with a `cert` is an old way to write `authModes: tls`.").tenant_may_set();
    access_.declare(params, /*oauth_places=*/{kAuth, kMetadata});
    params.obsolete("msgBacklog", "has no effect; the target is msgBacklogThreshold");
  }

  void check(Params& params) override {
    check_http_url(params, "adminURL", admin_);
    access_.check(params);
    has_certificate_ = access_.uses("tls") || (tls_ == "enable" && params.given("cert"));
    if (params.given("topic") && (topic_parts().size() < 3 || topic_parts().front().ends_with(':'))) {
      params.error("topic", "is not the whole name of a persistent topic",
                   "write it as in persistent://public/default/jobs");
    }
  }

  std::string describe() const override { return poll_group() + " subscription " + quote(subscription_); }
  // The subscriptions of one topic share a request.
  std::string poll_group() const override { return fmt::format("{} topic {}", shown_url(admin_), quote(topic_)); }
  // A partitioned topic is read less often, because the broker must ask the owner of every partition.
  std::optional<Duration> interval() const override {
    return partitioned_ ? std::optional<Duration>(5s) : std::nullopt;
  }

 private:
  std::vector<std::string> topic_parts() const {
    constexpr std::string_view kDomain = "persistent://";
    return split(topic_.substr(topic_.starts_with(kDomain) ? kDomain.size() : 0), '/');
  }

  Headers method_header() const {
    constexpr std::string_view kName = "x-pulsar-auth-method-name";
    if (access_.uses("bearer")) return {{kName, "token"}};
    if (access_.uses("basic")) return {{kName, "basic"}};
    return has_certificate_ && !access_.uses("oauth") ? Headers{{kName, "tls"}} : Headers();
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(Url url, parse_http_url(admin_));
    url.append_path("admin/v2/persistent");
    for (const auto& part : topic_parts()) url.append_path(percent_encode(part));
    url.append_path(partitioned_ ? "partitioned-stats" : "stats");
    HttpCall call = access_.call(context.services, std::move(url), method_header());
    call.admit_member = members_by_name(context.services);
    return call;
  }

  Result<Reading> interpret(const HttpResponse& reply) const override {
    TRY(const Json stats, json_of(reply));
    if (!stats["subscriptions"].is_object())
      return fail(ErrorKind::malformed_reply, "the reply is not a topic's statistics");
    const JsonView subscription = stats["subscriptions"][subscription_];
    if (subscription.is_null()) return fail("the topic has no subscription {}", quote(subscription_));
    TRY(const double backlog, pick_number(subscription, "msgBacklog"));
    Reading reading =
        simple_reading(metric_name(fmt::format("pulsar-{}-{}", topic_, subscription_)), backlog, target_, activation_);
    // The topic's counters are of messages and the backlog is of batches, so they cannot serve as arrivals.
    const double delayed = subscription["msgDelayed"].number().value_or(0);
    set_queue(reading, {.length = std::max(backlog - delayed, 0.0), .length_includes_taken = true});
    // The broker leaves out a partition whose owner does not answer.
    const JsonView listed = stats["partitions"];
    if (partitioned_ && listed.is_object() && stats["metadata"]["partitions"].integer() > std::ssize(listed.members()))
      reading.mark_partial("the statistics leave out some partitions");
    return reading;
  }

  std::string admin_;
  std::string topic_;
  std::string subscription_;
  bool partitioned_ = false;
  double target_ = 0;
  double activation_ = 0;
  std::string tls_;
  bool has_certificate_ = false;
  HttpAccess access_;
};

}  // namespace

void pulsar(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "pulsar",
       .summary = "The backlog of a Pulsar subscription. A partitioned topic is read every 5 s.\n\n"
                  "A broker redirects to the one that owns the topic. Credentials follow only "
                  "[within the cluster](network.md#redirects-within-a-cluster); if the brokers advertise other "
                  "names, point `adminURL` at Pulsar's proxy.\n\n"
                  "Unlike KEDA: `metricType` is honoured; an OAuth token follows a redirect only as far as "
                  "other credentials do." +
                  wait_target_note("A producer's batch is one item. Delayed messages do not wait."),
       .interval = 1s,
       .tested_on = "a stand-in that checks the request",
       .make = [] { return std::make_unique<Pulsar>(); },
       .traits = {.queue = kLengthOnly}});
}

}  // namespace spate::sources
