#include "sources/kafka/offset_batcher.h"

#include <set>

namespace spate::kafka {
namespace {

constexpr Duration kBatchSpacing = 100ms;

Answer<Offsets> pick(const OffsetAnswers& answers, const Partitions& partitions) {
  Offsets offsets;
  for (const auto& partition : partitions) {
    TRY(offsets[partition], answers.at(partition));
  }
  return offsets;
}

}  // namespace

void OffsetBatcher::Question::settle(Answer<Offsets> outcome) {
  answer = std::move(outcome);
  answered.notify_all();
}

OffsetBatcher::OffsetBatcher(Loop& loop, BlockingPool& pool, std::shared_ptr<Handle> handle, LogEdge edge)
    : loop_(loop), pool_(pool), handle_(std::move(handle)), edge_(edge), server_(loop, serve()) {}

Task<Answer<Offsets>> OffsetBatcher::ask(Partitions partitions) {
  const auto question = waiting_.emplace_back(std::make_shared<Question>(std::move(partitions)));
  asked_.notify_all();
  while (!question->answer) co_await question->answered.wait();
  co_return std::move(*question->answer);
}

Task<> OffsetBatcher::serve() {
  for (;;) {
    while (waiting_.empty()) co_await asked_.wait();
    co_await send_batch();
  }
}

Task<> OffsetBatcher::send_batch() {
  const Time began = loop_.now();
  std::vector<std::shared_ptr<Question>> batch;
  std::set<Partition> wanted;
  for (; !waiting_.empty() && wanted.size() < kPartitionsPerRequest; waiting_.pop_front()) {
    wanted.insert(waiting_.front()->partitions.begin(), waiting_.front()->partitions.end());
    batch.push_back(waiting_.front());
  }
  const bool took_all = waiting_.empty();
  const auto answers = co_await pool_.run<OffsetAnswers>(
      [handle = handle_, edge = edge_, partitions = Partitions(wanted.begin(), wanted.end())] {
        return handle->log_offsets(edge, partitions);
      });
  for (const auto& question : batch) question->settle(pick(answers, question->partitions));
  // The rest need not sit out a timeout each.
  if (const auto& first = answers.begin()->second; !first && first.error().is_silence()) {
    for (const auto& question : std::exchange(waiting_, {})) question->settle(std::unexpected(first.error()));
  }
  if (took_all) co_await sleep_until(began + kBatchSpacing);
}

}  // namespace spate::kafka
