#include <gmock/gmock.h>

#include <random>
#include <tuple>

#include "base/text.h"
#include "engine/ports/counters.h"
#include "engine/triggers/configure.h"
#include "sources/aws/endpoints.h"
#include "sources/types/catalog.h"
#include "support/loopback.h"
#include "support/queue_text.h"
#include "support/variables.h"

// Each source reads from a server on loopback, which spate's variables also name as every issuer of tokens.
namespace spate {
namespace {

using testing::HasSubstr;

const TextMap kMetric{{"namespace", "Shop"},       {"metricName", "Jobs"},     {"dimensionName", "A;B"},
                      {"dimensionValue", "1;2 3"}, {"targetMetricValue", "1"}, {"minMetricValue", "7"}};
const std::map<std::string, TextMap> kUsual{
    {"aws-cloudwatch", kMetric},
    {"aws-dynamodb",
     {{"tableName", "jobs"},
      {"keyConditionExpression", "k = :k"},
      {"expressionAttributeValues", R"({":k": {"S": "a"}})"},
      {"targetValue", "1"}}},
    {"aws-dynamodb-streams", {{"tableName", "jobs"}}},
    {"aws-kinesis-stream", {{"streamName", "jobs"}}},
    {"azure-blob", {{"blobContainerName", "jobs"}}},
    {"azure-queue", {{"queueName", "jobs"}, {"queueLengthStrategy", "visibleonly"}}},
    {"azure-monitor",
     {{"subscriptionId", "s"},
      {"resourceGroupName", "g"},
      {"resourceURI", "Microsoft.Web/sites/shop"},
      {"metricName", "Jobs"},
      {"metricAggregationType", "total"},
      {"targetValue", "1"}}},
    {"azure-log-analytics", {{"workspaceId", "w"}, {"query", "Jobs | count"}, {"threshold", "1"}}},
    {"gcp-pubsub", {{"subscriptionName", "jobs"}}},
    {"gcp-stackdriver", {{"projectId", "shop"}, {"filter", "f"}}},
    {"gcp-cloudtasks", {{"projectID", "shop"}, {"queueName", "jobs"}}},
};

struct Cloud {
  explicit Cloud(NetworkSettings settings = {}) : net(std::move(settings)) {
    server.answer = [this](const ServedRequest& request) -> HttpResponse {
      if (request.path.ends_with("/token")) return {.body = R"({"access_token": "issued"})"};
      asked.push_back(percent_decode(request.path + "?" + request.query + " " + request.body));
      const std::string& body = pages.at(std::min(asked.size(), pages.size()) - 1);
      return {.status = status, .body = replace_all(body, "PAGE", std::to_string(asked.size()))};
    };
  }

  std::string open(const std::string& type, TextMap metadata) {
    metadata.insert(kUsual.at(type).begin(), kUsual.at(type).end());
    metadata.insert({{"awsEndpoint", url}, {"awsRegion", "eu-west-1"}, {"cloud", "Private"}, {"tenantId", "t"}});
    metadata.insert({{"azureResourceManagerEndpoint", url}, {"logAnalyticsResourceURL", url}});
    TriggerInputs inputs{
        .authentication = {
            {"connection", fmt::format("SharedAccessSignature=sig=s;BlobEndpoint={0};QueueEndpoint={0}", url)}}};
    for (const auto* name : {"awsAccessKeyID", "awsSecretAccessKey", "clientId", "clientSecret",
                             "activeDirectoryClientId", "activeDirectoryClientPassword"}) {
      inputs.authentication[name] = "given";
    }
    if (type.starts_with("gcp")) inputs.identity.provider = "gcp";
    trigger = {.type = type, .metadata = std::move(metadata)};
    Problems problems;
    source = configure_source(source_catalog(), trigger, inputs, problems).source;
    if (source) source->start({net.services, owner, trigger, [] {}}).value();
    return problems.error_text();
  }

  std::string read() {
    const auto reading = await(net.loop, source->read());
    if (!reading) return reading.error().message;
    const Metric& metric = reading->metrics.front();
    return fmt::format("{}={}{};", metric.name, format_number(metric.value), reading->partial ? " or more" : "");
  }

  Loopback net;
  RecordingServer server{net};
  std::string url = server.url("").shown();
  ScopedVariables variables{{{"AZURE_AUTHORITY_HOST", url},
                             {"GCE_METADATA_HOST", server.url().authority()},
                             {"NO_GCE_CHECK", ""},
                             {"GOOGLE_APPLICATION_CREDENTIALS", ""},
                             {"CLOUDSDK_CORE_PROJECT", "own"},
                             {"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING", url}}};
  std::vector<std::string> pages;
  int status = 200;
  std::vector<std::string> asked;
  TriggerOwner owner;
  TriggerSpec trigger;
  std::unique_ptr<Source> source;
};

std::string metric_data(std::string_view result, std::string_view more = "") {
  return fmt::format(
      "<GetMetricDataResponse><GetMetricDataResult><MetricDataResults><member>{}</member>"
      "</MetricDataResults>{}</GetMetricDataResult></GetMetricDataResponse>",
      result, more);
}

std::string blobs(std::string_view listed, std::string_view marker = "") {
  return fmt::format("<EnumerationResults><Blobs>{}</Blobs><NextMarker>{}</NextMarker></EnumerationResults>", listed,
                     marker);
}

TEST(CloudReads, TellThatMonitoringDataIsOld) {
  Cloud cloud;
  cloud.pages = {R"({"timeSeriesData": [{"pointData": [{"values": [{"int64Value": "4"}]}]}]})"};
  ASSERT_EQ(cloud.open("gcp-pubsub", {}), "");
  EXPECT_EQ(queue_text(await(cloud.net.loop, cloud.source->read()).value().queue.get()), "4 unfinished, 180 s old");
}

TEST(CloudReads, AskTheRightThingAndTellNoDataFromZero) {
  const std::string points = metric_data("<Values><member>2.5</member><member>9</member></Values>");
  const std::string limited = "<Messages><member><Value>Too many metrics</Value></member></Messages>";
  const std::string cut = "<StatusCode>PartialData</StatusCode>";
  const std::string table = R"({"Table": {"LatestStreamArn": "arn"}})";
  const std::string blob = "<Blob><Name>in/a.csv</Name></Blob>";
  const std::string listed = R"({"timeSeries": [{"points": [{"value": {"int64Value": "4"}}, {"value": {}}]}]})";
  const std::string queried = R"({"timeSeriesData": [{"pointData": [{"values": [{"doubleValue": 1.5}]}]}]})";
  const auto series = [](std::string_view data) {
    return fmt::format(R"({{"value": [{{"timeseries": [{{"data": [{}]}}]}}]}})", data);
  };
  const auto rows_of = [](std::string_view rows) { return fmt::format(R"({{"tables": [{{"rows": [{}]}}]}})", rows); };
  const struct {
    const char* type;
    TextMap metadata;
    std::vector<std::string> pages;
    const char* want;
    const char* last_request = "";
  } rows[] = {
      {"aws-cloudwatch", {}, {points}, "aws-cloudwatch=2.5;", "Dimensions.member.2.Value=2 3"},
      {"aws-cloudwatch",
       {{"expression", "a&b"}},
       {points},
       "=2.5;",
       "Expression=a&b&MetricDataQueries.member.1.Period=300"},
      {"aws-cloudwatch", {{"awsAccountId", "42"}}, {points}, "=2.5;", "member.1.AccountId=42"},
      {"aws-cloudwatch", {}, {metric_data("", "<NextToken>n</NextToken>"), points}, "=2.5;", "&NextToken=n"},
      {"aws-cloudwatch", {}, {metric_data("", "<NextToken>PAGE</NextToken>")}, "limit of 10 pages"},
      {"aws-cloudwatch", {}, {metric_data("")}, "=7;"},
      {"aws-cloudwatch", {{"ignoreNullValues", "false"}}, {metric_data("")}, "no data point"},
      {"aws-cloudwatch", {}, {metric_data("<StatusCode>Forbidden</StatusCode>")}, "status is Forbidden"},
      {"aws-cloudwatch", {}, {metric_data("", limited)}, "answered in part: Too many metrics"},
      {"aws-cloudwatch", {}, {metric_data("", limited + "<NextToken>n</NextToken>"), points}, "=2.5 or more;"},
      {"aws-cloudwatch", {}, {metric_data(cut)}, "answered in part, with no data point"},
      {"aws-cloudwatch", {}, {metric_data(cut, "<NextToken>n</NextToken>"), metric_data("", "<Messages/>")}, "=7;"},
      {"aws-cloudwatch",
       {},
       {metric_data(cut + "<Messages><member><Code>ArithmeticError</Code></member></Messages>")},
       "=7;"},
      {"aws-cloudwatch", {}, {"<html/>"}, "is not GetMetricData's"},
      {"aws-dynamodb",
       {},
       {R"({"Count": 2, "LastEvaluatedKey": {"k": {"S": "x"}}})", R"({"Count": 3})"},
       "aws-dynamodb-jobs=5;",
       R"("ExclusiveStartKey":{"k":{"S":"x"}})"},
      {"aws-dynamodb", {}, {R"({"Count": 2, "LastEvaluatedKey": {"k": {"N": "PAGE"}}})"}, "=40 or more;"},
      {"aws-dynamodb",
       {{"expressionAttributeValues", R"({":k": {"L": [{"B": "hi"}, {"M": {"n": {"NULL": null}}}]}})"}},
       {R"({"Count": 0})"},
       "=0;",
       R"({"L":[{"B":"aGk="},{"M":{"n":{"NULL":true}}}]})"},
      {"aws-dynamodb", {}, {"{}"}, R"("Count" is not in the reply)"},
      {"aws-dynamodb-streams",
       {},
       {table, R"({"StreamDescription": {"Shards": [{}, {}], "LastEvaluatedShardId": "s2"}})",
        R"({"StreamDescription": {"Shards": [{}]}})"},
       "aws-dynamodb-streams-jobs=3;",
       R"({"StreamArn":"arn","ExclusiveStartShardId":"s2"})"},
      {"aws-dynamodb-streams", {}, {table, "{}"}, "has no list"},
      {"aws-kinesis-stream", {}, {"{}"}, "OpenShardCount"},
      {"azure-blob",
       {},
       {blobs(blob + "<BlobPrefix/>", "m"), blobs(blob)},
       "azure-blob-jobs=2;",
       "delimiter=/&marker=m"},
      {"azure-blob", {}, {blobs(blob, "PAGE")}, "=20 or more;"},
      {"azure-blob", {{"blobPrefix", "in/"}}, {blobs("")}, "=0;", "prefix=in/&"},
      {"azure-blob", {{"blobPrefix", "in"}, {"recursive", "true"}}, {blobs("")}, "=0;", "prefix=in "},
      {"azure-blob", {{"globPattern", "/*.{csv,json}"}}, {blobs(blob)}, "=1;", "comp=list "},
      {"azure-blob", {{"globPattern", "in/[!a].csv"}}, {blobs(blob)}, "=0;"},
      {"azure-blob", {{"globPattern", "in?[a-c]\\.csv"}}, {blobs(blob)}, "=1;"},
      {"azure-blob", {{"globPattern", "a.csv"}}, {blobs(blob)}, "=0;"},
      {"azure-blob", {}, {"<html/>"}, "not a list of blobs"},
      {"azure-blob", {}, {"<EnumerationResults><Containers/></EnumerationResults>"}, "not a list of blobs"},
      {"azure-monitor", {}, {series(R"({"total": 1}, {"total": 6}, {})")}, "azure-monitor-Jobs=6;"},
      {"azure-monitor", {{"metricAggregationInterval", "0:90:0"}}, {series("{}")}, "no data point in the last 90 min"},
      {"azure-monitor", {}, {R"({"value": [{"errorCode": "InvalidSamplingType"}]})"}, "InvalidSamplingType"},
      {"azure-log-analytics", {}, {rows_of(R"([3, "x"])")}, "azure-log-analytics-w=3;"},
      {"azure-log-analytics", {}, {rows_of("")}, "no row"},
      {"azure-log-analytics", {}, {rows_of("[1], [2]")}, "more than one row"},
      {"azure-log-analytics", {}, {rows_of("[null]")}, "gives null"},
      {"azure-log-analytics", {}, {rows_of("[-1]")}, "negative"},
      {"azure-log-analytics", {}, {rows_of(R"(["3"])")}, "not an int"},
      {"azure-log-analytics", {}, {R"({"error": {"message": "cut"}, "tables": [{"rows": [[0]]}]})"}, "in part: cut"},
      {"gcp-pubsub",
       {{"subscriptionName", ""},
        {"topicName", "projects/shop/topics/jobs"},
        {"mode", "MessageSizes"},
        {"aggregation", "percentile95"}},
       {queried},
       "gcp-ps-projects-shop-topics-jobs=1.5;",
       "fetch pubsub_topic | metric 'pubsub.googleapis.com/topic/message_sizes' | filter (resource.project_id == "
       "'shop' && resource.topic_id == 'jobs') | within 300s | align delta(3m) | every 3m | group_by [], "
       "percentile(value, 95)"},
      {"gcp-pubsub", {}, {R"({"nextPageToken": "n"})", queried}, "=1.5;", R"("pageToken":"n")"},
      {"gcp-pubsub", {{"valueIfNull", "2"}, {"timeHorizon", "1m"}}, {"{}"}, "=2;", "within 60s"},
      {"gcp-pubsub", {}, {"{}"}, "no time series", "/v3/projects/own/timeSeries:query"},
      {"gcp-pubsub", {{"valueIfNull", "0"}}, {R"({"partialErrors": [{"message": "cut"}]})"}, "in part: cut"},
      {"gcp-stackdriver",
       {{"alignmentPeriodSeconds", "60"}, {"alignmentAligner", "Rate"}, {"alignmentReducer", "sum"}},
       {listed},
       "gcp-stackdriver-shop=4;",
       "alignmentPeriod=60s&aggregation.perSeriesAligner=ALIGN_RATE&aggregation.crossSeriesReducer=REDUCE_SUM"},
      {"gcp-stackdriver", {}, {R"({"timeSeries": [{"points": [{"value": {"doubleValue": "NaN"}}]}]})"}, "not a finite"},
      {"gcp-stackdriver", {}, {listed}, "=4;", "&pageSize=1000"},
      {"gcp-stackdriver", {{"valueIfNull", "0"}}, {"[]"}, "is not Cloud Monitoring's"},
      {"gcp-stackdriver", {{"valueIfNull", "0"}}, {R"({"unreachable": ["asia"]})"}, "cannot reach the region"},
      {"gcp-stackdriver", {}, {R"({"unreachable": ["asia"], "nextPageToken": "n"})", listed}, "=4 or more;"},
      {"gcp-cloudtasks",
       {{"queueName", "a\"b"}},
       {R"({"nextPageToken": "n"})", listed},
       "=4;",
       R"(queue_id="a\"b" AND)"},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(fmt::format("row {}, {}", &row - rows, row.type));
    Cloud cloud;
    cloud.pages = row.pages;
    ASSERT_EQ(cloud.open(row.type, row.metadata), "");
    EXPECT_THAT(cloud.read(), HasSubstr(row.want));
    ASSERT_FALSE(cloud.asked.empty());
    EXPECT_THAT(cloud.asked.back(), HasSubstr(row.last_request));
  }
}

TEST(CloudReads, AskOnceMoreAfterAFirstRefusalForTooManyCalls) {
  for (const auto& [type, status, body] :
       {std::tuple("aws-cloudwatch", 400, "<Error><Code>Throttling</Code><Message>Rate exceeded</Message></Error>"),
        {"aws-dynamodb", 400, R"({"__type": "ProvisionedThroughputExceededException", "message": "Rate exceeded"})"},
        {"aws-kinesis-stream", 400, R"({"__type": "LimitExceededException", "message": "Rate exceeded"})"},
        {"azure-monitor", 429, "Rate exceeded"},
        {"azure-log-analytics", 429, "Rate exceeded"},
        {"gcp-stackdriver", 429, "Rate exceeded"}}) {
    Cloud cloud;
    cloud.pages = {body};
    cloud.status = status;
    ASSERT_EQ(cloud.open(type, {}), "");
    EXPECT_THAT(cloud.read(), HasSubstr("(throttled: too many requests): Rate exceeded")) << type;
    EXPECT_EQ(cloud.asked.size(), 2) << type;
  }
}

TEST(CloudReads, GiveAQueryMoreThanTheDefaultTimeout) {
  for (const auto& [type, page] : {std::pair("aws-cloudwatch", metric_data("<Values><member>0</member></Values>")),
                                   {"aws-dynamodb", R"({"Count": 0})"},
                                   {"aws-kinesis-stream", R"({"StreamDescriptionSummary": {"OpenShardCount": 0}})"},
                                   {"azure-log-analytics", R"({"tables": [{"rows": [[0]]}]})"},
                                   {"azure-blob", blobs("")}}) {
    Cloud cloud({.default_timeout = 1ns});
    cloud.pages = {page};
    ASSERT_EQ(cloud.open(type, {}), "");
    EXPECT_THAT(cloud.read(), HasSubstr("=0;")) << type;
  }
}

TEST(CloudReads, AreMetered) {
  for (const auto& [type, metadata] : kUsual) {
    Cloud cloud;
    ASSERT_EQ(cloud.open(type, {}), "");
    EXPECT_NE(cloud.source->metering(), nullptr) << type;
  }
}

TEST(CloudReads, CountTheirRepliesToTheirNamespace) {
  const std::map<std::string, std::vector<std::string>> pages_by_type{
      {"azure-queue", {"<QueueMessagesList/>"}},
      {"aws-dynamodb-streams", {R"({"Table": {"LatestStreamArn": "a"}})", R"({"StreamDescription": {"Shards": []}})"}}};
  for (const auto& [type, pages] : pages_by_type) {
    Cloud cloud;
    cloud.pages = pages;
    cloud.owner.meta.ns = "shop";
    // Two namespaces fill the memory equally before each reply, so the one that is charged for it loses its claim.
    std::vector<std::string> evicted;
    MemoryPool::Claim other(cloud.net.network.reply_memory(), "other", [&] { evicted.emplace_back("other"); });
    MemoryPool::Claim own(cloud.net.network.reply_memory(), "shop", [&] { evicted.emplace_back("shop"); });
    cloud.server.answer = [&, answer = cloud.server.answer](const ServedRequest& request) {
      other.resize(Network::kMostReplyBytes / 2);
      own.resize(Network::kMostReplyBytes / 2);
      return answer(request);
    };
    ASSERT_EQ(cloud.open(type, {}), "");
    EXPECT_THAT(cloud.read(), HasSubstr("=0;")) << type;
    EXPECT_EQ(evicted, std::vector<std::string>(pages.size(), "shop")) << type;
  }
}

TEST(CloudReads, SayOfflineWhatIsWrong) {
  const struct {
    const char *type, *name, *value, *want;
  } rows[] = {
      {"aws-cloudwatch", "metricName", "", "is required without expression"},
      {"aws-cloudwatch", "dimensionValue", "1", "must have as many"},
      {"aws-cloudwatch", "metricStatPeriod", "45", "must be 1, 5"},
      {"aws-cloudwatch", "metricCollectionTime", "400", "must be a multiple"},
      {"aws-cloudwatch", "metricUnit", "Jobs", "must be one of"},
      {"aws-dynamodb", "expressionAttributeNames", "#k: k", "must be a JSON object"},
      {"aws-dynamodb", "expressionAttributeValues", R"({":k": {"N": 1}})", "a value of type \"N\""},
      {"aws-dynamodb", "expressionAttributeValues", R"({":k": "a"})", "each value must name its type"},
      {"azure-blob", "globPattern", "{a,b", "has a { that is not closed"},
      {"azure-blob", "globPattern", "[z-a]", "has an empty or reversed range"},
      {"azure-monitor", "resourceURI", "sites/shop", "must be provider/type/name"},
      {"azure-monitor", "metricAggregationInterval", "5m", "must be hh:mm:ss"},
      {"azure-monitor", "tenantId", "", "is required without pod identity"},
      {"azure-log-analytics", "logAnalyticsResourceURL", "", "is required when cloud is Private"},
      {"gcp-pubsub", "subscriptionName", "a' || true", "is not a Pub/Sub name"},
      {"gcp-pubsub", "subscriptionName", "projects/a'/subscriptions/jobs", "must name a project"},
      {"gcp-pubsub", "topicName", "jobs", "cannot be used with"},
      {"gcp-pubsub", "mode", "a' | b", "is not a metric's name"},
      {"gcp-pubsub", "aggregation", "percentile101", "\"percentile101\" is not known"},
      {"gcp-pubsub", "credentialsFromEnvFile", "KEY_FILE", "credentialsFromEnvFile is not supported"},
      {"gcp-stackdriver", "projectId", "../other", "must name a project"},
      {"gcp-stackdriver", "alignmentPeriodSeconds", "30", "must be at least 60"},
  };
  for (const auto& row : rows)
    EXPECT_THAT(Cloud().open(row.type, {{row.name, row.value}}), HasSubstr(fmt::format("{}: {}", row.name, row.want)));
}

TEST(CloudReads, SignNoQueryOfAnEndpoint) {
  Cloud cloud;
  cloud.pages = {metric_data("")};
  ASSERT_EQ(cloud.open("aws-cloudwatch", {{"awsEndpoint", cloud.url + "/?Action=ListMetrics"}}), "");
  EXPECT_THAT(cloud.read(), HasSubstr("=7;"));
  EXPECT_EQ(cloud.server.requests.back().query, "");
}

TEST(CloudReads, CountBothCallsOfADynamoDbStream) {
  Cloud cloud;
  cloud.pages = {R"({"Table": {"LatestStreamArn": "arn"}})", R"({"StreamDescription": {"Shards": [{}]}})"};
  ASSERT_EQ(cloud.open("aws-dynamodb-streams", {}), "");
  EXPECT_THAT(cloud.read(), HasSubstr("=1;"));
  EXPECT_EQ(cloud.net.services.get<Counters>().of(cloud.trigger)->replies[200], 2);
}

TEST(CloudReads, KnowTheHostOfDynamoDbsStreams) {
  EXPECT_EQ(aws::region_in(aws::kDynamoDbStreams, "streams.dynamodb.eu-west-1.amazonaws.com"), "eu-west-1");
  EXPECT_FALSE(aws::region_in(aws::kDynamoDbStreams, "a.streams.dynamodb.eu-west-1.amazonaws.com"));
  EXPECT_FALSE(aws::region_in(aws::kDynamoDb, "streams.dynamodb.eu-west-1.amazonaws.com"));
}

TEST(Glob, MatchesAnyNameThatIsEscapedWhole) {
  std::mt19937 random(7);
  constexpr std::string_view kLetters = "ab/.*?[]{},!\\^$|()+- \n";
  for (int round = 0; round < 60; ++round) {
    std::string name = "x";
    std::string glob = name;
    for (int i = 0; i < 6; ++i) glob += {'\\', name.append(1, kLetters[random() % kLetters.size()]).back()};
    Cloud cloud;
    cloud.pages = {blobs(fmt::format(R"(<Blob><Name Encoded="true">{0}x</Name></Blob><Blob><Name>{0}y</Name></Blob>)",
                                     percent_encode(name)))};
    ASSERT_EQ(cloud.open("azure-blob", {{"globPattern", glob + "x"}}), "") << glob;
    EXPECT_THAT(cloud.read(), HasSubstr("=1;")) << glob;
  }
}

}  // namespace
}  // namespace spate
