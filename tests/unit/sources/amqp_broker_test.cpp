#include "sources/rabbitmq/amqp_broker.h"

#include <set>

#include "support/loopback.h"

namespace spate::amqp {
namespace {

using namespace std::string_literals;

std::string method(std::string_view channel, const std::string& payload) {
  return "\1"s.append(channel) + "\0\0\0"s + static_cast<char>(payload.size()) + payload + "\xce";
}

// Every queue has 7 messages, but those whose names begin with "hung" never answer, as when their node is cut off.
Task<> serve(std::unique_ptr<Stream> stream) {
  constexpr size_t kHeaderSize = 7;
  // By the class and method that was received: start-ok, connection.open, channel.open and queue.declare.
  const std::map<std::string, std::string> answers{{"\0\x0a\0\x0b"s, "\0\x0a\0\x1e\0\0\0\2\0\0\0\x3c"s},
                                                   {"\0\x0a\0\x28"s, "\0\x0a\0\x29\0"s},
                                                   {"\0\x14\0\x0a"s, "\0\x14\0\x0b\0\0\0\0"s},
                                                   {"\0\x32\0\x0a"s, "\0\x32\0\x0b\1q\0\0\0\7\0\0\0\1"s}};
  std::string unread;
  if (!co_await stream->receive(unread)) co_return;
  stream->send(method("\0\0"s, "\0\x0a\0\x0a\0\x09\0\0\0\0\0\0\0\5PLAIN\0\0\0\0"s));
  for (unread.clear(); co_await stream->receive(unread);) {
    while (unread.size() > kHeaderSize) {
      const size_t size = static_cast<unsigned char>(unread[6]);
      if (unread.size() <= kHeaderSize + size) break;
      const std::string payload = unread.substr(kHeaderSize, size);
      const auto answer = answers.find(payload.substr(0, 4));
      if (answer != answers.end() && !payload.contains("hung"))
        stream->send(method(unread.substr(1, 2), answer->second));
      unread.erase(0, kHeaderSize + size + 1);
    }
  }
}

Task<> keep_counting(Broker& broker, std::string queue, std::set<std::string>& failed) {
  for (;; co_await sleep_for(100ms)) {
    if (!co_await broker.count(queue)) failed.insert(queue);
  }
}

TEST(AmqpBroker, QueuesThatHangFailNoOther) {
  constexpr size_t kHung = 100;
  Loopback net;
  const StreamServer server(net, serve);
  Broker broker(net.network, {.address = server.url.address}, 2s);
  std::set<std::string> failed;
  TaskGroup hung(net.loop);
  ASSERT_EQ(await(net.loop, broker.count("known")).value().messages, 7);
  for (size_t i = 0; i < kHung; ++i) hung.spawn(keep_counting(broker, fmt::format("hung-{}", i), failed));
  EXPECT_EQ(await(net.loop, broker.count("known")).value().messages, 7);
  EXPECT_EQ(await(net.loop, broker.count("new")).value().messages, 7);
  ASSERT_TRUE(net.run_until([&] { return failed.size() == kHung; }));
  const int connections = server.connections;
  for (int i = 0; i < 20; ++i) EXPECT_EQ(await(net.loop, broker.count("known")).value().messages, 7);
  EXPECT_LE(server.connections, connections + 3);
}

}  // namespace
}  // namespace spate::amqp
