#pragma once

#include <map>

#include "sources/frameworks/job_queues.h"

// Encodes the questions of Celery's remote control, as `celery inspect` asks them, and reads the workers' answers.
namespace spate::frameworks::celery {

// The fanout exchange on which every worker listens for questions.
inline constexpr std::string_view kControlExchange = "celery.pidbox";
// A worker answers in order, so its answer to this last question shows that all its answers are in.
inline constexpr std::string_view kLastQuestion = "stats";

// Encodes the JSON body of the question `method`. Workers publish their answers to `exchange` with `routing_key`, and
// put `ticket` in a header of that name.
std::string encode_question(std::string_view method, std::string_view ticket, std::string_view exchange,
                            std::string_view routing_key);

// Parses a task's `eta`, which Celery writes in ISO 8601. A time without a zone is in UTC.
std::optional<WallTime> parse_eta(std::string_view text);

// A task that a worker runs, has prefetched, or keeps until its `eta`.
struct HeldTask {
  std::string id;
  std::string routing_key;
  int64_t pid = 0;  // Of the pool process that runs it.
  std::optional<WallTime> started_at;
  std::optional<WallTime> eta;
};

// The workers that answer to one node name. There are several if they were started on one host without `--hostname`.
struct Node {
  bool takes(const QueueSelector& selector) const;
  // Whether the task came from one of the selected queues.
  bool took_from(const QueueSelector& selector, const HeldTask& task) const;

  std::vector<std::vector<int64_t>> workers;  // For each worker, its own pid and then those of its pool.
  std::map<std::string, std::string> queues;  // The routing key of each queue that it consumes.
  std::vector<HeldTask> tasks;
};

// All the answers to one round of questions.
struct Answers {
  // Takes in one worker's answer to `method`: active, reserved, scheduled, active_queues or stats.
  void add(std::string_view method, std::string_view body);

  // The tasks from the selected queues that workers hold and that are due by `due_by`.
  std::vector<const HeldTask*> tasks(const QueueSelector& selector, WallTime due_by) const;
  // A worker is busy if it runs a task or has prefetched one. One that keeps a task for much later is idle, because it
  // gives the task back when it stops.
  WorkerReport report(const QueueSelector& selector, WallTime now) const;

  std::map<std::string, Node> nodes;
  int64_t answered = 0;  // Workers whose answers are all in.
  // Workers that listen, but have not answered in time. A solo pool answers nothing while it runs a task.
  int64_t silent = 0;
  bool vanished = false;    // A worker that held tasks a moment ago no longer listens, and may still be running them.
  bool unreadable = false;  // An answer was not JSON, or was an error.
  Time asked_at;
};

}  // namespace spate::frameworks::celery
