#pragma once

#include "sources/frameworks/celery_control.h"
#include "sources/rabbitmq/amqp_frames.h"

namespace spate::frameworks::celery {

// Remembers when the tasks with an `eta` in one RabbitMQ queue are due. Workers keep such tasks until then, and when
// the last worker stops they become ready messages again. AMQP cannot show a message without taking it, so without this
// memory a task for tomorrow would wake a worker over and over.
class EtaMemory {
 public:
  // How long the tasks may take to come back once the queue has lost its last consumer.
  static constexpr Duration kRequeueTime = 30s;

  // Replaces the memory with the tasks that the answers show to be from `queue`. All its workers must have answered.
  void learn(const Answers& answers, const std::string& queue);
  // Adds the queue's ready messages and the remembered tasks to `counts`. It forgets the tasks on any sign that they
  // have left the queue, so that they do not hide other messages.
  void count(amqp::QueueState queue, Time now, WallTime wall, WallTime due_by, JobCounts& counts);

 private:
  std::vector<WallTime> etas_;
  Time unattended_since_ = kNever;  // Since when the queue has had no consumer.
  int64_t ready_ = 0;               // At the last count, if the queue had no consumer then.
};

}  // namespace spate::frameworks::celery
