#include "sources/redis/cluster_client.h"

#include <algorithm>
#include <iterator>

#include "base/first_success.h"

namespace spate::redis {
namespace {

constexpr Duration kRefreshSlotsEvery = 2s;
constexpr int kMostRedirects = 5;

Error at_node(const Address& node, const Error& error) {
  return {fmt::format("node {}: {}", node.text(), error.message), error.kind};
}

bool same(const Address* a, const Address* b) { return a == b || (a != nullptr && b != nullptr && *a == *b); }

}  // namespace

Task<Result<Reply>> ClusterClient::call(const std::string& key, std::string command) {
  const Slot slot = slot_of(key);
  CO_TRY(Address owner, co_await owner_of(slot));
  Redirect next{.is_permanent = true, .to = std::move(owner)};
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    const auto connection = node(next.to);
    auto asked =
        next.is_permanent ? connection->call(command) : connection->call(redis::command({"ASKING"}) + command, 2);
    auto reply = co_await std::move(asked);
    if (!reply) co_return fail(at_node(next.to, reply.error()));
    auto redirect = parse_redirect(*reply, next.to);
    if (!redirect) {
      if (next.is_permanent) migrating_keys_.erase(key);
      co_return reply;
    }
    next = std::move(*redirect);
    if (next.is_permanent) {
      note_move(slot, next.to);
    } else {
      migrating_keys_.insert(key);
    }
  }
  co_return fail("the cluster's nodes disagree about which has the key");
}

Subscription ClusterClient::watch(const std::string& key, std::function<void()> changed) {
  auto by_key = Client::watch(key, changed);
  return std::make_shared<std::pair<Subscription, Subscription>>(std::move(by_key),
                                                                 slot_watchers_.add(slot_of(key), std::move(changed)));
}

bool ClusterClient::pushes(const std::string& key) const {
  if (!slots_ || refresh_failure_ || migrating_keys_.contains(key)) return false;
  const Address* owner = slots_->owner(slot_of(key));
  const auto connection = owner != nullptr ? nodes_.find(owner->text()) : nodes_.end();
  return connection != nodes_.end() && connection->second->tracking();
}

Task<Result<std::vector<std::string>>> ClusterClient::key_of_each_shard() {
  // Among this many numbers, every slot has one.
  constexpr int kCandidates = 110'000;
  CO_TRY_VOID(co_await owner_of(0));
  std::vector<Address> wanted = slots_->nodes();
  std::erase_if(wanted, [this](const Address& node) { return !slots_->is_owner(node); });
  std::vector<std::string> keys;
  for (int number = 0; number < kCandidates && !wanted.empty(); ++number) {
    const Address* owner = slots_->owner(slot_of(std::to_string(number)));
    if (owner != nullptr && std::erase(wanted, *owner) > 0) keys.push_back(std::to_string(number));
  }
  co_return keys;
}

Task<Result<Address>> ClusterClient::owner_of(Slot slot) {
  if (!refresher_.busy()) refresher_ = Running(network_.loop(), keep_refreshing_slots());
  while (!slots_ && !refresh_failure_) co_await refreshed_.wait();
  if (!slots_) co_return fail(*refresh_failure_);
  if (const Address* owner = slots_->owner(slot)) co_return *owner;
  co_return fail("no node of the cluster serves the key's slot, {}", slot);
}

std::shared_ptr<Connection> ClusterClient::node(const Address& address) {
  auto& connection = nodes_[address.text()];
  if (!connection) {
    connection = std::make_shared<Connection>(network_, address, settings().access, [this, address](const auto* key) {
      if (key != nullptr) return notify_watchers(key);
      notify_slots_of(address);
    });
  }
  return connection;
}

void ClusterClient::notify_slots_of(const Address& address) const {
  for (Slot slot = 0; slots_ && slot < kSlots; ++slot) {
    if (same(slots_->owner(slot), &address)) slot_watchers_.notify(slot);
  }
}

void ClusterClient::note_move(Slot slot, const Address& to) {
  if (same(slots_->owner(slot), &to)) return;
  slots_->move(slot, to);
  // The slot's other keys are still tracked on the old node, so their triggers must read them again.
  slot_watchers_.notify(slot);
}

Task<> ClusterClient::keep_refreshing_slots() {
  for (;;) {
    auto slots = co_await fetch_slots();
    const bool was_failing = std::exchange(refresh_failure_, std::nullopt).has_value();
    if (slots) {
      adopt(std::move(*slots));
      close_unused_nodes();
    } else {
      refresh_failure_ = slots.error();
    }
    if (was_failing != refresh_failure_.has_value()) notify_watchers(nullptr);
    std::erase_if(migrating_keys_, [this](const auto& key) { return !is_watched(key); });
    refreshed_.notify_all();
    co_await sleep_for(kRefreshSlotsEvery);
  }
}

Task<Result<SlotMap>> ClusterClient::fetch_slots() {
  // The connected nodes take turns, so that a node that is cut off from the cluster cannot keep the map stale for ever.
  const auto is_up = [](const auto& entry) { return entry.second->up(); };
  auto next = std::ranges::find_if(nodes_.upper_bound(last_asked_), nodes_.end(), is_up);
  if (next == nodes_.end()) next = std::ranges::find_if(nodes_, is_up);
  if (next != nodes_.end()) {
    if (auto slots = co_await ask(next->second->address())) co_return slots;
  }
  std::vector<Address> everyone = settings().addresses;
  if (slots_) std::ranges::move(slots_->nodes(), std::back_inserter(everyone));
  // Take the first good answer, so that a hung node delays nothing. If all fail, this gives the first address's error.
  std::vector<Task<Result<SlotMap>>> requests;
  requests.reserve(everyone.size());
  for (auto& address : everyone) requests.push_back(ask(std::move(address)));
  co_return co_await first_success(std::move(requests));
}

Task<Result<SlotMap>> ClusterClient::ask(Address address) {
  const auto connection = node(address);
  const auto reply = co_await connection->call(command({"CLUSTER", "SLOTS"}));
  auto slots = reply ? SlotMap::parse(*reply, address) : fail(reply.error());
  if (!slots) co_return fail(at_node(address, slots.error()));
  last_asked_ = address.text();
  co_return slots;
}

void ClusterClient::adopt(SlotMap slots) {
  if (slots == slots_) return;
  const auto before = std::exchange(slots_, std::move(slots));
  for (Slot slot = 0; before && slot < kSlots; ++slot) {
    if (!same(before->owner(slot), slots_->owner(slot))) slot_watchers_.notify(slot);
  }
}

void ClusterClient::close_unused_nodes() {
  std::erase_if(nodes_, [this](const auto& entry) {
    return entry.first != last_asked_ && !slots_->is_owner(entry.second->address());
  });
}

}  // namespace spate::redis
