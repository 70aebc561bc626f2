#pragma once

#include "sources/frameworks/redis_queues.h"

// Opens each framework's queues in Redis. Nothing is sent until the first read.
namespace spate::frameworks {

std::shared_ptr<JobQueues> open_bullmq(const RedisLocation& location);
std::shared_ptr<JobQueues> open_rq(const RedisLocation& location);
std::shared_ptr<JobQueues> open_sidekiq(const RedisLocation& location);

struct CeleryOptions {
  Duration visibility_timeout = 1h;
  // False if Celery merely uses the same database, so that the list may belong to another program.
  bool is_certain = true;
};
std::shared_ptr<JobQueues> open_celery(const RedisLocation& location, CeleryOptions options);

}  // namespace spate::frameworks
