#include "base/encoding.h"
#include "base/text.h"
#include "engine/triggers/configure.h"
#include "sources/types/catalog.h"
#include "support/loopback.h"
#include "support/queue_text.h"

namespace spate {
namespace {

using testing::HasSubstr;

struct Settings {
  TextMap metadata;
  TextMap authentication;
};

// What each type needs in order to work. `@` is the server's URL.
Settings working(const std::string& type) {
  static const std::map<std::string, Settings> kWorking{
      {"activemq", {{{"managementEndpoint", "@"}, {"brokerName", "b"}, {"destinationName", "a.q"}}}},
      {"artemis-queue",
       {{{"managementEndpoint", "@"}, {"brokerName", "b"}, {"brokerAddress", "a"}, {"queueName", "q"}}}},
      {"azure-pipelines", {{{"organizationURL", "@"}, {"poolID", "3"}}, {{"personalAccessToken", "t"}}}},
      {"datadog",
       {{{"query", "avg:a.b{*}"}, {"queryValue", "1"}}, {{"apiKey", "a"}, {"appKey", "b"}, {"datadogSite", "@"}}}},
      {"elasticsearch",
       {{{"addresses", "@"}, {"index", "i"}, {"query", "{}"}, {"valueLocation", "n"}, {"targetValue", "1"}}}},
      {"github-runner",
       {{{"githubApiURL", "@"}, {"owner", "o"}, {"runnerScope", "repo"}, {"repos", "r"}},
        {{"personalAccessToken", "t"}}}},
      {"graphite", {{{"serverAddress", "@"}, {"query", "a"}, {"queryTime", "-1min"}}}},
      {"loki", {{{"serverAddress", "@"}, {"query", "a"}, {"threshold", "1"}}}},
      {"new-relic",
       {{{"account", "1"}, {"nrql", "a"}, {"threshold", "1"}}, {{"queryKey", "k"}, {"nerdGraphURL", "@"}}}},
      {"pulsar", {{{"adminURL", "@"}, {"topic", "persistent://t/n/q"}, {"subscription", "s"}}}},
      {"selenium-grid", {{{"url", "@"}, {"browserName", "chrome"}}}}};
  return kWorking.at(type == "opensearch" ? "elasticsearch" : type);
}

class HttpTypes : public testing::Test {
 protected:
  // Gives the problems.
  std::string configure(const std::string& type, Settings changes) {
    Settings usual = working(type);
    changes.metadata.merge(usual.metadata);
    changes.authentication.merge(usual.authentication);
    for (TextMap* map : {&changes.metadata, &changes.authentication}) {
      for (auto& [name, value] : *map) value = replace_all(value, "@", server.url("").shown());
    }
    trigger = {.type = type, .metadata = changes.metadata};
    Problems problems;
    configured = configure_source(source_catalog(), trigger, {.authentication = changes.authentication}, problems);
    std::string text;
    for (const auto& problem : problems.all()) text += problem.field + ": " + problem.cause + "\n";
    return text;
  }

  // `name=value`, then `idle` or `partial` if so, and the part that is taken if any. Or the error.
  std::string read(const std::string& type, Settings changes) {
    if (const std::string problems = configure(type, std::move(changes)); !problems.empty()) return problems;
    EXPECT_TRUE(configured.source->start({net.services, owner, trigger, [] {}}));
    return read_again();
  }

  std::string read_again() {
    const auto reading = await(net.loop, configured.source->read());
    if (!reading) return reading.error().message;
    const Metric& metric = reading->metrics.at(0);
    queue = queue_text(reading->queue.get());
    return fmt::format("{}={}{}{};{}", metric.name, metric.value, reading->active ? "" : " idle",
                       reading->partial ? " partial" : "",
                       metric.taken > 0 ? fmt::format(" {} taken", metric.taken) : "");
  }

  std::string read(const std::string& type, TextMap metadata, const std::string& reply, int status = 200) {
    server.answer = [=](const auto&) { return HttpResponse{status, {}, reply}; };
    return read(type, Settings{std::move(metadata)});
  }

  struct Case {
    TextMap metadata;
    std::string reply;
    const char* want;
    int status = 200;
  };

  void expect(const std::string& type, std::initializer_list<Case> cases) {
    for (const auto& [metadata, reply, want, status] : cases) {
      EXPECT_THAT(read(type, metadata, reply, status), HasSubstr(want)) << testing::PrintToString(metadata) << reply;
    }
  }

  Loopback net{{.default_timeout = 60s}};
  RecordingServer server{net};
  TriggerOwner owner;
  TriggerSpec trigger;
  ConfiguredSource configured;
  std::string queue;  // What the latest reading told of the queue.
};

TEST_F(HttpTypes, AStrayReplyIsNeverAZero) {
  for (const auto* type : {"activemq", "artemis-queue", "azure-pipelines", "datadog", "elasticsearch", "github-runner",
                           "graphite", "loki", "new-relic", "opensearch", "pulsar", "selenium-grid"}) {
    for (const auto* reply : {"", "<html>", "{}", "null", R"({"data":{}})"}) {
      EXPECT_THAT(read(type, {}, reply), HasSubstr("the reply")) << type << " " << reply;
    }
    EXPECT_THAT(read(type, {}, "", 500), HasSubstr("HTTP 500")) << type;
  }
}

TEST_F(HttpTypes, AMistakeIsNamedOffline) {
  const struct {
    const char* type;
    Settings changes;
    const char* want;
  } rows[] = {
      {"activemq", {{{"brokerName", ""}}}, "brokerName: is required"},
      {"activemq", {{{"managementEndpoint", "a b:c"}}}, "managementEndpoint: must be a URL"},
      {"artemis-queue", {{{"password", "hush"}}}, "username: is required with password"},
      {"azure-pipelines", {{{"poolID", ""}}}, "poolName: is required"},
      {"azure-pipelines", {{{"parent", "a"}, {"jobsToFetch", "9"}}}, "jobsToFetch: cannot"},
      {"azure-pipelines", {{}, {{"personalAccessToken", ""}}}, "personalAccessToken: is required"},
      {"datadog", {{{"query", "avg:a"}}}, "query: has no scope"},
      {"datadog", {{}, {{"appKey", ""}}}, "appKey: is required"},
      {"datadog", {{}, {{"datadogSite", "a.test/hush"}}}, "datadogSite: must be fit"},
      {"datadog", {{{"useClusterAgentProxy", "true"}}}, "datadogMetricsService: is required"},
      {"elasticsearch", {{{"searchTemplateName", "a"}}}, "query: cannot be used with"},
      {"elasticsearch", {{{"parameters", "a:1;hush"}}}, "parameters: must be pairs"},
      {"elasticsearch", {{{"addresses", ""}, {"cloudID", "a:hush"}}}, "is not a Cloud ID"},
      {"opensearch", {{{"enableTLS", "true"}}}, "clientKey: is required"},
      {"github-runner", {{{"repos", "o/r"}}}, "repos: has a name with a slash"},
      {"github-runner", {{{"applicationID", "1"}}}, "installationID: is required"},
      {"github-runner", {{{"applicationID", "1"}, {"installationID", "1"}}, {{"appKey", "hush"}}}, "PEM"},
      {"graphite", {{{"authMode", "basic"}}}, "username: is required"},
      {"loki", {{{"tenantName", "a\nb"}}}, "tenantName"},
      {"new-relic", {{{"region", "Mars"}}}, "region: must be one of"},
      {"new-relic", {{{"nerdGraphURL", "http://a.test"}}}, "is not read from here"},
      {"pulsar", {{{"topic", "jobs"}}}, "topic: is not the whole name"},
      {"pulsar", {{{"topic", "non-persistent://t/n/q"}}}, "topic: is not the whole name"},
      {"selenium-grid", {{{"capabilities", "a=b"}}}, "capabilities: is not a JSON object"},
  };
  for (const auto& [type, changes, want] : rows) {
    EXPECT_EQ(configure(type, {}), "");
    EXPECT_THAT(configure(type, changes), testing::AllOf(HasSubstr(want), testing::Not(HasSubstr("hush"))));
  }
}

TEST_F(HttpTypes, AddressesAreWorkedOut) {
  configure("elasticsearch", {{{"addresses", ""}, {"cloudID", "shop:" + to_base64("cloud.test:9243$search$kibana")}}});
  EXPECT_THAT(configured.source->describe(), HasSubstr("https://search.cloud.test:9243 "));
  configure("datadog", {{}, {{"datadogSite", "site.test"}}});
  EXPECT_THAT(configured.source->describe(), HasSubstr("https://api.site.test "));
  for (const auto& [given, prefix] : {std::pair("@/", ""),
                                      {"@/loki", ""},
                                      {"@/loki/api/v1/", ""},
                                      {"@/lo", "/lo"},
                                      {"@/a/loki/api/v1/query", "/a"}}) {
    read("loki", {{"serverAddress", given}}, "");
    EXPECT_EQ(server.requests.back().path, std::string(prefix) + "/loki/api/v1/query");
  }
}

TEST_F(HttpTypes, Jolokia) {
  const std::string ten = R"({"status":200,"value":10})";
  expect("activemq", {{{}, ten, "activemq-a-q=10;"}, {{}, R"({"status":403,"error":"Origin"})", "403: Origin"}});
  EXPECT_EQ(server.requests.back().headers["origin"], server.url("").shown());
  expect("artemis-queue", {{{}, ten, "artemis-q=10;"},
                           {{{"activationQueueLength", "10"}}, ten, "artemis-q=10 idle;"},
                           {{{"restApiTemplate", R"(@/read/a:address="x",queue="y"/Count)"}}, ten, "artemis-y="}});
}

TEST_F(HttpTypes, AzurePipelines) {
  const std::string jobs = R"({"value":[
      {"demands":["Agent.Version -gtVersion 2"],"matchedAgents":[{"name":"template"}]},
      {"demands":["maven"],"receiveTime":"2026-01-01T00:00:00Z"},
      {"demands":["maven","docker"],"receiveTime":"0001-01-01T00:00:00"},
      {"demands":["MAVEN","docker","gpu"]},
      {"result":"failed","matchedAgents":[{"name":"template"}]}]})";
  expect("azure-pipelines",
         {{{}, jobs, "azure-pipelines-3=4; 1 taken"},
          {{{"scaleOnInFlight", "false"}}, jobs, "=3;"},
          {{{"parent", "template"}, {"demands", "maven"}}, jobs, "=1;"},
          {{{"demands", "maven, docker"}}, jobs, "=3;"},
          {{{"demands", "docker,maven"}, {"requireAllDemands", "true"}}, jobs, "=1;"},
          {{{"demands", "maven"}, {"requireAllDemandsAndIgnoreOthers", "true"}}, jobs, "=2;"},
          {{{"demands", "maven,docker,gpu"}, {"caseInsensitiveDemandsProcessing", "true"}}, jobs, "=4;"},
          {{{"jobsToFetch", "5"}}, jobs, "=4;"},
          {{{"jobsToFetch", "1"}, {"demands", "gpu"}}, R"({"value":[{"demands":["maven"]}]})", "=0 idle partial;"},
          {{{"poolName", "a"}}, R"({"value":[{"id":1},{"id":2}]})", "several agent pools"},
          {{{"fetchUnfinishedJobsOnly", "true"}}, R"({"value":[]})", "=0 idle;"}});
  EXPECT_EQ(server.requests.back().query, "completedRequestCount=0");
  expect("azure-pipelines", {{{{"scaleOnInFlight", "false"}}, jobs, "=3;"}});
  EXPECT_EQ(queue, "3 waiting, 1 in flight");
}

TEST_F(HttpTypes, AzurePipelinesCountsPastTheMostJobsThatItsTopLists) {
  int unfinished = 300;
  server.answer = [&](const ServedRequest& request) {
    const std::string query = percent_decode(request.query);
    const int64_t listed = query == "completedRequestCount=0"
                               ? unfinished
                               : std::min<int64_t>(parse_integer(query.substr(5)).value(), 200);
    return text_response(200, R"({"value":[)" + join(std::vector<std::string>(listed, "{}"), ",") + "]}");
  };
  EXPECT_EQ(read("azure-pipelines", Settings{{{"jobsToFetch", "50"}}}), "azure-pipelines-3=50 partial;");
  EXPECT_EQ(read("azure-pipelines", Settings{{{"jobsToFetch", "1000"}}}), "azure-pipelines-3=300;");
  EXPECT_EQ(read("azure-pipelines", Settings()), "azure-pipelines-3=300;");
  server.requests.clear();
  unfinished = 200;
  EXPECT_EQ(read_again(), "azure-pipelines-3=200 partial;");
  EXPECT_EQ(server.requests.size(), 1);
}

TEST_F(HttpTypes, OnlyHostedServicesAreMetered) {
  for (const auto& [type, is_metered] : {std::pair("azure-pipelines", true),
                                         {"datadog", true},
                                         {"github-runner", true},
                                         {"new-relic", true},
                                         {"loki", false},
                                         {"pulsar", false}}) {
    read(type, {}, "");
    EXPECT_EQ(configured.source->metering() != nullptr, is_metered) << type;
  }
}

TEST_F(HttpTypes, Datadog) {
  const std::string one = R"({"status":"ok","series":[{"pointlist":[[1,4],[2,6],[3,null]]}]})";
  const std::string two = R"({"status":"ok","series":[{"pointlist":[[1,4]]},{"pointlist":[[1,7]]}]})";
  const TextMap filled{{"metricUnavailableValue", "9"}};
  expect("datadog", {{{}, one, "datadog-avg-a-b=6;"},
                     {{{"lastAvailablePointOffset", "1"}}, one, "=4;"},
                     {{{"lastAvailablePointOffset", "2"}}, one, "no data"},
                     {{{"activationQueryValue", "6"}}, one, "=6 idle;"},
                     {{}, two, "set queryAggregator"},
                     {{{"queryAggregator", "max"}}, two, "=7;"},
                     {{{"queryAggregator", "average"}}, two, "=5.5;"},
                     {filled, R"({"status":"ok","series":[]})", "=9;"},
                     {filled, "", "=9;", 422},
                     {{}, "", "HTTP 422", 422},
                     {filled, "", "HTTP 403", 403},
                     {filled, R"({"status":"error","error":"bad rule"})", "the query failed: bad rule"}});
}

TEST_F(HttpTypes, LokiHoldsAQuietQueryOnlyWhileNoLogsArriveOrIfItReadsAGauge) {
  const char* const events = R"(sum(rate({app="a"} |= "job" [1m])))";
  const char* const gauge = R"(last_over_time({app="a"} | logfmt | unwrap depth [1m]))";
  const struct {
    const char* query;
    bool other_streams_flow;
    const char* want;
  } rows[] = {{events, true, "=0 idle;"}, {events, false, "outage"}, {gauge, true, "outage"}};
  for (const auto& row : rows) {
    server.answer = [&](const ServedRequest& request) -> HttpResponse {
      const auto result = [](std::string_view type, std::string_view items) {
        return HttpResponse{.body = fmt::format(R"({{"data":{{"resultType":"{}","result":[{}]}}}})", type, items)};
      };
      if (request.path == "/loki/api/v1/query") return result("vector", "");
      EXPECT_EQ(request.path, "/loki/api/v1/query_range");
      const std::string asked = percent_decode(request.query);
      if (asked.starts_with(R"(query={app=~".+"}&start=)") && asked.ends_with("&limit=1"))
        return result("streams", row.other_streams_flow ? R"({"values":[["1","a line"]]})" : "");
      EXPECT_THAT(asked, testing::EndsWith(std::string("&step=1&query=") + row.query));
      return result("matrix", fmt::format(R"({{"values":[[{},"4"]]}})", net.loop.wall().time_since_epoch() / 1s - 60));
    };
    EXPECT_THAT(read("loki", Settings{{{"query", row.query}}}), HasSubstr(row.want)) << row.query;
  }
}

TEST_F(HttpTypes, NewRelicHoldsAGaugeThatVanishedUnderLoad) {
  const auto row = [this](int minutes_ago, std::string_view value) {
    const int64_t end = (net.loop.wall() - minutes_ago * 1min).time_since_epoch() / 1s;
    return fmt::format(R"({{"beginTimeSeconds":{},"endTimeSeconds":{},"latest.depth":{}}})", end - 60, end, value);
  };
  std::string now = R"({"latest.depth":null})";
  std::string past = row(9, "4") + "," + row(0, "null");
  server.answer = [&](const ServedRequest& request) {
    return HttpResponse{.body = R"({"data":{"actor":{"account":{"nrql":{"results":[)" +
                                (request.body.contains("TIMESERIES") ? past : now) + "]}}}}}"};
  };
  const Settings gauge{{{"nrql", "SELECT latest(depth) FROM Metric SINCE 2 minutes ago"}}};
  EXPECT_THAT(read("new-relic", gauge), HasSubstr(R"(set noDataError to "false")"));
  EXPECT_EQ(read("new-relic", Settings{{{"noDataError", "false"}}}), "new-relic=0 idle;");
  EXPECT_EQ(read("new-relic", Settings{{{"nrql", "SELECT average(duration) FROM Transaction"}}}), "new-relic=0 idle;");
  past = row(9, "4") + "," + row(8, "0") + "," + row(0, "null");
  EXPECT_EQ(read("new-relic", gauge), "new-relic=0 idle;");

  // Empty minutes that are filled with 0 do not outweigh the load that was seen.
  now = R"({"latest.depth":4})";
  EXPECT_EQ(read_again(), "new-relic=4;");
  now.clear();
  past = row(0, "0");
  EXPECT_THAT(read_again(), HasSubstr("outage"));
}

TEST_F(HttpTypes, Queries) {
  const auto rows = [](std::string_view text) {
    return fmt::format("{}{}{}", R"({"data":{"actor":{"account":{"nrql":{"results":[)", text, "]}}}}}");
  };
  expect("new-relic", {{{}, rows(R"({"facet":"a","count":3},{"count":2})"), "new-relic=3;"},
                       {{}, rows(R"({"beginTimeSeconds":1,"percentile.duration":{"95":2.5}})"), "=2.5;"},
                       {{}, rows(R"({"min":1,"max":2})"), "several numbers"},
                       {{}, rows(""), "=0 idle;"},
                       {{{"noDataError", "true"}}, rows(R"({"average":null})"), "no number"}});
  expect("loki", {{{}, R"({"data":{"resultType":"vector","result":[{"value":[1,"2"]}]}})", "loki=2;"},
                  {{}, R"({"data":{"resultType":"vector","result":[]}})", "=0 idle;"},
                  {{}, R"({"data":{"resultType":"streams","result":[]}})", "log lines"}});
  expect("graphite", {{{}, R"([{"datapoints":[[5,1],[2,2],[null,3]]}])", "graphite=2;"}});
  expect("pulsar", {{{}, R"({"subscriptions":{"s":{"msgBacklog":4}}})", "pulsar-persistent---t-n-q-s=4;"},
                    {{}, R"({"subscriptions":{"s":{}}})", "is not in the reply"}});
  expect("opensearch", {{{}, R"({"_shards":{"failed":0},"n":"2.5"})", "opensearch-query=2.5;"},
                        {{}, R"({"_shards":{"failed":1},"n":2})", "=2 partial;"},
                        {{}, R"({"_shards":{"total":2,"successful":1},"n":2})", "=2 partial;"},
                        {{}, R"({"_shards":{"total":2,"successful":2},"n":2})", "=2;"},
                        {{}, R"({"_shards":{},"_clusters":{"skipped":1},"n":2})", "=2 partial;"},
                        {{}, R"({"_shards":{},"timed_out":true,"n":0})", "=0 idle partial;"},
                        {{{"query", ""}, {"searchTemplateName", "a.b"}, {"parameters", "at: 12:30"}},
                         R"({"_shards":{},"n":1})",
                         "opensearch-a-b=1;"}});
  EXPECT_EQ(server.requests.back().body, R"({"id":"a.b","params":{"at":"12:30"}})");
}

TEST_F(HttpTypes, GitHub) {
  int runs = 1;
  server.answer = [&](const ServedRequest& request) {
    if (request.path == "/users/o/repos") return text_response(200, R"([{"name":"r"},{"name":"old","archived":true}])");
    if (request.path == "/repos/o/r/actions/runs") {
      return text_response(200, fmt::format(R"({{"total_count":{},"workflow_runs":[{{"id":1}},{{"id":2}}]}})", runs));
    }
    if (request.path != "/repos/o/r/actions/runs/1/jobs") return HttpResponse{request.path.contains("old") ? 500 : 404};
    return text_response(200, R"({"jobs":[{"status":"queued","labels":[]},{"status":"queued","labels":["Linux"]},
        {"status":"in_progress","labels":["gpu"]},{"status":"waiting","labels":[]}]})");
  };
  const std::pair<TextMap, const char*> rows[] = {
      {{}, "github-runner-o=2;"},
      {{{"repos", ""}}, "=2;"},
      {{{"repos", "r,gone"}}, "=2 partial;"},
      {{{"labels", "gpu"}}, "=3; 1 taken"},
      {{{"labels", "gpu"}, {"noDefaultLabels", "true"}}, "=2;"},
      {{{"labels", "arm"}, {"matchUnlabeledJobsWithUnlabeledRunners", "true"}}, "=1;"},
      {{{"targetWorkflowQueueLength", "2"}}, "=2;"},
      {{{"targetWorkflowQueueLength", "3"}}, "=2 idle;"},
  };
  for (const auto& [metadata, want] : rows) EXPECT_THAT(read("github-runner", Settings{metadata}), HasSubstr(want));
  runs = 1001;
  EXPECT_THAT(read("github-runner", Settings()), HasSubstr("=2 partial;"));
}

TEST_F(HttpTypes, GitHubKeepsALimitedAmountOfOneRead) {
  const std::string job = R"({"jobs":[{"status":"queued","labels":[")" + std::string(6 << 20, 'x') + R"("]}]})";
  std::string runs = R"({"id":1},{"id":2})";
  server.answer = [&](const ServedRequest& request) {
    return text_response(200, request.path.ends_with("/jobs") ? job : R"({"workflow_runs":[)" + runs + "]}");
  };
  EXPECT_EQ(read("github-runner", Settings()), "github-runner-o=0 idle;");
  runs += R"(,{"id":3})";
  EXPECT_THAT(read("github-runner", Settings()), HasSubstr("larger than the limit of 16 MiB"));
}

std::string grid(const std::vector<std::string>& queue, Json nodes = Json::array()) {
  const Json data = Json::object({{"sessionsInfo", Json::object({{"sessionQueueRequests", Json::strings(queue)}})},
                                  {"nodesInfo", Json::object({{"nodes", std::move(nodes)}})}});
  return Json::object({{"data", data}}).dump();
}

TEST_F(HttpTypes, OneRequestTellsOfTheQueueWithoutAWaitTarget) {
  expect("pulsar", {{{}, R"({"subscriptions":{"s":{"msgBacklog":9,"msgDelayed":2}}})", "=9;"}});
  EXPECT_EQ(queue, "7 unfinished");
  expect("selenium-grid",
         {{{{"nodeMaxSessions", "2"}}, grid(std::vector<std::string>(5, R"({"browserName":"chrome"})")), "=3;"}});
  EXPECT_EQ(queue, "5 waiting, 0 in flight");
  expect("artemis-queue",
         {{{},
           R"({"status":200,"value":{"MessageCount":9,"DeliveringCount":2,"MessagesAdded":50,"ScheduledCount":3}})",
           "=9;"}});
  EXPECT_EQ(queue, "4 waiting, 2 in flight, 47 arrived");
  EXPECT_EQ(server.requests.size(), 3);
}

TEST_F(HttpTypes, EachDescribesItsServerAndWhatItReadsThere) {
  const std::pair<const char*, const char*> rows[] = {{"activemq", R"(queue "a.q")"},
                                                      {"azure-pipelines", "pool 3"},
                                                      {"datadog", R"(query "avg:a.b{*}")"},
                                                      {"elasticsearch", R"(index "i")"},
                                                      {"github-runner", R"(repos "r")"},
                                                      {"graphite", R"(query "a")"},
                                                      {"loki", R"(query "a")"},
                                                      {"new-relic", R"(account 1 query "a")"},
                                                      {"pulsar", R"(subscription "s")"},
                                                      {"selenium-grid", R"(browser "chrome")"}};
  for (const auto& [type, what] : rows) {
    ASSERT_EQ(configure(type, {}), "");
    EXPECT_THAT(configured.source->describe(), testing::AllOf(HasSubstr(server.url("").authority()), HasSubstr(what)));
  }
}

TEST_F(HttpTypes, TriggersThatShareARequestArePolledTogether) {
  for (const auto& [type, parameter] :
       {std::pair("pulsar", "subscription"), {"selenium-grid", "browserName"}, {"github-runner", "labels"}}) {
    ASSERT_EQ(configure(type, {}), "");
    const std::string group = configured.source->poll_group();
    ASSERT_EQ(configure(type, {{{parameter, "other"}}}), "");
    EXPECT_EQ(configured.source->poll_group(), group);
    EXPECT_THAT(configured.source->describe(), HasSubstr("other"));
  }
}

TEST_F(HttpTypes, JolokiaIsAskedForTheLengthAloneOnceItRefusesMore) {
  server.answer = [](const ServedRequest& request) {
    return text_response(200,
                         request.path.ends_with("/QueueSize") ? R"({"status":200,"value":4})" : R"({"status":403})");
  };
  EXPECT_THAT(read("activemq", Settings()), testing::EndsWith("=4;"));
  EXPECT_THAT(read_again(), testing::EndsWith("=4;"));
  EXPECT_EQ(server.requests.size(), 3);
}

TEST_F(HttpTypes, SeleniumGrid) {
  const std::string chrome = R"({"browserName":"chrome"})";
  const auto with = [](std::string_view more) { return grid({fmt::format(R"({{"browserName":"Chrome",{}}})", more)}); };
  // It has two slots for Chrome, and one of them is taken.
  const auto node = [&](const char* status, int most) {
    const Json session = Json::object({{"slot", Json::object({{"stereotype", chrome}})}});
    return Json::array({Json::object({{"status", status},
                                      {"sessionCount", 1},
                                      {"maxSession", most},
                                      {"stereotypes", R"([{"slots":2,"stereotype":)" + chrome + "}]"},
                                      {"sessions", Json::array({session})}})});
  };
  const std::vector<std::string> five(5, chrome);
  expect("selenium-grid",
         {{{}, grid(five), "selenium-grid-chrome=5;"},
          {{{"nodeMaxSessions", "2"}}, grid(five), "=3;"},
          {{}, grid(five, node("UP", 9)), "=5;"},
          {{}, grid(five, node("UP", 1)), "=6; 1 taken"},
          {{}, grid(five, node("DRAINING", 9)), "=6;"},
          {{{"browserName", "other"}, {"sessionBrowserName", "chrome"}}, grid(five, node("UP", 9)), "=1;"},
          {{{"browserVersion", "131.0"}}, with(R"("browserVersion":"131")"), "selenium-grid-chrome-131-0=1;"},
          {{{"browserVersion", "131.0"}}, grid(five), "=0"},
          {{}, with(R"("browserVersion":"131")"), "=0"},
          {{}, with(R"("platformName":"ANY")"), "=1"},
          {{}, with(R"("platformName":"linux")"), "=0"},
          {{{"platformName", "win10"}}, with(R"("platformName":"Windows 11")"), "=1"},
          {{{"platformName", "windows"}}, with(R"("platformName":"Windows 11")"), "=0"},
          {{{"capabilities", R"({"a:b":1,"goog:c":2})"}}, with(R"("a:b":1)"), "=1"},
          {{{"capabilities", R"({"a:b":1})"}}, grid(five), "=0"},
          {{}, with(R"("se:downloadsEnabled":true)"), "=1"},
          {{{"enableManagedDownloads", "false"}}, with(R"("se:downloadsEnabled":true)"), "=0"}});
}

TEST_F(HttpTypes, PulsarIsPartialWithoutAllPartitions) {
  const TextMap partitioned{{"isPartitionedTopic", "true"}};
  const auto stats = [](std::string_view listed) {
    return fmt::format(R"({{"subscriptions":{{"s":{{"msgBacklog":4}}}},"metadata":{{"partitions":2}}{}}})", listed);
  };
  expect("pulsar", {{partitioned, stats(R"(,"partitions":{"q-0":{},"q-1":{}})"), "=4;"},
                    {partitioned, stats(R"(,"partitions":{"q-1":{}})"), "=4 partial;"},
                    {partitioned, stats(R"(,"partitions":{})"), "=4 partial;"},
                    {partitioned, stats(""), "=4;"}});
}

TEST_F(HttpTypes, PulsarTakesItsOAuthClientFromMetadataToo) {
  server.answer = [](const auto&) {
    return text_response(200, R"({"access_token":"t0ken","subscriptions":{"s":{"msgBacklog":4}}})");
  };
  const TextMap client{
      {"authModes", "oauth"}, {"oauthTokenURI", "@/token"}, {"clientID", "me"}, {"EndpointParams", "a=b"}};
  EXPECT_THAT(read("pulsar", Settings{client, {{"clientSecret", "hush"}}}), HasSubstr("=4;"));
  EXPECT_EQ(server.requests.at(0).body, "grant_type=client_credentials&a=b");
  EXPECT_EQ(server.requests.at(1).headers["authorization"], "Bearer t0ken");
}

}  // namespace
}  // namespace spate
