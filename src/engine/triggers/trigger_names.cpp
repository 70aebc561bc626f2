#include "engine/triggers/trigger_names.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace spate {
namespace {

constexpr auto kFamilies = std::to_array<TriggerFamily>({
    {"aws", "Amazon Web Services", "aws-cloudwatch aws-dynamodb aws-dynamodb-streams aws-kinesis-stream aws-sqs-queue"},
    {"azure", "Azure",
     "azure-app-insights azure-blob azure-data-explorer azure-eventhub azure-log-analytics azure-monitor azure-queue "
     "azure-servicebus"},
    {"gcp", "Google Cloud", "gcp-cloudtasks gcp-pubsub gcp-spanner gcp-stackdriver gcp-storage"},
    {"redis", "Redis", "redis redis-cluster redis-cluster-streams redis-sentinel redis-sentinel-streams redis-streams"},
    {"frameworks", "Job frameworks", "bullmq celery rq sidekiq"},
    {"brokers", "Message brokers",
     "activemq apache-kafka artemis-queue beanstalkd ibmmq kafka liiklus nats-jetstream nsq pulsar rabbitmq "
     "solace-direct-messaging solace-event-queue temporal"},
    {"databases", "Databases and storage",
     "arangodb cassandra clickhouse couchdb elasticsearch etcd mongodb mssql mysql opensearch openstack-swift "
     "postgresql solr"},
    {"monitoring", "Monitoring",
     "datadog dynatrace elastic-forecast graphite huawei-cloudeye influxdb loki new-relic openstack-metric predictkube "
     "prometheus solarwinds splunk splunk-observability sumologic"},
    {"ci", "Builds and tests", "azure-pipelines forgejo-runner github-runner selenium-grid"},
    {"general", "Kubernetes, time and your own services",
     "cpu cron external external-push kubernetes-resource kubernetes-workload memory metrics-api"},
});

}  // namespace

std::span<const TriggerFamily> trigger_families() { return kFamilies; }

const TriggerFamily& family_of(std::string_view type) {
  for (const auto& family : kFamilies) {
    if (std::ranges::count(split(family.names, ' '), type) > 0) return family;
  }
  return kFamilies.back();
}

std::vector<std::string> all_trigger_names(const SourceCatalog& catalog) {
  std::set<std::string> names;
  for (const auto& type : catalog) names.insert(type.name);
  for (const auto& family : kFamilies) {
    for (auto& name : split(family.names, ' ')) names.insert(std::move(name));
  }
  return {names.begin(), names.end()};
}

Problem unsupported_type_problem(const SourceCatalog& catalog, const std::string& type) {
  const auto names = all_trigger_names(catalog);
  if (std::ranges::binary_search(names, type)) {
    return {.cause = fmt::format("KEDA's trigger type {} is not supported", quote(type)),
            .fix = "read the value over HTTP with metrics-api, or serve it from a gRPC scaler with external"};
  }
  return {.cause = fmt::format("unknown trigger type {}", quote(type)),
          .fix = suggest(type, names,
                         "use a type that `spate triggers` lists; metrics-api and external can front any service")};
}

}  // namespace spate
