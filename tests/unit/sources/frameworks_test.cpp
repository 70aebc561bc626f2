// The parsers and rules behind the job frameworks' triggers. The end-to-end tests read the real frameworks.
#include <gmock/gmock.h>

#include <tuple>

#include "base/text.h"
#include "engine/triggers/configure.h"
#include "sources/frameworks/celery_messages.h"
#include "sources/frameworks/detection.h"
#include "sources/frameworks/recovery.h"
#include "sources/frameworks/sidekiq_processes.h"
#include "sources/redis/blocked_clients.h"
#include "sources/types/catalog.h"
#include "support/objects.h"

namespace spate::frameworks {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr WallTime kNow(1'800'000'000s);  // 2027-01-15T08:00:00Z

TEST(QueueSelector, KeepsPlainNamesAndAddsWhatPatternsMatch) {
  const QueueSelector selector{.entries = {"mail*", "a?", "new", "[x]"}};
  EXPECT_THAT(selector.select({"mailers", "email", "a1", "a12", "new", "x"}).value(),
              ElementsAre("[x]", "a1", "mailers", "new"));
  EXPECT_THAT((QueueSelector{.entries = {"a*"}, .is_literal = true}).select({"ab"}).value(), ElementsAre("a*"));
  std::vector<std::string> many(QueueSelector::kMostQueues + 1);
  for (size_t i = 0; i < many.size(); ++i) many[i] = std::to_string(i);
  EXPECT_TRUE(failed_with((QueueSelector{.entries = {"*"}}).select(many), ErrorKind::too_large));
}

TEST(GuessFramework, ReadsThePrefixAndTheQueueFromAListsName) {
  const std::pair<const char*, const char*> rows[] = {
      {"celery", "celery||celery"},
      {"celery\x06\x16"
       "3",
       "celery||celery"},
      {"queue:default", "sidekiq||default"},
      {"shop:queue:a:b", "sidekiq|shop:|a:b"},
      {"rq:queue:high", "rq||high"},
      {"bull:mail:wait", "bullmq|bull|mail"},
      {"app:{bull}:mail:active", "bullmq|app:{bull}|mail"},
      {"jobs", ""},
      {"myqueue:a", ""},
  };
  for (const auto& [list, want] : rows) {
    const auto guess = guess_framework(list);
    EXPECT_EQ(guess ? fmt::format("{}|{}|{}", guess->type, guess->prefix, guess->queue) : "", want) << list;
  }
}

TEST(RecoveryAttempts, AreBoundedAndComeEverMoreSeldom) {
  const struct {
    Duration at;
    int stranded;
    bool wants;
  } steps[] = {{0s, 0, false},    {10min, 2, true},  {29min, 3, true},   {30min, 3, false},
               {89min, 4, false}, {90min, 4, true},  {110min, 4, false}, {229min, 4, false},
               {230min, 4, true}, {260min, 3, true}, {261min, 0, false}, {300min, 1, true}};
  RecoveryAttempts attempts;
  for (const auto& step : steps)
    EXPECT_EQ(attempts.wants_worker(step.stranded, Time(step.at)), step.wants) << describe(step.at);
}

// Two workers with the default node name, as on one machine.
celery::Answers twins(std::string_view method, std::string_view tasks) {
  celery::Answers answers;
  answers.add("active_queues", R"({"celery@h":[{"name":"a","routing_key":"a"},{"name":"b","routing_key":"key-b"}]})");
  answers.add(method, fmt::format(R"({{"celery@h":[{}]}})", tasks));
  answers.add("stats", R"({"celery@h":{"pid":10,"pool":{"processes":[11]}}})");
  answers.add("stats", R"({"celery@h":{"pid":20,"pool":{"processes":[21]}}})");
  return answers;
}

TEST(CeleryAnswers, MarkEachWorkerThatMayHoldATask) {
  const struct {
    const char *method, *task;
    std::vector<int64_t> busy;
  } rows[] = {
      {"active", "", {}},
      {"active", R"({"worker_pid":21})", {20}},
      {"active", R"({"worker_pid":10})", {10}},
      {"active", R"({"worker_pid":140245})", {10, 20}},  // A greenlet's id.
      {"reserved", R"({"worker_pid":null})", {10, 20}},
      {"scheduled", R"({"eta":"2027-01-15T09:00:20+01:00","request":{}})", {10, 20}},
      {"scheduled", R"({"eta":"9999-12-31T00:00:00+00:00","request":{}})", {}},
      {"scheduled", R"({"eta":"2027-01-16T08:00:00","request":{}})", {}},
  };
  for (const auto& row : rows) {
    std::vector<int64_t> busy;
    for (const Worker& worker : twins(row.method, row.task).report({.entries = {"a"}}, kNow).workers) {
      if (worker.busy) busy.push_back(worker.pid);
    }
    EXPECT_EQ(busy, row.busy) << row.task;
  }
}

TEST(CeleryAnswers, CountOnlyTheTasksOfTheSelectedQueues) {
  const auto answers = twins("active", R"({"id":"1","delivery_info":{"routing_key":"a"}},
                                          {"id":"2","delivery_info":{"routing_key":"key-b"}},
                                          {"id":"3","delivery_info":{"routing_key":"topic.x"}})");
  for (const auto& [queue, want] : {std::pair("a", "13"), {"b", "23"}, {"c", ""}}) {
    std::string ids;
    for (const auto* task : answers.tasks({.entries = {queue}}, kNow)) ids += task->id;
    EXPECT_EQ(ids, want) << queue;
  }
}

TEST(CeleryAnswers, SayWhatCannotBeSeen) {
  const QueueSelector queues{.entries = {"a"}};
  celery::Answers answers;
  EXPECT_THAT(answers.report(queues, kNow).gap_if_running, HasSubstr("turned off"));
  answers.silent = 1;
  EXPECT_TRUE(answers.report(queues, kNow).shows_work());
  answers.add("stats", "\x80\x04 a pickle");
  EXPECT_THAT(answers.report(queues, kNow).gap, HasSubstr("JSON"));
}

TEST(SidekiqInfo, GivesTheQueuesAndTheHeartbeatOfEachRelease) {
  const auto six = sidekiq::parse_info(R"({"hostname":"w-1","pid":7,"queues":["a","b"]})");
  EXPECT_EQ(std::tuple(six.host, six.pid, join(six.queues, ","), six.between_beats), std::tuple("w-1", 7, "a,b", 5s));
  const auto later = sidekiq::parse_info(R"({"version":"9.0.0","capsules":{"default":{"weights":{"a":0,"b":0}}}})");
  EXPECT_EQ(std::tuple(join(later.queues, ","), later.between_beats), std::tuple("a,b", 10s));
}

TEST(ClientList, GivesOnlyTheConnectionsThatPopFromTheDatabase) {
  std::vector<std::string> found;
  for (const auto& client : redis::parse_popping_clients("id=5 addr=10.0.0.1:4000 laddr=10.0.0.9:6379 db=2 cmd=brpop\n"
                                                         "id=6 addr=[fd00::1]:4001 name=cmd=get db=2 cmd=blmove\n"
                                                         "id=7 addr=10.0.0.1:4002 db=0 cmd=blpop\n"
                                                         "id=8 addr=10.0.0.1:4003 db=2 cmd=xreadgroup\n",
                                                         2))
    found.push_back(fmt::format("{} {} {}", client.id, client.worker.ip, client.worker.port));
  EXPECT_THAT(found, ElementsAre("5 10.0.0.1 4000", "6 fd00::1 4001"));
}

TEST(FrameworkParams, NameTheServerOrTheMistake) {
  const struct {
    const char* type;
    TextMap metadata;
    const char* want;  // In the source's description, or in a problem.
  } rows[] = {
      {"celery", {{"brokerUrl", "redis://:hunter22@cache/2"}}, "cache:6379 database 2 queues \"celery\""},
      {"celery", {{"brokerUrl", "pyamqp://u:hunter22@mq//"}}, "mq:5672 vhost \"/\""},
      {"celery", {{"brokerUrl", "amqp://u:hunter22@mq"}, {"queues", "a*"}}, "AMQP cannot list queues"},
      {"celery", {{"brokerUrl", "sentinel://:hunter22@a;sentinel://b"}}, "set address and sentinelMaster"},
      {"celery", {{"brokerUrl", "sqs://k:hunter22@aws"}}, "must begin with redis://"},
      {"celery", {{"brokerUrl", "redis://u:1/hunter22@cache"}}, "%2F"},
      {"celery", {{"brokerUrl", "redis://cache"}, {"address", "b:1"}}, "keep one of the two"},
      {"celery", {}, "is required"},
      {"rq", {{"addresses", "a:1,b:2"}, {"sentinelMaster", "m"}}, "a:1,b:2 master \"m\" queues \"default\""},
      {"bullmq", {{"addresses", "a:1,b:2"}, {"cluster", "true"}, {"queues", "x, y"}}, "a:1,b:2 queues \"x,y\""},
      {"bullmq", {{"address", "a:1"}}, "queues: is required"},
      {"sidekiq", {{"address", "a:1"}, {"queues", "queue:low"}}, "write \"low\""},
      {"sidekiq", {{"address", "a:1"}, {"queues", "[a, b]"}}, "separate the names with commas"},
      {"sidekiq", {{"address", "a:1"}, {"wakeAhead", "60"}}, "add a unit"},
      {"redis", {{"address", "a:1"}, {"listName", "queue:*"}}, "use the trigger type sidekiq with queues: \"*\""},
  };
  for (const auto& row : rows) {
    Problems problems;
    const auto source =
        configure_source(source_catalog(), {.type = row.type, .metadata = row.metadata}, {}, problems).source;
    std::string said = source ? source->describe() : "";
    for (const Problem& problem : problems.all()) said += "\n" + problem.text();
    EXPECT_THAT(said, HasSubstr(row.want));
    EXPECT_THAT(said, Not(HasSubstr("hunter22")));
  }
}

TEST(MaxHold, NeedsAUnit) {
  EXPECT_EQ(scaled_object("{}", "{spate.sh/max-hold: ' 1h30m'}").annotations.max_hold, 90min);
  EXPECT_EQ(scaled_object("{}", "{spate.sh/max-hold: '0'}").annotations.max_hold, 0s);
  for (const char* text : {"3600", "2d", "-1s", ""})
    EXPECT_THROW(scaled_object("{}", fmt::format("{{spate.sh/max-hold: '{}'}}", text)), std::invalid_argument) << text;
}

}  // namespace
}  // namespace spate::frameworks
