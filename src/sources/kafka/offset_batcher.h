#pragma once

#include <deque>

#include "net/blocking_pool.h"
#include "sources/kafka/handle.h"

namespace spate::kafka {

// Merges all who ask one broker for the starts, or the ends, of its logs into a few requests a second.
class OffsetBatcher {
 public:
  OffsetBatcher(Loop& loop, BlockingPool& pool, std::shared_ptr<Handle> handle, LogEdge edge);

  // The answer is never older than the question.
  Task<Answer<Offsets>> ask(Partitions partitions);

 private:
  struct Question {
    void settle(Answer<Offsets> outcome);

    Partitions partitions;
    std::optional<Answer<Offsets>> answer;
    Signal answered;
  };

  Task<> serve();
  Task<> send_batch();

  Loop& loop_;
  BlockingPool& pool_;
  std::shared_ptr<Handle> handle_;
  LogEdge edge_;
  std::deque<std::shared_ptr<Question>> waiting_;
  Signal asked_;
  Running server_;
};

}  // namespace spate::kafka
