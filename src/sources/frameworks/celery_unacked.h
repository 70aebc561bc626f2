#pragma once

#include "sources/frameworks/celery_messages.h"
#include "sources/frameworks/redis_queues.h"

namespace spate::frameworks::celery {

// Follows the messages in the hash `unacked`: those that workers have prefetched, keep for later, or acknowledge only
// after running them. All queues share that hash, so each message is read once to learn its queue.
class UnackedMessages {
 public:
  struct Entry {
    WallTime taken_at;  // By a worker.
    Time first_seen;
    bool is_read = false;
    bool is_selected = false;
    std::string task_id;
    std::optional<WallTime> eta;
  };

  // All the references must outlive this object.
  UnackedMessages(Loop& loop, redis::WatchedKeys& keys, redis::Client& bulk, const std::string& prefix,
                  const QueueSelector& queues)
      : loop_(loop), keys_(keys), bulk_(bulk), prefix_(prefix), queues_(queues) {}

  // Lists the oldest messages again, and forgets those that have gone.
  Task<Result<>> list();
  // Reads some of the messages that have not been read yet.
  Task<Result<>> read_new();

  bool has_unread() const;
  // The messages that are known to come from the selected queues.
  std::vector<Entry> selected() const;

 private:
  Task<Result<>> read_one(std::string tag);
  Task<Result<bool>> is_selected(const UnackedMessage& message);

  Loop& loop_;
  redis::WatchedKeys& keys_;
  redis::Client& bulk_;
  const std::string& prefix_;
  const QueueSelector& queues_;
  std::map<std::string, Entry> by_tag_;
};

}  // namespace spate::frameworks::celery
