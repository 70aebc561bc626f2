// What trigger types tell a wait target, where no server is needed. Other cases are with each type's tests.

#include <gmock/gmock.h>

#include "engine/triggers/configure.h"
#include "sources/beanstalkd/stats.h"
#include "sources/queues/arrival_counter.h"
#include "sources/types/catalog.h"
#include "spec/yaml/yaml.h"
#include "support/queue_text.h"

namespace spate {
namespace {

TEST(ArrivalCounter, CountsOnlyTheRisesOfTheSameQueues) {
  const struct {
    const char* name;
    double total;
    size_t parts;
    std::optional<double> want;
  } steps[] = {
      {"starts at the server's total", 100, 1, 100},
      {"follows a rise", 110, 1, 110},
      {"ignores a fall", 3, 1, 110},
      {"goes on from there", 5, 1, 112},
      {"has nothing without a counter", 0, 0, std::nullopt},
      {"bridges that gap", 9, 1, 116},
      {"has nothing when a queue is added", 9000, 2, std::nullopt},
      {"leaves out that queue's past", 9001, 2, 117},
  };
  ArrivalCounter counter;
  for (const auto& step : steps) EXPECT_EQ(counter.advance(step.total, step.parts), step.want) << step.name;
}

TEST(QueueTraits, FollowTheParameters) {
  const TextMap stream{{"address", "a:1"}, {"stream", "s"}};
  const TextMap api{{"host", "http://a/v"}, {"queueName", "q"}};
  const std::string jolokia = "http://a/api/jolokia/read/b:destinationName=q/";
  const struct {
    const char* type;
    TextMap usual, more;
    const char* want;
  } rows[] = {
      {"redis-streams", stream, {}, "length arrivals"},
      {"redis-streams", stream, {{"consumerGroup", "g"}}, "length arrivals in-flight busy"},
      {"rabbitmq", api, {}, "length arrivals in-flight busy"},
      {"rabbitmq", api, {{"host", "amqp://a/v"}}, "length"},
      {"rabbitmq", api, {{"mode", "MessageRate"}, {"value", "1"}}, "no queue"},
      {"activemq", {}, {{"restAPITemplate", jolokia + "QueueSize"}}, "length arrivals in-flight"},
      {"activemq", {}, {{"restAPITemplate", jolokia + "ConsumerCount"}}, "no queue"},
      {"gcp-pubsub", {}, {{"subscriptionName", "jobs"}}, "length"},
      {"gcp-pubsub", {}, {{"subscriptionName", "jobs"}, {"mode", "OldestUnackedMessageAge"}}, "no queue"},
      {"gcp-pubsub", {}, {{"topicName", "jobs"}}, "no queue"},
      {"gcp-stackdriver", {}, {{"projectId", "shop"}, {"filter", "f"}}, "no queue"},
  };
  for (const auto& row : rows) {
    TriggerSpec trigger{.type = row.type, .metadata = row.more};
    trigger.metadata.insert(row.usual.begin(), row.usual.end());
    Problems problems;
    const auto configured = configure_source(source_catalog(), trigger, {.authentication_known = false}, problems);
    ASSERT_TRUE(configured.source) << problems.error_text();
    const auto queue = configured.traits().queue;
    EXPECT_EQ(queue ? fmt::format("length{}{}{}", queue->arrivals ? " arrivals" : "",
                                  queue->in_flight ? " in-flight" : "", queue->busy_workers ? " busy" : "")
                    : "no queue",
              row.want)
        << row.type << testing::PrintToString(row.more);
  }
}

TEST(BeanstalkdQueue, LeavesOutTheJobsThatCannotBeReserved) {
  const auto text_of = [](std::string_view more) {
    const std::string yaml = fmt::format(
        "current-jobs-ready: 4\ncurrent-jobs-reserved: 2\ncurrent-jobs-delayed: 3\ncurrent-jobs-buried: 1\n{}", more);
    const QueueState state = beanstalkd::TubeStats{.counts = parse_yaml(yaml).value()}.queue();
    return queue_text(&state);
  };
  EXPECT_EQ(text_of("total-jobs: 50\npause-time-left: 0\n"), "4 waiting, 2 in flight, 46 arrived");
  EXPECT_EQ(text_of("total-jobs: 50\npause-time-left: 9\n"), "0 waiting, 2 in flight, 42 arrived");
  EXPECT_EQ(text_of(""), "4 waiting, 2 in flight");
}

}  // namespace
}  // namespace spate
