// Fuzz targets for what job frameworks store in Redis, and for the answers of Celery's workers.

#include "fuzz/target.h"
#include "sources/frameworks/celery_messages.h"
#include "sources/frameworks/detection.h"
#include "sources/frameworks/sidekiq_processes.h"
#include "sources/redis/blocked_clients.h"

namespace spate::fuzz {
namespace {

using namespace frameworks;

// Each line is a question's name, a space and the answer.
void celery_answers(std::string_view input) {
  celery::Answers answers;
  for (std::string rest(input); !rest.empty();) {
    auto [line, later] = first_line_and_rest(rest);
    const size_t space = std::min(line.find(' '), line.size());
    answers.add(line.substr(0, space), line.substr(space));
    rest = std::move(later);
  }
  const WallTime now(1'800'000'000s);
  const QueueSelector all{.entries = {"*"}};
  require(answers.tasks(all, now).size() <= answers.tasks(all, now + 1h).size(), "more tasks are due by a later time");
  for (const Worker& worker : answers.report(all, now).workers)
    require(worker.busy == worker.busy_for.has_value() && worker.busy_for.value_or(0s) >= 0s,
            "a busy worker's job has an age");
}

void celery_messages(std::string_view input) {
  const auto binding = celery::parse_binding(input);
  require(input.starts_with(binding.routing_key) && input.ends_with(binding.queue), "a binding is split, not changed");
  require(celery::parse_unacked(input).eta.value_or(WallTime()) >= WallTime() - 48h, "an eta is after 1970");
}

void sidekiq_heartbeat(std::string_view input) {
  require(sidekiq::parse_info(input).between_beats > 0s, "a process has a heartbeat");
  require(sidekiq::parse_running_job(input).started_at >= WallTime(), "a job starts after 1970");
}

void list_name(std::string_view input) {
  const auto guess = guess_framework(std::string(input));
  require(!guess || (input.starts_with(guess->prefix) && input.contains(guess->queue)), "a guess is part of the name");
}

void client_list(std::string_view input) {
  for (const auto& client : redis::parse_popping_clients(input, 0))
    require(input.contains(client.id) && !client.id.contains(' '), "a client's id is one word of the list");
}

void sorted_set(std::string_view input) {
  const auto reply = redis::ReplyParser().next(input).value_or(std::nullopt);
  if (!reply) return;
  for (const auto& member : redis::scored_members(*reply))
    require(from_unix_seconds(member.score) >= WallTime(), "any score can be taken for a time");
}

}  // namespace

std::vector<Target> framework_targets() {
  return {
      {"celery_answers",
       celery_answers,
       {R"(active_queues {"c@h":[{"name":"q","routing_key":"k"}]})"
        "\n"
        R"(active {"c@h":[{"id":"1","time_start":1.7e9,"worker_pid":8,"delivery_info":{"routing_key":"k"}}]})"
        "\n"
        R"(scheduled {"c@h":[{"eta":"2027-01-15T08:00:10+00:00","request":{"id":"2"}}]})"
        "\n"
        R"(stats {"c@h":{"pid":7,"pool":{"processes":[8]}}})"}},
      {"celery_messages",
       celery_messages,
       {R"([{"headers":{"id":"1","eta":"2027-01-15T08:00:00.5"}},"","q"])", "k\x06\x16^k$\x06\x16q", "k::q"}},
      {"sidekiq_heartbeat",
       sidekiq_heartbeat,
       {R"({"hostname":"h","pid":7,"version":"8","capsules":{"d":{"weights":{"q":0}}},"queues":["q"]})",
        R"({"queue":"q","run_at":1800000000})"}},
      {"list_name",
       list_name,
       {"rq:queue:a", "{bull}:a:wait", "ns:queue:a",
        "celery\x06\x16"
        "3"}},
      {"client_list", client_list, {"id=5 addr=[::1]:4000 db=0 cmd=brpop\nid=6 addr=10.0.0.1:1 db=1 cmd=get\n"}},
      {"sorted_set", sorted_set, {"*1\r\n*2\r\n+a\r\n,1.5\r\n", "*4\r\n+a\r\n+-inf\r\n+b\r\n+1e300\r\n"}},
  };
}

}  // namespace spate::fuzz
