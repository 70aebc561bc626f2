#pragma once

#include "base/service_locator.h"
#include "sources/frameworks/job_queues.h"
#include "sources/rabbitmq/amqp_broker.h"

// Reads Celery's queues and workers on RabbitMQ, over AMQP.
namespace spate::frameworks::celery {

// `queues` must have no patterns, because AMQP cannot list queues.
std::shared_ptr<JobQueues> open_on_rabbitmq(ServiceLocator& services, const amqp::Endpoint& endpoint,
                                            QueueSelector queues);

// For a queue that may or may not be Celery's. The probe reports no workers unless the queue turns out to be.
std::shared_ptr<WorkerProbe> probe_on_rabbitmq(ServiceLocator& services, const amqp::Endpoint& endpoint,
                                               std::shared_ptr<amqp::Broker> broker, std::string queue);

}  // namespace spate::frameworks::celery
