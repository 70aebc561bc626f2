#include "sources/frameworks/celery_amqp_etas.h"

#include <algorithm>

namespace spate::frameworks::celery {
namespace {

// False if the routing key leaves it open which of the node's queues the task came from.
bool surely_from(const std::string& queue, const Node& node, const HeldTask& task) {
  if (node.queues.contains(task.routing_key)) return task.routing_key == queue;
  const auto own = node.queues.find(queue);
  if (own == node.queues.end()) return false;
  const auto has_key = [&](const auto& other) { return other.second == task.routing_key; };
  return node.queues.size() == 1 || (has_key(*own) && std::ranges::count_if(node.queues, has_key) == 1);
}

}  // namespace

void EtaMemory::learn(const Answers& answers, const std::string& queue) {
  etas_.clear();
  for (const auto& [name, node] : answers.nodes) {
    for (const HeldTask& task : node.tasks) {
      if (task.eta && surely_from(queue, node, task)) etas_.push_back(*task.eta);
    }
  }
}

void EtaMemory::count(amqp::QueueState queue, Time now, WallTime wall, WallTime due_by, JobCounts& counts) {
  std::erase_if(etas_, [&](WallTime eta) { return eta <= wall; });
  counts.waiting += queue.messages;
  if (queue.consumers > 0) {
    unattended_since_ = kNever;
    ready_ = 0;
  } else {
    unattended_since_ = std::min(unattended_since_, now);
    const bool never_came_back = queue.messages < etas_.size() && now >= unattended_since_ + kRequeueTime;
    if (queue.messages < ready_ || never_came_back) etas_.clear();
    ready_ = queue.messages;
    counts.waiting -= std::min<int64_t>(queue.messages, std::ssize(etas_));
  }
  for (const WallTime eta : etas_) {
    if (eta <= due_by) {
      ++counts.due;
    } else {
      counts.note_due(eta);
    }
  }
}

}  // namespace spate::frameworks::celery
