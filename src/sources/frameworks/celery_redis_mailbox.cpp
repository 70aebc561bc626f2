#include "sources/frameworks/celery_redis_mailbox.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/json.h"
#include "base/shared_by_key.h"

namespace spate::frameworks::celery {
namespace {

constexpr auto kQuestions =
    std::to_array<std::string_view>({"active_queues", "scheduled", "reserved", "active", kLastQuestion});
// With more unacknowledged messages than this, listing the tasks that have an `eta` would load the workers.
constexpr int64_t kMostScheduled = 200;
constexpr Duration kLongestPoll = 20ms;
// In seconds. A silent worker answers when its task ends, and would then create a list that never expires.
constexpr const char* kListLife = "60";
constexpr const char* kListLifeForLateAnswers = "604800";

struct Mailboxes : SharedByKey<RedisMailbox> {
  explicit Mailboxes(ServiceLocator& /*services*/) {}
};

// Wraps a body in the envelope that kombu uses where a broker has no message properties of its own.
std::string envelope(std::string_view body) {
  const Json delivery = Json::object({{"exchange", kControlExchange}, {"routing_key", ""}});
  const Json properties =
      Json::object({{"body_encoding", "base64"}, {"delivery_tag", random_name()}, {"delivery_info", delivery}});
  return Json::object({{"body", to_base64(body)},
                       {"content-type", "application/json"},
                       {"content-encoding", "utf-8"},
                       {"headers", Json::object()},
                       {"properties", properties}})
      .dump();
}

}  // namespace

std::shared_ptr<RedisMailbox> RedisMailbox::shared(ServiceLocator& services, const redis::ClientSettings& settings,
                                                   const std::string& prefix) {
  return services.get<Mailboxes>().get(fingerprint({settings.fingerprint(), prefix}), services.loop(),
                                       redis::Client::shared_for_bulk(services, settings), prefix);
}

RedisMailbox::RedisMailbox(Loop& loop, std::shared_ptr<redis::Client> client, std::string prefix)
    : Mailbox(loop),
      client_(std::move(client)),
      prefix_(std::move(prefix)),
      name_(fmt::format("spate-{}.reply.{}", random_name(), kControlExchange)) {}

Task<Result<Answers>> RedisMailbox::broadcast() {
  ++round_;
  // The list starts with a placeholder, because only a key that exists can be given a time to live.
  const std::string list = prefix_ + name_;
  CO_TRY(const auto replies,
         co_await redis::call_all(
             *client_,
             {{"DEL", list}, {"RPUSH", list, ""}, {"EXPIRE", list, kListLife}, {"ZCARD", prefix_ + "unacked_index"}}));
  CO_TRY(const int64_t listeners, co_await publish_questions(replies.back().integer <= kMostScheduled));
  CO_TRY(Answers answers, co_await collect(listeners));
  if (answers.silent > 0) CO_TRY_VOID(co_await redis::call_one(*client_, {"EXPIRE", list, kListLifeForLateAnswers}));
  co_return answers;
}

// Returns how many workers listen.
Task<Result<int64_t>> RedisMailbox::publish_questions(bool with_scheduled) {
  const std::string channel = fmt::format("{}/{}.{}", prefix_, client_->settings().access.database, kControlExchange);
  std::vector<redis::Words> commands;
  commands.reserve(kQuestions.size());
  for (const std::string_view method : kQuestions) {
    if (method == "scheduled" && !with_scheduled) continue;
    // With no exchange, the routing key is the name of the list.
    commands.push_back({"PUBLISH", channel, envelope(encode_question(method, ticket_for(method), "", name_))});
  }
  CO_TRY(const auto receivers, co_await redis::call_all(*client_, std::move(commands)));
  co_return receivers.back().integer;
}

Task<Result<Answers>> RedisMailbox::collect(int64_t listeners) {
  const Time deadline = loop_.now() + kPatience;
  Answers answers;
  // Workers push on the left, so what has been seen is on the right.
  size_t seen = 1;
  for (Duration pause = 2ms; answers.answered < listeners && loop_.now() < deadline;
       pause = std::min(2 * pause, kLongestPoll)) {
    co_await sleep_for(pause);
    CO_TRY(const redis::Reply fresh,
           co_await redis::call_one(*client_, {"LRANGE", prefix_ + name_, "0", fmt::format("-{}", seen + 1)}));
    seen += fresh.items.size();
    for (const redis::Reply& item : fresh.items) {
      const Json message = Json::parse(item.text).value_or(Json());
      for (const std::string_view method : kQuestions) {
        if (message["headers"]["ticket"].text() == ticket_for(method))
          answers.add(method, from_base64(message["body"].text()).value_or(""));
      }
    }
  }
  answers.silent = std::max<int64_t>(listeners - answers.answered, 0);
  co_return answers;
}

}  // namespace spate::frameworks::celery
