#pragma once

#include "sources/frameworks/celery_control.h"
#include "sources/redis/watched_keys.h"

// Reads the messages and bindings that Celery's transport, kombu, keeps in Redis.
namespace spate::frameworks::celery {

// The set that lists the queues bound to an exchange has this key, followed by the exchange's name.
inline constexpr std::string_view kBindings = "_kombu.binding.";
// The most messages whose `eta` is looked at, in one list or in `unacked`.
inline constexpr int64_t kMostMessagesRead = 1000;

// The lists that hold a queue's messages, the first for priority 0. Celery's manual suggests ten priorities and a colon
// in place of the default four and separator, so the lists for both settings are included.
redis::Words lists_of(const std::string& queue_key);

struct Binding {
  std::string routing_key;
  bool is_pattern = false;  // A topic exchange matches routing keys against it.
  std::string queue;
};
Binding parse_binding(std::string_view member);

// A message that a worker has taken and not yet acknowledged.
struct UnackedMessage {
  std::string task_id;
  std::optional<WallTime> eta;
  std::string exchange;
  std::string routing_key;
};
// Parses a value of the hash `unacked`.
UnackedMessage parse_unacked(std::string_view value);

// Tells which messages in one list have an `eta`. They are there while no worker runs, because a worker that stops
// gives back the tasks that it was keeping for later.
class EtaSample {
 public:
  // Reads messages from the end that workers take from, unless the last sample still describes the list.
  Task<Result<>> update(redis::Client& client, std::string key, int64_t length);
  // Adds the list's messages to `counts`.
  void count(int64_t length, WallTime now, WallTime due_by, JobCounts& counts) const;

 private:
  std::vector<WallTime> etas_;
  int64_t read_ = 0;
  int64_t length_ = 0;
  Time taken_at_ = kLongAgo;
};

}  // namespace spate::frameworks::celery
