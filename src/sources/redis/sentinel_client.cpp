#include "sources/redis/sentinel_client.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "sources/redis/refusal.h"
#include "sources/redis/slots.h"

namespace spate::redis {
namespace {

constexpr Duration kAskEvery = 1s;
constexpr Duration kBelieveUnconfirmedFor = 10s;

}  // namespace

SentinelClient::SentinelClient(Network& network, const ClientSettings& settings)
    : Client(settings), network_(network), opinions_(settings.addresses.size()), askers_(network.loop()) {}

Task<Result<Reply>> SentinelClient::call(const std::string& /*key*/, std::string command) {
  for (size_t i = askers_.size(); i < opinions_.size(); ++i) askers_.spawn(keep_asking(i));
  while (!master_ && !failure_) co_await decided_.wait();
  while (const auto master = master_) {
    auto reply = co_await master->call(command);
    if (master != master_) continue;
    if (!reply) co_return fail("master {}: {}", master->address().text(), reply.error().message);
    co_return reply;
  }
  co_return fail(*failure_);
}

Task<> SentinelClient::keep_asking(size_t sentinel) {
  Connection connection(network_, settings().addresses[sentinel], settings().sentinel_access);
  for (;;) {
    opinions_[sentinel] = co_await ask(connection);
    weigh_opinions();
    co_await sleep_for(kAskEvery);
  }
}

Task<Result<SentinelClient::Opinion>> SentinelClient::ask(Connection& sentinel) const {
  const std::string& name = settings().master_name;
  // The epoch first, so that the address is no older. An ACL may allow only the second command, and during a
  // failover only that one names the new master.
  CO_TRY(const Reply state, co_await sentinel.call(command({"SENTINEL", "MASTER", name})));
  CO_TRY(const Reply named, co_await sentinel.call(command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name})));
  if (named.kind == Reply::Kind::null) co_return fail("it monitors no master of this name");
  if (named.is_error("ERR unknown command")) co_return fail("the server is not a sentinel");
  if (named.items.size() != 2) co_return fail(explain(named));
  const auto master =
      reported_address(named.items[0].text, parse_integer(named.items[1].text).value_or(0), sentinel.address());
  if (!master) co_return fail(explain(named));
  const Reply* epoch = state.find("config-epoch");
  co_return Opinion{*master, epoch != nullptr ? parse_integer(epoch->text).value_or(0) : 0};
}

void SentinelClient::weigh_opinions() {
  const Opinion* newest = nullptr;
  for (const auto& opinion : opinions_) {
    if (opinion && *opinion && (newest == nullptr || (*opinion)->epoch > newest->epoch)) newest = &**opinion;
  }
  const Time now = network_.loop().now();
  if (newest != nullptr) {
    confirmed_at_ = now;
    return follow(newest->master);
  }
  const bool all_have_failed = std::ranges::all_of(opinions_, [](const auto& opinion) { return opinion.has_value(); });
  if (!all_have_failed || now < confirmed_at_ + kBelieveUnconfirmedFor) return;
  failure_ = Error{fmt::format("no sentinel names the master; sentinel {}: {}", settings().addresses.front().text(),
                               opinions_.front()->error().message)};
  if (std::exchange(master_, nullptr)) announce(nullptr);
  decided_.notify_all();
}

void SentinelClient::follow(const Address& master) {
  if (master_ && master_->address() == master) return;
  if (master_) {
    log::info("the sentinels name a new Redis master",
              {{"master", settings().master_name}, {"from", master_->address().text()}, {"to", master.text()}});
  }
  if (master_ || failure_) announce(nullptr);
  master_ = std::make_shared<Connection>(network_, master, settings().access,
                                         [this](const std::string* key) { announce(key); });
  failure_.reset();
  decided_.notify_all();
}

}  // namespace spate::redis
