#include <gtest/gtest.h>

#include "sources/frameworks/celery_amqp_etas.h"
#include "sources/frameworks/celery_amqp_mailbox.h"

namespace spate::frameworks::celery {
namespace {

constexpr WallTime kStart(1'800'000'000s);

struct Step {
  Duration at;
  amqp::QueueState queue;
  int64_t waiting = 0;
  int64_t due = 0;
};

// One worker of the queue "q" keeps a task for 100 s from the start, and one for tomorrow.
EtaMemory memory_of_two_tasks() {
  const Node node{
      .queues = {{"q", "q"}},
      .tasks = {
          {.routing_key = "q", .eta = kStart + 100s}, {.routing_key = "q", .eta = kStart + 24h}, {.routing_key = "q"}}};
  EtaMemory memory;
  memory.learn({.nodes = {{"celery@a", node}}}, "q");
  return memory;
}

JobCounts count(EtaMemory& memory, Duration at, amqp::QueueState queue) {
  JobCounts counts;
  memory.count(queue, Time(at), kStart + at, kStart + at + 30s, counts);
  return counts;
}

TEST(CeleryEtaMemory, HidesOnlyTheTasksThatCameBackAndAreNotDue) {
  const struct {
    const char* name;
    std::vector<Step> steps;
  } rows[] = {
      {"an ordinary task shows", {{0s, {0, 1}}, {1s, {2, 0}}, {60s, {3, 0}, 1}}},
      {"a task becomes due, and then waits", {{1s, {2, 0}}, {71s, {2, 0}, 0, 1}, {101s, {2, 0}, 1}}},
      {"they come back late", {{1s, {0, 0}}, {29s, {2, 0}}, {60s, {2, 0}}}},
      {"they never come back", {{1s, {0, 0}}, {31s, {0, 0}}, {32s, {1, 0}, 1}}},
      {"the queue is purged", {{1s, {2, 0}}, {2s, {0, 0}}, {3s, {1, 0}, 1}}},
      {"a consumer keeps them", {{1s, {2, 0}}, {2s, {1, 1}, 1}, {60s, {0, 0}}, {61s, {2, 0}}}},
  };
  for (const auto& row : rows) {
    EtaMemory memory = memory_of_two_tasks();
    for (const Step& step : row.steps) {
      const JobCounts counts = count(memory, step.at, step.queue);
      EXPECT_EQ(std::pair(counts.waiting, counts.due), std::pair(step.waiting, step.due))
          << row.name << " at " << step.at / 1s;
    }
  }
}

TEST(CeleryEtaMemory, TellsWhenTheNextTaskIsDue) {
  EtaMemory memory = memory_of_two_tasks();
  EXPECT_EQ(count(memory, 1s, {2, 0}).next_due, kStart + 100s);
  EXPECT_EQ(count(memory, 80s, {2, 0}).next_due, kStart + 24h);
}

TEST(CeleryEtaMemory, LeavesOutATaskThatMayBeFromAnotherQueue) {
  const Node node{.queues = {{"q", "mail.#"}, {"other", "video.#"}},
                  .tasks = {{.routing_key = "video.cut", .eta = kStart + 24h}}};
  EtaMemory memory;
  memory.learn({.nodes = {{"celery@a", node}}}, "q");
  EXPECT_EQ(count(memory, 0s, {1, 0}).waiting, 1);
}

TEST(CeleryAudience, WaitsForAsManyWorkersAsEachQueueHasConsumers) {
  // Two workers share the name "a", and one of them has answered twice.
  const Answers answers{.nodes = {{"a", {.workers = {{1}, {2}, {1}}, .queues = {{"q", ""}}}},
                                  {"b", {.workers = {{1}}, .queues = {{"r", ""}}}}}};
  const struct {
    Audience audience;
    int64_t shortfall;
    Duration patience;
  } rows[] = {
      {{{{"q", 2}, {"r", 1}}}, 0, 0s},
      {{{{"q", 3}}}, 1, 1s},
      {{{{"q", 3}}, /*is_celery=*/false}, 1, 1s},
      {{{{"foreign", 1}}, /*is_celery=*/false}, 1, 250ms},
      {{{{"q", 0}}}, 0, 250ms},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(row.audience.shortfall(answers), row.shortfall);
    EXPECT_EQ(row.audience.patience(answers), row.patience);
  }
}

}  // namespace
}  // namespace spate::frameworks::celery
