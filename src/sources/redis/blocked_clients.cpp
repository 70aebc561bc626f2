#include "sources/redis/blocked_clients.h"

#include <algorithm>

#include "base/text.h"
#include "sources/redis/watched_keys.h"

namespace spate::redis {
namespace {

// A worker pops again until its SIGTERM comes, which a preStop hook can delay.
constexpr Duration kLongestUnblocking = 1min;
constexpr Duration kStoppedAfter = 1s;
constexpr Duration kShortestPause = 5ms;
constexpr Duration kPausePerClient = 500us;

// A line is a series of name=value, with no space in a value.
std::string_view field_of(std::string_view line, std::string_view name) {
  const std::string label = fmt::format(" {}=", name);
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + label.size());
  return line.substr(0, line.find(' '));
}

}  // namespace

std::vector<WaitingConnection> parse_popping_clients(std::string_view list, int64_t database) {
  std::vector<WaitingConnection> clients;
  for (const std::string& text : split(list, '\n')) {
    const std::string line = " " + text;
    const std::string_view last_command = field_of(line, "cmd");
    if (last_command != "brpop" && last_command != "blpop" && last_command != "blmove") continue;
    const auto address = parse_address(field_of(line, "addr"));
    if (address && parse_integer(field_of(line, "db")) == database)
      clients.push_back({std::string(field_of(line, "id")), {.ip = address->host, .port = address->port}});
  }
  return clients;
}

Task<Result<>> unblock_clients(Client& client, std::vector<std::string> ids) {
  std::vector<Words> commands;
  commands.reserve(ids.size());
  for (std::string& id : ids) commands.push_back({"CLIENT", "UNBLOCK", std::move(id)});
  const Loop& loop = co_await ThisLoop();
  const Time deadline = loop.now() + kLongestUnblocking;
  Time popped_at = loop.now();
  while (loop.now() < std::min(deadline, popped_at + kStoppedAfter)) {
    CO_TRY(const auto replies, co_await call_all(client, commands));
    if (std::ranges::any_of(replies, [](const Reply& reply) { return reply.integer > 0; })) popped_at = loop.now();
    co_await sleep_for(std::max<Duration>(kShortestPause, kPausePerClient * commands.size()));
  }
  co_return {};
}

}  // namespace spate::redis
