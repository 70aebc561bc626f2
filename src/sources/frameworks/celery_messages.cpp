#include "sources/frameworks/celery_messages.h"

#include <algorithm>

#include "base/json.h"

namespace spate::frameworks::celery {
namespace {

constexpr std::string_view kDefaultSeparator = "\x06\x16";
constexpr int64_t kFirstPage = 10;
constexpr int64_t kLaterPages = 99;
// A backlog without etas is being worked on, so it is sampled again only now and then.
constexpr Duration kBacklogSampleLife = 5s;
constexpr Duration kUnchangedSampleLife = 30s;

}  // namespace

redis::Words lists_of(const std::string& queue_key) {
  redis::Words lists{queue_key};
  for (const std::string_view separator : {kDefaultSeparator, std::string_view(":")}) {
    for (int priority = 1; priority <= 9; ++priority)
      lists.push_back(fmt::format("{}{}{}", queue_key, separator, priority));
  }
  return lists;
}

Binding parse_binding(std::string_view member) {
  const std::string_view separator = member.contains(kDefaultSeparator) ? kDefaultSeparator : ":";
  const size_t first = member.find(separator);
  const size_t last = member.rfind(separator);
  if (first == last) return {};
  return {.routing_key = std::string(member.substr(0, first)),
          .is_pattern = last > first + separator.size(),
          .queue = std::string(member.substr(last + separator.size()))};
}

UnackedMessage parse_unacked(std::string_view value) {
  const Json entry = Json::parse(value).value_or(Json());
  const JsonView headers = entry.at(0)["headers"];
  return {headers["id"].string(), parse_eta(headers["eta"].text()), entry.at(1).string(), entry.at(2).string()};
}

Task<Result<>> EtaSample::update(redis::Client& client, std::string key, int64_t length) {
  const Loop& loop = co_await ThisLoop();
  const Duration age = loop.now() - taken_at_;
  if ((length == length_ && age < kUnchangedSampleLife) || (etas_.empty() && age < kBacklogSampleLife)) co_return {};
  EtaSample sample;
  for (int64_t size = kFirstPage; sample.read_ < std::min(length, kMostMessagesRead); size = kLaterPages) {
    const auto page = co_await redis::call_one(
        client, {"LRANGE", key, std::to_string(-sample.read_ - size), std::to_string(-sample.read_ - 1)});
    // Messages that are too large to read count as ordinary ones.
    if (failed_with(page, ErrorKind::malformed_reply)) break;
    if (!page) co_return fail(page.error());
    const size_t before = sample.etas_.size();
    for (const redis::Reply& message : page->items) {
      const Json json = Json::parse(message.text).value_or(Json());
      if (const auto eta = parse_eta(json["headers"]["eta"].text())) sample.etas_.push_back(*eta);
    }
    sample.read_ += std::ssize(page->items);
    if (sample.etas_.size() == before) break;
  }
  sample.length_ = length;
  sample.taken_at_ = loop.now();
  *this = std::move(sample);
  co_return {};
}

void EtaSample::count(int64_t length, WallTime now, WallTime due_by, JobCounts& counts) const {
  int64_t later = 0;
  for (const WallTime eta : etas_) {
    if (eta <= now) continue;
    ++later;
    if (eta <= due_by) {
      ++counts.due;
    } else {
      counts.note_due(eta);
    }
  }
  // If every message that was read is for later, the rest most likely are too, and one worker can find that out.
  const int64_t rest = std::max<int64_t>(length - later, 0);
  counts.waiting += later > 0 && later == read_ ? std::min<int64_t>(rest, 1) : rest;
}

}  // namespace spate::frameworks::celery
