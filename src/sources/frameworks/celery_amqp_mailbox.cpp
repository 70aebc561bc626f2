#include "sources/frameworks/celery_amqp_mailbox.h"

#include <algorithm>
#include <set>

#include "base/encoding.h"
#include "base/shared_by_key.h"
#include "base/text.h"

namespace spate::frameworks::celery {
namespace {

// How long to wait for workers that may not exist.
constexpr Duration kBriefPatience = 250ms;
constexpr Duration kQuestionLife = 2 * Mailbox::kPatience;
constexpr Duration kUnusedConnectionLife = 1min;
constexpr size_t kMostBytes = amqp::MessageAssembler::kLargestBody;
constexpr size_t kMostCopies = 32;

struct AmqpMailboxes : SharedByKey<AmqpMailbox> {
  explicit AmqpMailboxes(ServiceLocator& /*services*/) {}
};

// A worker may have answered several copies of a question.
int64_t count_workers(const Node& node) {
  std::set<int64_t> pids;
  for (const auto& worker : node.workers) pids.insert(worker.front());
  return std::ssize(pids);
}

template <class T, class Key>
void keep_one_of_each(std::vector<T>& items, Key key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
}

// Returns the most workers that have one name.
size_t remove_duplicates(Answers& answers) {
  size_t most = 1;
  answers.answered = 0;
  for (auto& [name, node] : answers.nodes) {
    keep_one_of_each(node.workers, [](const auto& pids) { return pids.front(); });
    keep_one_of_each(node.tasks, &HeldTask::id);
    answers.answered += std::ssize(node.workers);
    most = std::max(most, node.workers.size());
  }
  return most;
}

}  // namespace

bool Audience::has_consumers() const {
  return std::ranges::any_of(consumers, [](const auto& queue) { return queue.second > 0; });
}

int64_t Audience::shortfall(const Answers& answers) const {
  int64_t most = 0;
  for (auto [queue, silent] : consumers) {
    for (const auto& [name, node] : answers.nodes) silent -= node.queues.contains(queue) ? count_workers(node) : 0;
    most = std::max(most, silent);
  }
  return most;
}

Duration Audience::patience(const Answers& answers) const {
  // A worker that has been told to stop consuming may still run a task.
  if (!has_consumers()) return kBriefPatience;
  if (shortfall(answers) == 0) return 0s;
  const auto takes_a_queue = [&](const auto& node) {
    return std::ranges::any_of(consumers, [&](const auto& queue) { return node.second.queues.contains(queue.first); });
  };
  return is_celery || std::ranges::any_of(answers.nodes, takes_a_queue) ? Mailbox::kPatience : kBriefPatience;
}

std::shared_ptr<AmqpMailbox> AmqpMailbox::shared(ServiceLocator& services, const amqp::Endpoint& endpoint) {
  return services.get<AmqpMailboxes>().get(endpoint.fingerprint(), services.get<Network>(), endpoint);
}

AmqpMailbox::AmqpMailbox(Network& network, amqp::Endpoint endpoint)
    : Mailbox(network.loop()),
      network_(network),
      endpoint_(std::move(endpoint)),
      close_timer_(loop_, [this] { connection_.reset(); }) {}

Subscription AmqpMailbox::expect(Audience audience) {
  const auto place = audiences_.insert(audiences_.end(), std::move(audience));
  return {this, [this, place](void*) { audiences_.erase(place); }};
}

Task<Result<Answers>> AmqpMailbox::broadcast() {
  CO_TRY(auto connection, co_await take_connection());
  CO_TRY(Answers answers, co_await collect(*connection));
  size_t namesakes = 0;
  while ((namesakes = remove_duplicates(answers)) > copies_) {
    if (namesakes > kMostCopies) {
      co_return fail(ErrorKind::too_large, "over {} workers have the same name; give each its own with --hostname",
                     kMostCopies);
    }
    copies_ = std::min(2 * namesakes, kMostCopies);
    CO_TRY(answers, co_await collect(*connection));
  }
  for (const Audience& audience : audiences_) {
    if (audience.is_celery) answers.silent = std::max(answers.silent, audience.shortfall(answers));
  }
  if (answers.silent == 0) copies_ = namesakes;
  connection_ = std::move(connection);
  close_timer_.after(kUnusedConnectionLife);
  co_return answers;
}

Task<Result<std::unique_ptr<amqp::Connection>>> AmqpMailbox::take_connection() {
  auto connection = std::move(connection_);
  // If the connection or the reply queue had gone unnoticed, every worker would seem silent.
  if (connection && co_await connection->look_up({reply_queue_})) co_return connection;
  connection = std::make_unique<amqp::Connection>(loop_);
  CO_TRY_VOID(co_await connection->open(network_, endpoint_));
  const std::string id = random_name();
  reply_queue_ = fmt::format("{}.reply.{}", id, kControlExchange);
  const auto receiver = [this](const amqp::Message& message) { receive(message); };
  auto consuming = co_await connection->consume_private_queue(reply_queue_, receiver);
  if (consuming) co_return connection;
  // A message that differed at each attempt would be logged each time.
  consuming.error().message = replace_all(consuming.error().message, id, "*");
  co_return fail(consuming.error());
}

Task<Result<Answers>> AmqpMailbox::collect(amqp::Connection& connection) {
  round_ = {.id = random_name() + " "};
  const auto sent = co_await connection.publish(std::string(kControlExchange), questions(), kQuestionLife);
  // The first worker declares the exchange.
  if (failed_with(sent, ErrorKind::not_found)) co_return Answers();
  CO_TRY_VOID(sent);
  const Time sent_at = loop_.now();
  while (loop_.now() < sent_at + patience()) co_await answered_.wait(sent_at + patience());
  Round round = std::exchange(round_, {});
  if (connection.has_ended()) co_return fail(*connection.close_reason());
  if (round.bytes > kMostBytes)
    co_return fail(ErrorKind::too_large, "the answers have more than {} MiB", kMostBytes >> 20);
  co_return std::move(round.answers);
}

std::vector<std::string> AmqpMailbox::questions() const {
  std::vector<std::string> bodies;
  // A task goes from scheduled to reserved to active, so in this order it cannot slip between two answers.
  for (const std::string method : {"active_queues", "scheduled", "reserved", "active", "stats"}) {
    // The last question tells a worker's pid, so one copy more shows whether yet another worker has the name.
    const size_t copies = method == kLastQuestion ? copies_ + 1 : copies_;
    bodies.insert(bodies.end(), copies, encode_question(method, round_.id + method, "", reply_queue_));
  }
  return bodies;
}

Duration AmqpMailbox::patience() const {
  const auto is_answering = [&](const auto& node) { return node.second.workers.size() <= copies_; };
  if (std::ranges::any_of(round_.answers.nodes, is_answering)) return kPatience;
  // A worker that had tasks would seem to have vanished with them, if the round ended before its answer.
  const auto is_missed = [&](const auto& node) {
    return !node.second.tasks.empty() && !round_.answers.nodes.contains(node.first);
  };
  if (latest() && std::ranges::any_of(latest()->nodes, is_missed)) return kPatience;
  Duration longest = 0s;
  for (const Audience& audience : audiences_) longest = std::max(longest, audience.patience(round_.answers));
  return longest;
}

void AmqpMailbox::receive(const amqp::Message& message) {
  const auto ticket = message.headers.find("ticket");
  if (round_.id.empty() || ticket == message.headers.end() || !ticket->second.starts_with(round_.id)) return;
  round_.bytes += message.body.size();
  if (round_.bytes > kMostBytes) return;
  const std::string method = ticket->second.substr(round_.id.size());
  round_.answers.add(method, message.body);
  if (method == kLastQuestion) answered_.notify_all();
}

}  // namespace spate::frameworks::celery
