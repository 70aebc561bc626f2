#pragma once

#include <list>

#include "base/service_locator.h"
#include "sources/frameworks/celery_mailbox.h"
#include "sources/rabbitmq/amqp_connection.h"

namespace spate::frameworks::celery {

// The workers from which one trigger expects answers. AMQP does not tell how many workers got a question, so they are
// counted by the consumers of the trigger's queues.
struct Audience {
  bool has_consumers() const;
  // How many workers have not answered, at least.
  int64_t shortfall(const Answers& answers) const;
  // How long a round should last for this audience, given the answers so far.
  Duration patience(const Answers& answers) const;

  std::map<std::string, int64_t> consumers;  // Of each queue.
  bool is_celery = true;                     // False if the consumers may be another program's.
};

// Carries Celery's remote control over AMQP. It has a connection of its own, because RabbitMQ blocks a connection that
// publishes while memory or disk is short, which is when the queues most need to be counted.
class AmqpMailbox final : public Mailbox {
 public:
  // Returns the mailbox that all triggers with this endpoint share.
  static std::shared_ptr<AmqpMailbox> shared(ServiceLocator& services, const amqp::Endpoint& endpoint);

  AmqpMailbox(Network& network, amqp::Endpoint endpoint);
  ~AmqpMailbox() override { cancel_rounds(); }

  // Rounds wait for the audience's answers until the subscription ends.
  Subscription expect(Audience audience);

 private:
  // The questions that are out, and their answers so far.
  struct Round {
    std::string id;
    Answers answers;
    size_t bytes = 0;
  };

  Task<Result<Answers>> broadcast() override;
  Task<Result<std::unique_ptr<amqp::Connection>>> take_connection();
  Task<Result<Answers>> collect(amqp::Connection& connection);
  std::vector<std::string> questions() const;
  Duration patience() const;
  void receive(const amqp::Message& message);

  Network& network_;
  amqp::Endpoint endpoint_;
  std::list<Audience> audiences_;
  // Workers with one name share a queue of questions, and take turns at it. So each question is sent as many times as
  // the most workers that have one name.
  size_t copies_ = 1;
  Round round_;
  Signal answered_;
  std::string reply_queue_;
  std::unique_ptr<amqp::Connection> connection_;  // Null during a round, so that one that fails drops the connection.
  Alarm close_timer_;
};

}  // namespace spate::frameworks::celery
