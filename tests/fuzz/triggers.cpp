// Fuzz targets for the reply parsers inside trigger types, driven through `Source::read` against a loopback server. An
// input's first line names a case, and the rest is the server's replies. Types that connect to an address taken from a
// reply, such as Redis Cluster and NATS, are left out; their parsers have targets in replies.cpp.

#include <algorithm>

#include "base/text.h"
#include "engine/triggers/configure.h"
#include "fuzz/canned_server.h"
#include "fuzz/target.h"
#include "sources/types/catalog.h"
#include "support/await.h"
#include "support/variables.h"

namespace spate::fuzz {
namespace {

using namespace std::string_literals;

struct Case {
  std::string name;  // The trigger type, then optionally a space and a word that distinguishes this case.
  // In the values, URL and ADDRESS are replaced with the server's URL and address.
  TextMap metadata;
  TextMap authentication;
  std::vector<std::string> replies;  // The seed input, which must produce a reading.
};

const TextMap kAwsKeys{{"awsAccessKeyID", "id"}, {"awsSecretAccessKey", "secret"}};
const TextMap kAzureStorage{{"connection", "SharedAccessSignature=sig=s;BlobEndpoint=URL;QueueEndpoint=URL"}};

TextMap at_aws(TextMap metadata) {
  metadata.insert({{"awsEndpoint", "URL"}, {"awsRegion", "eu-west-1"}});
  return metadata;
}

const std::vector<Case> kAws{
    {"aws-sqs-queue",
     at_aws({{"queueURL", "jobs"}}),
     kAwsKeys,
     {R"({"Attributes":{"ApproximateNumberOfMessages":"3","ApproximateNumberOfMessagesNotVisible":"1"}})"}},
    {"aws-cloudwatch",
     at_aws({{"expression", "e"}, {"targetMetricValue", "1"}, {"minMetricValue", "0"}}),
     kAwsKeys,
     {"<GetMetricDataResponse><GetMetricDataResult><MetricDataResults><member><StatusCode>PartialData</StatusCode>"
      "</member></MetricDataResults><Messages><member><Value>cut</Value></member></Messages><NextToken>n</NextToken>"
      "</GetMetricDataResult></GetMetricDataResponse>",
      "<GetMetricDataResponse><GetMetricDataResult><MetricDataResults><member><Values><member>2.5</member></Values>"
      "</member></MetricDataResults></GetMetricDataResult></GetMetricDataResponse>"}},
    {"aws-dynamodb",
     at_aws({{"tableName", "t"},
             {"keyConditionExpression", "k = :k"},
             {"expressionAttributeValues", R"({":k":{"S":"a"}})"},
             {"targetValue", "1"}}),
     kAwsKeys,
     {R"({"Count":2,"LastEvaluatedKey":{"k":{"S":"x"}}})", R"({"Count":3})"}},
    {"aws-dynamodb-streams",
     at_aws({{"tableName", "t"}}),
     kAwsKeys,
     {R"({"Table":{"LatestStreamArn":"arn"}})", R"({"StreamDescription":{"Shards":[{}],"LastEvaluatedShardId":"s"}})",
      R"({"StreamDescription":{"Shards":[{}]}})"}},
    {"aws-kinesis-stream",
     at_aws({{"streamName", "s"}}),
     kAwsKeys,
     {R"({"StreamDescriptionSummary":{"OpenShardCount":4}})"}},
};

const std::vector<Case> kAzureAndGoogle{
    {"azure-queue",
     {{"queueName", "q"}, {"queueLengthStrategy", "visibleonly"}},
     kAzureStorage,
     {"<QueueMessagesList><QueueMessage/></QueueMessagesList>"}},
    {"azure-blob",
     {{"blobContainerName", "c"}, {"globPattern", "in/**/*.{csv,json}"}},
     kAzureStorage,
     {"<EnumerationResults><Blobs><Blob><Name>in/a/b.csv</Name></Blob></Blobs><NextMarker>m</NextMarker>"
      "</EnumerationResults>",
      "<EnumerationResults><Blobs><BlobPrefix/></Blobs></EnumerationResults>"}},
    {"azure-monitor",
     {{"cloud", "Private"},
      {"azureResourceManagerEndpoint", "URL"},
      {"tenantId", "t"},
      {"subscriptionId", "s"},
      {"resourceGroupName", "g"},
      {"resourceURI", "Microsoft.Web/sites/shop"},
      {"metricName", "Jobs"},
      {"metricAggregationType", "total"},
      {"targetValue", "1"}},
     {{"activeDirectoryClientId", "id"}, {"activeDirectoryClientPassword", "secret"}},
     {R"({"value":[{"errorCode":"Success","timeseries":[{"data":[)"
      R"({"timeStamp":"2027-01-15T08:00:00Z","total":6},{}]}]}]})"}},
    {"azure-log-analytics",
     {{"cloud", "Private"},
      {"logAnalyticsResourceURL", "URL"},
      {"tenantId", "t"},
      {"workspaceId", "w"},
      {"query", "q"},
      {"threshold", "1"}},
     {{"clientId", "id"}, {"clientSecret", "secret"}},
     {R"({"tables":[{"columns":[{"type":"long"}],"rows":[[3,2]]}]})"}},
    {"gcp-pubsub",
     {{"subscriptionName", "jobs"}},
     {},
     {R"({"nextPageToken":"n"})", R"({"timeSeriesData":[{"pointData":[{"values":[{"doubleValue":1.5}],)"
                                  R"("timeInterval":{"endTime":"2027-01-15T08:00:00Z"}}]}]})"}},
    {"gcp-stackdriver",
     {{"projectId", "p"}, {"filter", "f"}},
     {},
     {R"({"unreachable":["asia"],"nextPageToken":"n"})",
      R"({"timeSeries":[{"points":[{"interval":{"endTime":"2027-01-15T08:00:00Z"},"value":{"int64Value":"4"}}]}]})"}},
};

const std::vector<Case> kMonitoring{
    {"datadog",
     {{"query", "avg:a{*}"}, {"queryValue", "1"}, {"queryAggregator", "average"}, {"lastAvailablePointOffset", "1"}},
     {{"apiKey", "a"}, {"appKey", "b"}, {"datadogSite", "URL"}},
     {R"({"status":"ok","series":[{"pointlist":[[1000,4],[2000,6],[3000,null]]},{"pointlist":[[1000,7],[2000,1]]}]})"}},
    {"elasticsearch",
     {{"addresses", "URL"}, {"index", "i"}, {"query", "{}"}, {"valueLocation", "hits.n"}, {"targetValue", "1"}},
     {},
     {R"({"_shards":{"total":2,"successful":1,"failed":0},"_clusters":{"skipped":0},"timed_out":false,"hits":{"n":2}})"}},
    {"graphite",
     {{"serverAddress", "URL"}, {"query", "a"}, {"queryTime", "-1min"}},
     {},
     {R"([{"datapoints":[[5,1],[2,2],[null,3]]}])"}},
    {"loki",
     {{"serverAddress", "URL"}, {"query", "a"}, {"threshold", "1"}},
     {},
     {R"({"data":{"resultType":"vector","result":[{"value":[1,"2"]}]}})"}},
    {"new-relic",
     {{"account", "1"}, {"nrql", "a"}, {"threshold", "1"}},
     {{"queryKey", "k"}, {"nerdGraphURL", "URL"}},
     {R"({"data":{"actor":{"account":{"nrql":{"results":[{"beginTimeSeconds":1,"percentile":{"95":2.5}}]}}}}})"}},
};

const std::vector<Case> kBrokers{
    {"activemq",
     {{"managementEndpoint", "URL"}, {"brokerName", "b"}, {"destinationName", "q"}},
     {},
     {R"({"status":200,"value":{"QueueSize":10,"InFlightCount":2,"EnqueueCount":30},"error":""})"}},
    {"pulsar",
     {{"adminURL", "URL"}, {"topic", "persistent://t/n/q"}, {"subscription", "s"}, {"isPartitionedTopic", "true"}},
     {},
     {R"({"subscriptions":{"s":{"msgBacklog":4}},"metadata":{"partitions":2},"partitions":{"q-0":{}}})"}},
    {"rabbitmq regex",
     {{"host", "URL/v"},
      {"queueName", "q.*"},
      {"useRegex", "true"},
      {"operation", "avg"},
      {"mode", "QueueLength"},
      {"value", "1"}},
     {},
     {R"({"page_count":2,"items":[{"name":"a","messages":3},{"name":"b"}]})",
      R"({"page_count":2,"items":[{"name":"c","messages":1}]})"}},
    {"rabbitmq rates",
     {{"host", "URL/v"}, {"queueName", "q"}, {"mode", "ExpectedQueueConsumptionTime"}, {"value", "1"}},
     {},
     {R"({"messages":3,"message_stats":{"publish_details":{"rate":1.5},"deliver_get_details":{"rate":2}}})"}},
};

const std::vector<Case> kBuildQueues{
    {"azure-pipelines",
     {{"organizationURL", "URL"}, {"poolName", "p"}, {"demands", "maven"}, {"scaleOnInFlight", "false"}},
     {{"personalAccessToken", "t"}},
     {R"({"value":[{"id":3}]})",
      R"({"value":[{"demands":["maven","Agent.Version -gtVersion 2"],"receiveTime":"0001-01-01T00:00:00"},)"
      R"({"result":"failed","matchedAgents":[{"name":"a"}]}]})"}},
    {"github-runner",
     {{"githubApiURL", "URL"}, {"owner", "o"}, {"runnerScope", "org"}, {"labels", "gpu"}},
     {{"personalAccessToken", "t"}},
     {R"([{"name":"r"},{"name":"old","archived":true}])", R"({"total_count":1,"workflow_runs":[{"id":1}]})",
      R"({"total_count":0,"workflow_runs":[]})",
      R"({"jobs":[{"status":"queued","labels":["GPU"]},{"status":"in_progress","labels":[]}]})"}},
    {"selenium-grid",
     {{"url", "URL"}, {"browserName", "chrome"}, {"nodeMaxSessions", "2"}, {"platformName", "linux"}},
     {},
     {R"({"data":{"sessionsInfo":{"sessionQueueRequests":["{\"browserName\":\"chrome\",\"platformName\":\"linux\"}"]},)"
      R"("nodesInfo":{"nodes":[{"status":"UP","sessionCount":1,"maxSession":4,)"
      R"("stereotypes":"[{\"slots\":2,\"stereotype\":{\"browserName\":\"chrome\",\"platformName\":\"linux\"}}]",)"
      R"("sessions":[{"slot":{"stereotype":"{\"browserName\":\"chrome\",\"platformName\":\"linux\"}"}}]}]}}})"}},
};

const std::vector<Case> kRedisAndAmqp{
    {"redis",
     {{"address", "ADDRESS"}, {"listName", "q"}},
     {},
     {"+PONG\r\n", "%1\r\n+proto\r\n:3\r\n", "+OK\r\n", ">2\r\n+invalidate\r\n*1\r\n+q\r\n-WRONGTYPE x\r\n",
      "+zset\r\n", ":4\r\n"}},
    {"redis-streams",
     {{"address", "ADDRESS"}, {"stream", "s"}, {"consumerGroup", "g"}, {"lagCount", "1"}, {"activationLagCount", "0"}},
     {},
     {"+PONG\r\n", "%1\r\n+proto\r\n:3\r\n", "+OK\r\n",
      "*1\r\n%3\r\n+name\r\n+g\r\n+lag\r\n_\r\n+last-delivered-id\r\n+1-0\r\n", "+PONG\r\n",
      "*2\r\n*2\r\n+1-0\r\n*0\r\n*2\r\n+2-0\r\n*0\r\n", "*1\r\n*2\r\n+2-0\r\n*0\r\n"}},
    {"rabbitmq",
     {{"host", "amqp://ADDRESS"}, {"queueName", "q"}, {"mode", "QueueLength"}, {"value", "1"}},
     {},
     {"\1\0\0\0\0\0\x20\0\x0a\0\x0a\0\x09\0\0\0\4\1kt\1\0\0\0\5PLAIN\0\0\0\5en_US\xce"s,
      "\1\0\0\0\0\0\x0c\0\x0a\0\x1e\x07\xff\0\2\0\0\0\x3c\xce"s, "\1\0\0\0\0\0\5\0\x0a\0\x29\0\xce"s,
      "\1\0\1\0\0\0\x08\0\x14\0\x0b\0\0\0\0\xce"s, "\1\0\1\0\0\0\x0e\0\x32\0\x0b\1q\0\0\0\7\0\0\0\1\xce"s}},
};

TextMap with_address(TextMap values, const CannedServer& server) {
  for (auto& [name, value] : values)
    value = replace_all(replace_all(std::move(value), "URL", server.url()), "ADDRESS", server.address());
  return values;
}

Result<Reading> read(const Case& chosen, CannedServer::Speaks speaks, std::string_view replies, bool has_wait_target) {
  CannedServer server(speaks, replies);
  const ScopedVariables issuers{{{"AZURE_AUTHORITY_HOST", server.url()},
                                 {"GCE_METADATA_HOST", server.address()},
                                 {"NO_GCE_CHECK", ""},
                                 {"GOOGLE_APPLICATION_CREDENTIALS", ""},
                                 {"CLOUDSDK_CORE_PROJECT", "own"},
                                 {"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING", server.url()}}};
  const TriggerSpec trigger{.type = chosen.name.substr(0, chosen.name.find(' ')),
                            .metadata = with_address(chosen.metadata, server)};
  TriggerInputs inputs{.authentication = with_address(chosen.authentication, server)};
  if (trigger.type.starts_with("gcp")) inputs.identity.provider = "gcp";
  Problems problems;
  const TriggerOwner owner{.target_wait = has_wait_target ? 30s : 0s};
  const auto source = configure_source(source_catalog(), trigger, inputs, problems).source;
  require(source && source->start({server.services(), owner, trigger, [] {}}),
          fmt::format("{} can be started: {}", chosen.name, problems.error_text()));
  return await(server.loop(), source->read());
}

template <const std::vector<Case>& kCases, CannedServer::Speaks kSpeaks = CannedServer::Speaks::http>
Target trigger_target(std::string_view name) {
  const auto run = [](std::string_view input) {
    const auto [case_name, replies] = first_line_and_rest(input);
    const auto chosen = std::ranges::find(kCases, case_name, &Case::name);
    if (chosen == kCases.end()) return;
    // The input's length decides, so that the fuzzer tries both. A seed answers only the requests of a plain read.
    const bool is_seed = replies == join(chosen->replies, kNextReply);
    const auto reading = read(*chosen, kSpeaks, replies, /*has_wait_target=*/!is_seed && input.size() % 2 == 0);
    require(reading ? !reading->metrics.empty() : !reading.error().message.empty(), "a read gives a value or a cause");
    // If a seed stopped producing a reading, most of its parser would go unfuzzed. Only HTTP cases are checked, because
    // on a slow machine a raw conversation can time out.
    if (kSpeaks == CannedServer::Speaks::http && !reading && is_seed)
      require(false, fmt::format("the seed of {} gives a reading: {}", case_name, reading.error().message));
  };
  Target target{name, run};
  for (const Case& each : kCases) target.seeds.push_back(each.name + "\n" + join(each.replies, kNextReply));
  return target;
}

}  // namespace

std::vector<Target> trigger_targets() {
  return {trigger_target<kAws>("aws_triggers"),
          trigger_target<kAzureAndGoogle>("azure_and_gcp_triggers"),
          trigger_target<kMonitoring>("monitoring_triggers"),
          trigger_target<kBrokers>("broker_triggers"),
          trigger_target<kBuildQueues>("ci_triggers"),
          trigger_target<kRedisAndAmqp, CannedServer::Speaks::bytes>("redis_and_amqp_triggers")};
}

}  // namespace spate::fuzz
