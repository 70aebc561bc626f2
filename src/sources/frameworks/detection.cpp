#include "sources/frameworks/detection.h"

#include <re2/re2.h>

#include <algorithm>

#include "sources/frameworks/celery_messages.h"

namespace spate::frameworks {
namespace {

constexpr Duration kDetectEvery = 10s;
constexpr size_t kMostPrefixesTried = 4;

// The ways to split a key into a `global_keyprefix` and a queue. The first has no prefix.
std::vector<size_t> prefix_lengths(std::string_view key) {
  std::vector<size_t> lengths{0};
  for (size_t i = 1; i < key.size() && lengths.size() <= kMostPrefixesTried; ++i) {
    if (std::string_view(":}_-./").contains(key[i - 1])) lengths.push_back(i);
  }
  return lengths;
}

// A list with a priority belongs to the queue without it.
std::string without_priority(const std::string& list) { return list.substr(0, list.find("\x06\x16")); }

}  // namespace

std::optional<Guess> guess_framework(const std::string& list) {
  static const RE2 rq_list("rq:(?:queue|wip|scheduled):(.+)");
  static const RE2 bullmq_list("(.+):([^:]+):(?:wait|prioritized|active|delayed)");
  static const RE2 sidekiq_list("(|.*?:)queue:(.+)");
  std::string prefix;
  std::string queue;
  if (RE2::FullMatch(list, rq_list, &queue)) return Guess{"rq", "", queue, true, {"rq:workers"}};
  if (RE2::FullMatch(list, bullmq_list, &prefix, &queue)) {
    const std::string base = fmt::format("{}:{}:", prefix, queue);
    return Guess{"bullmq", prefix, queue, prefix.contains("bull"), {base + "meta", base + "id"}};
  }
  if (RE2::FullMatch(list, sidekiq_list, &prefix, &queue))
    return Guess{"sidekiq", prefix, queue, prefix.empty(), {prefix + "processes"}};
  if (without_priority(list) == "celery") return Guess{"celery", "", "celery", true, {}};
  return std::nullopt;
}

bool DetectingProbe::expects_workers() const {
  if (has_looked_) return is_certain_;
  const auto guess = guess_framework(list_);
  return guess && guess->is_usual;
}

Task<Result<WorkerReport>> DetectingProbe::ask(Duration held_for) {
  auto report = co_await look(held_for);
  // A key of the wrong type shows that the list only looks like a framework's.
  if (failed_with(report, ErrorKind::invalid)) {
    is_certain_ = false;
    found_.reset();
    co_return WorkerReport{.ask_again_in = kDetectEvery};
  }
  co_return unless_denied(std::move(report));
}

Task<std::vector<WaitingConnection>> DetectingProbe::waiting_connections() {
  if (const auto queues = found_) co_return co_await queues->waiting_connections();
  co_return {};
}

Task<> DetectingProbe::interrupt_waiting(std::vector<std::string> ids) {
  if (const auto queues = found_) co_await queues->interrupt_waiting(std::move(ids));
}

Task<Result<WorkerReport>> DetectingProbe::look(Duration held_for) {
  if (!is_certain_) CO_TRY_VOID(co_await detect_by_name());
  // Celery does not run on a cluster.
  if (!found_ && client_->settings().topology != redis::Topology::cluster) CO_TRY_VOID(co_await detect_celery());
  has_looked_ = true;
  const auto queues = found_;
  if (!queues) co_return WorkerReport{.ask_again_in = kDetectEvery};
  co_return co_await queues->ask(held_for);
}

Task<Result<>> DetectingProbe::detect_by_name() {
  const auto guess = guess_framework(list_);
  if (!guess) co_return {};
  std::vector<Words> commands;
  commands.reserve(guess->proofs.size());
  for (const std::string& key : guess->proofs) commands.push_back({"EXISTS", key});
  CO_TRY(const auto replies, co_await redis::call_all(*client_, std::move(commands)));
  is_certain_ = std::ranges::any_of(replies, [](const Reply& reply) { return reply.integer > 0; });
  const auto open = guess->type == "rq" ? open_rq : guess->type == "bullmq" ? open_bullmq : open_sidekiq;
  if (is_certain_) found_ = open(location(guess->prefix, guess->queue));
  co_return {};
}

Task<Result<>> DetectingProbe::detect_celery() {
  const std::string key = without_priority(list_);
  const auto lengths = prefix_lengths(key);
  // By default a queue has an exchange of its own name. Otherwise only the workers can say whether it is theirs.
  std::vector<Words> commands;
  for (const size_t length : lengths) {
    const std::string bindings = key.substr(0, length).append(celery::kBindings);
    commands.push_back({"EXISTS", bindings + key.substr(length)});
    commands.push_back({"EXISTS", bindings + std::string(celery::kControlExchange)});
  }
  CO_TRY(const auto replies, co_await redis::call_all(*client_, std::move(commands)));
  for (const bool is_certain : {true, false}) {
    for (size_t i = 0; i < lengths.size(); ++i) {
      if (replies[2 * i + (is_certain ? 0 : 1)].integer == 0) continue;
      found_ = open_celery(location(key.substr(0, lengths[i]), key.substr(lengths[i])), {.is_certain = is_certain});
      is_certain_ = is_certain;
      co_return {};
    }
  }
  co_return {};
}

RedisLocation DetectingProbe::location(std::string prefix, std::string queue) const {
  return {services_, client_, std::move(prefix), {.entries = {std::move(queue)}, .is_literal = true}};
}

}  // namespace spate::frameworks
