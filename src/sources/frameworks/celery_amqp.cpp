#include "sources/frameworks/celery_amqp.h"

#include <algorithm>

#include "sources/frameworks/celery_amqp_etas.h"
#include "sources/frameworks/celery_amqp_mailbox.h"

namespace spate::frameworks::celery {
namespace {

constexpr Duration kRefreshInterval = 5s;
constexpr std::string_view kDefaultQueue = "celery";

using QueueStates = std::map<std::string, amqp::QueueState>;

// A queue that does not exist yet is empty: the first worker or task declares it.
Task<Result<QueueStates>> read_queues(amqp::Broker& broker, const QueueSelector& queues) {
  std::vector<Task<Result<amqp::QueueState>>> requests;
  requests.reserve(queues.entries.size());
  for (const auto& queue : queues.entries) requests.push_back(broker.count(queue));
  const auto replies = co_await when_all(std::move(requests));
  QueueStates states;
  for (size_t i = 0; i < replies.size(); ++i) {
    if (!replies[i] && replies[i].error().kind != ErrorKind::not_found) co_return fail(replies[i].error());
    states[queues.entries[i]] = replies[i].value_or(amqp::QueueState());
  }
  co_return states;
}

Audience audience_of(const QueueStates& states, bool is_celery = true) {
  Audience audience{.is_celery = is_celery};
  for (const auto& [queue, state] : states) audience.consumers[queue] = state.consumers;
  return audience;
}

Task<Result<std::shared_ptr<const Answers>>> ask_audience(AmqpMailbox& mailbox, Audience audience) {
  const Subscription expecting = mailbox.expect(std::move(audience));
  co_return co_await mailbox.ask_afresh();
}

// Notices workers that RabbitMQ has cut off. A solo pool sends no heartbeat during a task, so after a few minutes it is
// no longer even a silent consumer, although its task goes on.
class DroppedWorkers {
 public:
  // Takes in a round's answers, and returns whether a replica that did not answer may still be at work.
  bool note(const Audience& audience, const Answers& answers, Time now) {
    int64_t consumers = 0;
    for (const auto& [queue, count] : audience.consumers) consumers += count;
    if (had_silent_ && consumers < consumers_) dropped_at_ = now;
    had_silent_ = audience.shortfall(answers) > 0;
    consumers_ = consumers;
    return consumers == 0 || now < dropped_at_ + kRememberedFor;
  }

 private:
  static constexpr Duration kRememberedFor = 24h;

  int64_t consumers_ = 0;
  bool had_silent_ = false;
  Time dropped_at_ = kLongAgo;
};

// Only the silent workers of these queues count, and not those of other triggers that share the answers.
WorkerReport report_on(const QueueSelector& queues, const QueueStates& states, Answers answers, DroppedWorkers& dropped,
                       const Loop& loop) {
  const Audience audience = audience_of(states);
  answers.vanished = dropped.note(audience, answers, loop.now()) || answers.vanished;
  answers.silent = audience.shortfall(answers);
  WorkerReport report = answers.report(queues, loop.wall());
  report.jobs_arriving = std::ranges::any_of(
      states, [](const auto& queue) { return queue.second.messages > 0 && queue.second.consumers > 0; });
  return report;
}

// The queues of a `celery` trigger.
class AmqpQueues final : public JobQueues {
 public:
  AmqpQueues(ServiceLocator& services, const amqp::Endpoint& endpoint, QueueSelector queues)
      : loop_(services.loop()),
        queues_(std::move(queues)),
        broker_(amqp::Broker::shared(services, endpoint, std::nullopt)),
        mailbox_(AmqpMailbox::shared(services, endpoint)),
        following_(mailbox_->follow([this] { take_answers(); })) {}

  bool pushes() const override { return false; }

  Task<Result<JobCounts>> count(WallTime due_by) override {
    CO_TRY(const QueueStates states, co_await read());
    JobCounts counts;
    for (const auto& [queue, state] : states) etas_[queue].count(state, loop_.now(), loop_.wall(), due_by, counts);
    if (!audience_.has_consumers()) co_return counts;
    mailbox_->ask_after(kRefreshInterval);
    counts.missing = mailbox_->error();
    if (!answers_) co_return counts;
    counts.running = std::ssize(answers_->tasks(queues_, loop_.wall()));
    counts.due = std::max(counts.due, std::ssize(answers_->tasks(queues_, due_by)) - counts.running);
    co_return counts;
  }

  Task<Result<WorkerReport>> ask(Duration held_for) override {
    CO_TRY(const QueueStates states, co_await read());
    CO_TRY(const bool has_control, co_await broker_->has_exchange(std::string(kControlExchange)));
    if (!has_control) {
      const bool has_workers = audience_of(states).has_consumers();
      co_return WorkerReport{.lists_idle_workers = true,
                             .gap = has_workers ? "Celery's workers have their remote control turned off" : ""};
    }
    CO_TRY(const auto answers, co_await ask_audience(*mailbox_, audience_of(states)));
    WorkerReport report = report_on(queues_, states, *answers, dropped_, loop_);
    report.ask_again_in = mailbox_->pause_when_held(held_for);
    co_return report;
  }

 private:
  // Reads the queues, and has every round wait for their consumers.
  Task<Result<QueueStates>> read() {
    CO_TRY(QueueStates states, co_await read_queues(*broker_, queues_));
    audience_ = audience_of(states);
    expecting_ = audience_.has_consumers() ? mailbox_->expect(audience_) : nullptr;
    if (!expecting_) answers_ = nullptr;
    co_return states;
  }

  void take_answers() {
    if (!expecting_) return;
    answers_ = mailbox_->latest();
    if (answers_) dropped_.note(audience_, *answers_, loop_.now());
    for (const auto& [queue, consumers] : audience_.consumers) {
      // A worker that is stopping answers no more, and its tasks must not be forgotten for that.
      const bool all_answered = answers_ && Audience{{{queue, consumers}}}.shortfall(*answers_) == 0;
      if (consumers > 0 && all_answered) etas_[queue].learn(*answers_, queue);
    }
    announce_change();
  }

  Loop& loop_;
  QueueSelector queues_;
  std::shared_ptr<amqp::Broker> broker_;
  std::shared_ptr<AmqpMailbox> mailbox_;
  Audience audience_;
  std::shared_ptr<const Answers> answers_;  // The latest since the queues got a consumer, or null.
  std::map<std::string, EtaMemory> etas_;
  DroppedWorkers dropped_;
  Subscription expecting_;
  Subscription following_;
};

// Asks Celery's workers about the queue of a `rabbitmq` trigger, which may as well belong to another program.
class AmqpProbe final : public WorkerProbe {
 public:
  AmqpProbe(ServiceLocator& services, amqp::Endpoint endpoint, std::shared_ptr<amqp::Broker> broker, std::string queue)
      : services_(services), endpoint_(std::move(endpoint)), broker_(std::move(broker)), queues_{{std::move(queue)}} {}

  Task<Result<WorkerReport>> ask(Duration held_for) override {
    auto report = co_await look(held_for);
    // Only Celery's workers are waited for, and only while there is hope of reading their answers.
    if (!report && (!is_celery_ || report.error().kind == ErrorKind::too_large)) {
      co_return WorkerReport{.gap = report.error().message, .ask_again_in = 1min};
    }
    co_return unless_denied(std::move(report));
  }

  bool expects_workers() const override { return is_celery_; }

 private:
  Task<Result<WorkerReport>> look(Duration held_for) {
    const auto has_control = co_await broker_->has_exchange(std::string(kControlExchange));
    if (!has_control && is_celery_) co_return fail(has_control.error());
    // A restart of the broker removes the exchange, while workers go on with their tasks.
    if (!has_control.value_or(false))
      co_return WorkerReport{.lists_idle_workers = is_celery_, .ask_again_in = is_celery_ ? 1s : 1min};
    // Celery declares an exchange of the same name with each queue that its settings do not describe.
    const std::string& queue = queues_.entries.front();
    if (!is_celery_) is_celery_ = queue == kDefaultQueue || (co_await broker_->has_exchange(queue)).value_or(false);
    CO_TRY(const QueueStates states, co_await read_queues(*broker_, queues_));
    const Audience audience = audience_of(states, is_celery_);
    if (!is_celery_ && !audience.has_consumers()) co_return WorkerReport{.ask_again_in = 1min};

    if (!mailbox_) mailbox_ = AmqpMailbox::shared(services_, endpoint_);
    CO_TRY(const auto answers, co_await ask_audience(*mailbox_, audience));
    if (std::ranges::any_of(answers->nodes, [&](const auto& node) { return node.second.queues.contains(queue); })) {
      is_celery_ = true;
    }
    if (!is_celery_) co_return WorkerReport{.ask_again_in = 1min};
    WorkerReport report = report_on(queues_, states, *answers, dropped_, services_.loop());
    report.ask_again_in = mailbox_->pause_when_held(held_for);
    co_return report;
  }

  ServiceLocator& services_;
  amqp::Endpoint endpoint_;
  std::shared_ptr<amqp::Broker> broker_;
  QueueSelector queues_;
  DroppedWorkers dropped_;
  std::shared_ptr<AmqpMailbox> mailbox_;  // Null until there is something to ask.
  bool is_celery_ = false;                // The queue is known to be Celery's.
};

}  // namespace

std::shared_ptr<JobQueues> open_on_rabbitmq(ServiceLocator& services, const amqp::Endpoint& endpoint,
                                            QueueSelector queues) {
  return std::make_shared<AmqpQueues>(services, endpoint, std::move(queues));
}

std::shared_ptr<WorkerProbe> probe_on_rabbitmq(ServiceLocator& services, const amqp::Endpoint& endpoint,
                                               std::shared_ptr<amqp::Broker> broker, std::string queue) {
  return std::make_shared<AmqpProbe>(services, endpoint, std::move(broker), std::move(queue));
}

}  // namespace spate::frameworks::celery
