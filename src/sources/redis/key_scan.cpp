#include "sources/redis/key_scan.h"

#include "base/encoding.h"
#include "base/shared_by_key.h"

namespace spate::redis {
namespace {

constexpr size_t kMostKeys = 10'000;
constexpr Duration kFirstPassPatience = 1s;
constexpr Duration kBetweenPasses = 5s;
// A step looks at 1,000 keys in about a millisecond, so later passes take about 1% of the server's time.
constexpr Duration kBetweenSteps = 100ms;
constexpr Duration kBetweenFirstSteps = 5ms;

struct KeyScans : SharedByKey<KeyScan> {
  explicit KeyScans(ServiceLocator& /*services*/) {}
};

std::string escape_glob(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("*?[]\\").contains(c)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::shared_ptr<KeyScan> KeyScan::shared(ServiceLocator& services, const ClientSettings& settings,
                                         const std::string& prefix, const std::string& suffix) {
  return services.get<KeyScans>().get(fingerprint({settings.fingerprint(), prefix, suffix}), services.loop(),
                                      Client::shared_for_bulk(services, settings), prefix, suffix);
}

Task<Result<>> KeyScan::wait_for_first() {
  if (!scanner_.busy()) {
    scanner_ = Running(loop_, keep_scanning());
    started_at_ = loop_.now();
  }
  if (!is_complete_ && !failure_) co_await passed_.wait(started_at_ + kFirstPassPatience);
  if (failure_) co_return fail(*failure_);
  co_return {};
}

Task<> KeyScan::keep_scanning() {
  for (;;) {
    auto found = co_await scan_all();
    const bool is_news = found ? !is_complete_ || failure_ || *found != names_ : failure_ != found.error();
    failure_ = found ? std::nullopt : std::optional(found.error());
    if (found) {
      names_ = std::move(*found);
      is_complete_ = true;
    }
    passed_.notify_all();
    if (is_news) followers_.notify_all();
    co_await sleep_for(failure_ ? kFirstPassPatience : kBetweenPasses);
  }
}

Task<Result<std::set<std::string>>> KeyScan::scan_all() {
  CO_TRY(auto shards, co_await client_->key_of_each_shard());
  std::set<std::string> found;
  for (std::string& key : shards) CO_TRY_VOID(co_await scan_shard(std::move(key), found));
  co_return found;
}

Task<Result<>> KeyScan::scan_shard(std::string key_on_shard, std::set<std::string>& found) {
  const std::string pattern = escape_glob(prefix_) + "*" + escape_glob(suffix_);
  for (std::string cursor = "0";;) {
    CO_TRY(const Reply page,
           co_await client_->call(key_on_shard, command({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"})));
    if (page.items.size() != 2) co_return fail(explain(page).kind, "SCAN: {}", explain(page).message);
    for (const Reply& key : page.items[1].items) {
      if (key.text.size() < prefix_.size() + suffix_.size()) continue;
      const auto name =
          found.insert(key.text.substr(prefix_.size(), key.text.size() - prefix_.size() - suffix_.size()));
      // In a large database a pass is long, so a new name is announced at once.
      if (names_.size() < kMostKeys && names_.insert(*name.first).second) followers_.notify_all();
    }
    if (found.size() > kMostKeys)
      co_return fail(ErrorKind::too_large, "there are more than {} queues; name them in `queues`", kMostKeys);
    cursor = page.items[0].text;
    if (cursor == "0") co_return {};
    co_await sleep_for(is_complete_ ? kBetweenSteps : kBetweenFirstSteps);
  }
}

}  // namespace spate::redis
