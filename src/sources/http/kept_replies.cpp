#include "sources/http/kept_replies.h"

namespace spate {
namespace {

constexpr Duration kLongestUnused = 10min;
constexpr size_t kBytesOfAnEntry = 512;

}  // namespace

KeptReplies::KeptReplies(Loop& loop) : loop_(loop), sweeper_(loop, [this] { forget_the_unused(); }) {}

std::shared_ptr<const HttpResponse> KeptReplies::find(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.used_at = loop_.now();
  return found->second.reply;
}

void KeptReplies::keep(const std::string& key, const HttpResponse& reply) {
  if (const auto old = entries_.extract(key)) bytes_ -= old.mapped().bytes;
  const Headers headers{{"etag", reply.headers["etag"]}, {"link", reply.headers["link"]}};
  const size_t bytes = kBytesOfAnEntry + headers.to_wire().size() + reply.body.size();
  if (headers["etag"].empty() || bytes_ + bytes > kMostBytes) return;
  entries_[key] = {std::make_shared<HttpResponse>(reply.status, headers, reply.body), bytes, loop_.now()};
  bytes_ += bytes;
  if (!sweeper_.pending()) sweeper_.after(kLongestUnused);
}

void KeptReplies::forget_the_unused() {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.used_at <= loop_.now() - kLongestUnused; });
  bytes_ = 0;
  for (const auto& [key, entry] : entries_) bytes_ += entry.bytes;
  if (!entries_.empty()) sweeper_.after(kLongestUnused);
}

}  // namespace spate
