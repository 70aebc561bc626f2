// The `kafka` and `apache-kafka` trigger types, which scale on a consumer group's lag.

#include <memory>

#include "base/text.h"
#include "engine/ports/trigger_facts.h"
#include "sources/kafka/group_reader.h"
#include "sources/kafka/login_params.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

// KEDA calls a partition stuck if its commit is unchanged between two reads, which are at most this far apart while the
// target runs.
constexpr Duration kLongestStuckPeriod = 15s;

class Kafka final : public Source {
 public:
  explicit Kafka(kafka::Dialect dialect) : dialect_(dialect), login_(dialect) {}

  void declare(Params& params) override {
    params.add(query_.group, "consumerGroup", "Group whose lag is measured.")
        .from({kMetadata, kEnv})
        .required()
        .tenant_may_set();
    const std::string_view what = dialect_ == kafka::Dialect::kafka ? "Topic" : "Comma-separated topics";
    params
        .add(topic_, "topic",
             fmt::format("{} to measure. If unset, every topic in which the group has committed offsets.", what))
        .from({kMetadata, kEnv})
        .tenant_may_set();
    params.add(limitation_, "partitionLimitation", "The topic's partitions to count, as in `1,2,10-20`.")
        .tenant_may_set();
    params.add(rules_.threshold, "lagThreshold", "Messages of lag per replica.")
        .above(0)
        .or_default("10")
        .tenant_may_set();
    params.add(activation_, "activationLagThreshold", "Active above this many messages of lag.")
        .at_least(0)
        .or_default("0")
        .tenant_may_set();
    params
        .add(reset_policy_, "offsetResetPolicy",
             "The consumers' `auto.offset.reset`. A partition without a commit has a lag of 1 under `latest`, and of "
             "all its messages under `earliest`.")
        .one_of({"latest", "earliest"})
        .or_default("latest")
        .tenant_may_set();
    declare_switches(params);
    login_.declare(params);
  }

  void check(Params& params) override {
    login_.check(params);
    if (dialect_ == kafka::Dialect::apache_kafka) {
      query_.topics = split(topic_, ',');
      topic_ = join(query_.topics, ",");
    } else if (!topic_.empty()) {
      query_.topics = {topic_};
    }
    if (query_.group.contains('\0') || query_.group.size() > INT16_MAX) {
      params.error("consumerGroup", "is too long, or holds a NUL character", "write the consumers' group.id");
    }
    check_limitation(params);
    check_switches(params);
    rules_.from_earliest = reset_policy_ == "earliest";
    query_.needs_log_start = rules_.from_earliest && !rules_.zero_without_commit;
  }

  Result<> start(const SourceContext& context) override {
    TRY_VOID(kafka::load_library());
    facts_ = facts_for(context);
    loop_ = &context.services.loop();
    reader_.emplace(*loop_, kafka::Cluster::shared(context.services, login_.settings(context.services)), query_);
    stuck_period_ = std::min(context.owner.polling_interval.value_or(kLongestStuckPeriod), kLongestStuckPeriod);
    return {};
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const auto group, co_await reader_->read());
    const auto& positions = group.positions;
    if (facts_ != nullptr) facts_->partitions = std::ssize(positions);
    std::set<kafka::Partition> excluded;
    if (exclude_stuck_) excluded = stuck_.observe(positions, loop_->now(), stuck_period_);
    const auto lag = kafka::total_lag(rules_, positions, excluded);
    const std::string name = "kafka-" + (topic_.empty() ? query_.group + "-topics" : topic_);
    Reading reading{.metrics = {{.name = metric_name(name),
                                 .value = lag.for_sizing,
                                 .target = static_cast<double>(rules_.threshold),
                                 .uncapped = lag.uncapped}},
                    .active = lag.for_activity > static_cast<double>(activation_),
                    .partial = !group.gap.empty(),
                    .gap = group.gap};
    set_queue(reading, kafka::queue_state(rules_, positions, excluded, arrivals_));
    co_return reading;
  }

  std::string describe() const override {
    return fmt::format("{} group {}{}", printable(join(login_.brokers(), ",")), quote(query_.group),
                       topic_.empty() ? "" : " topic " + quote(topic_));
  }

  // This is long because each request has its own deadline, and waiting for the cluster's rate limit is not a failure.
  Duration read_timeout() const override { return 10min; }

 private:
  void declare_switches(Params& params) {
    const auto add = [&params](bool& variable, std::string_view name, std::string_view help) {
      params.add(variable, name, help).or_default("false").tenant_may_set();
    };
    add(rules_.zero_without_commit, "scaleToZeroOnInvalidOffset", "A partition without a commit has no lag.");
    add(rules_.allow_idle_consumers, "allowIdleConsumers", "Allow more replicas than partitions.");
    add(exclude_stuck_, "excludePersistentLag",
        "Add no replicas for a stuck partition: one whose committed offset has not moved, or that has had no commit, "
        "for `pollingInterval` or 15 s, whichever is less.");
    add(rules_.limit_to_lagging, "limitToPartitionsWithLag", "Allow no more replicas than partitions that have lag.");
    add(rules_.even_distribution, "ensureEvenDistributionOfPartitions",
        "Round the replicas up to a divisor of the number of partitions.");
  }

  void check_limitation(Params& params) {
    auto filter = kafka::PartitionFilter::parse(limitation_);
    if (!filter) return params.error("partitionLimitation", filter.error().message, "write it as in 1,2,10-20");
    if (!params.missing("topic")) {
      query_.filter = std::move(*filter);
    } else if (params.given("partitionLimitation")) {
      params.warning("partitionLimitation", "has no effect without topic", "set topic, or remove it");
    }
  }

  void check_switches(Params& params) const {
    const std::pair limit(rules_.limit_to_lagging, "limitToPartitionsWithLag");
    const std::pair even(rules_.even_distribution, "ensureEvenDistributionOfPartitions");
    for (const auto& [is_on, name] : {limit, even}) {
      const bool needs_topic = dialect_ == kafka::Dialect::kafka || name == limit.second;
      if (is_on && needs_topic && params.missing("topic"))
        params.error(name, "needs a topic", "set topic, or remove it");
    }
    for (const auto& [is_on, name] : {std::pair(rules_.allow_idle_consumers, "allowIdleConsumers"), even}) {
      if (is_on && limit.first) params.error(name, "contradicts limitToPartitionsWithLag", "keep one of the two");
    }
  }

  kafka::Dialect dialect_;
  kafka::LoginParams login_;
  std::string topic_;
  kafka::GroupQuery query_;
  kafka::LagRules rules_;
  std::string limitation_;
  std::string reset_policy_;
  int64_t activation_ = 0;
  bool exclude_stuck_ = false;

  Loop* loop_ = nullptr;
  TriggerFacts* facts_ = nullptr;
  std::optional<kafka::GroupReader> reader_;
  kafka::StuckPartitions stuck_;
  Duration stuck_period_{};
  ArrivalCounter arrivals_;
};

}  // namespace

void kafka(SourceCatalog& catalog) {
  const std::string note = wait_target_note(
      "A message is in the length until its offset is committed, so commit soon after the work, and not before it. "
      "Transaction markers count as arrivals. The cap of one replica per partition holds, unless `allowIdleConsumers` "
      "is set.");
  catalog.push_back(
      {.name = "kafka",
       .summary =
           "A consumer group's lag: the sum, over its partitions, of the log's end offset minus the committed offset. "
           "The lag is capped at one replica per partition. spate joins no group and creates no topic; its user needs "
           "Describe on both.\n\n"
           "Triggers with the same brokers and credentials share one client. It asks each broker for the ends of logs "
           "up to 10 times a second, and for the commits of up to 200 groups a second. The commits of a group that has "
           "caught up are read again when a log grows, and every 30 s. New partitions count within 15 s.\n\n"
           "A partition that has no leader, or whose offsets a broker refuses or leaves out, is left out of the sum. "
           "The others still scale out, nothing scales in, and `MetricsMissing` names the partition. The reading fails "
           "if no partition can be read.\n\n"
           "SCRAM with Kafka 4 needs librdkafka 2.6.1 or later, which the image and the `.deb` "
           "[bundle](../guides/install.md#librdkafka). Debian 12's own is older.\n\n"
           "With `aws_msk_iam` and spate's own AWS identity, every broker, advertised ones included, must be a host of "
           "MSK or be listed in `--allow-identity-host`. For MSK's hosts, `ca`, `cert` and `unsafeSsl` are then not "
           "used.\n\n"
           "Unlike in KEDA, the cap is exact, the log's start is subtracted under `earliest`, a commit past the end "
           "counts as no lag, a group with no `topic` and no commits has no lag, `excludePersistentLag` covers "
           "partitions without a commit, `ca` is also trusted for the OAuth2 token endpoint, and Kerberos is not "
           "supported." +
           note,
       .interval = 1s,
       .tested_on = "librdkafka's mock cluster, with a real client committing offsets. The mock has no TLS or SASL, so "
                    "a stand-in proxy provides those, and the settings handed to librdkafka are checked",
       .make = [] { return std::make_unique<Kafka>(kafka::Dialect::kafka); },
       .traits = {.partitioned = true, .unit = "unread message", .queue = {{.arrivals = true}}}});
  catalog.push_back(
      {.name = "apache-kafka",
       .summary = "The `kafka` trigger, with the same clients and differences from KEDA. Here `topic` is a list, "
                  "`aws_msk_iam` is a value of `sasl`, and there is no OAuth2 or `unsafeSsl`. Unlike in KEDA, a group "
                  "with no `topic` is measured where it has committed, not where its members subscribe." +
                  note,
       .interval = 1s,
       .tested_on = "librdkafka's mock cluster, as `kafka`",
       .make = [] { return std::make_unique<Kafka>(kafka::Dialect::apache_kafka); },
       .traits = {.partitioned = true, .unit = "unread message", .queue = {{.arrivals = true}}}});
}

}  // namespace spate::sources
