// Parameters, and servers that behave as no real Redis can be made to. The end-to-end tests use real ones.

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "engine/triggers/configure.h"
#include "net/socket/network.h"
#include "sources/redis/client.h"
#include "sources/types/catalog.h"
#include "support/await.h"
#include "support/queue_text.h"

namespace spate {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kHangUp = "hang up";

// Gives each command the reply in `replies`, and hangs up after one that ends in kHangUp.
class ScriptedRedis {
 public:
  explicit ScriptedRedis(EventLoop& loop)
      : loop_(loop), listener_(loop, socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)), tasks_(loop) {
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof bound;
    EXPECT_EQ(bind(listener_.fd(), reinterpret_cast<sockaddr*>(&bound), size), 0);
    listen(listener_.fd(), SOMAXCONN);
    getsockname(listener_.fd(), reinterpret_cast<sockaddr*>(&bound), &size);
    address = fmt::format("127.0.0.1:{}", ntohs(bound.sin_port));
    tasks_.spawn(keep_accepting());
  }

  std::string address;
  TextMap replies{{"PING", "+PONG\r\n"}, {"HELLO", "%0\r\n"}, {"CLIENT", "+OK\r\n"}, {"LLEN", ":7\r\n"}};
  TextMap first_replies;  // Each is given once, ahead of `replies`.
  std::map<std::string, int> heard;
  int connections = 0;

 private:
  Task<> keep_accepting() {
    for (;;) {
      if (const int fd = accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK); fd >= 0) {
        ++connections;
        tasks_.spawn(serve(fd));
      } else {
        co_await listener_.readable();
      }
    }
  }

  Task<> serve(int fd) {
    Stream stream(loop_, fd);
    redis::ReplyParser parser;
    for (std::string buffer; co_await stream.receive(buffer);) {
      std::string_view input = buffer;
      while (const auto request = parser.next(input).value()) {
        const std::string& name = request->items.front().text;
        ++heard[name];
        const auto first = first_replies.extract(name);
        const std::string& reply = first ? first.mapped() : replies.at(name);
        stream.send(reply.substr(0, reply.find(kHangUp)));
        if (reply.ends_with(kHangUp)) co_return co_await stream.drain();
      }
      buffer.erase(0, buffer.size() - input.size());
    }
  }

  EventLoop& loop_;
  Descriptor listener_;
  TaskGroup tasks_;
};

class RedisSource : public testing::Test {
 protected:
  RedisSource() { services.provide(network); }

  std::unique_ptr<Source> start(TextMap metadata = {}, std::string type = "redis") {
    metadata.insert({{"address", server.address}, {type == "redis" ? "listName" : "stream", "a/b"}});
    const TriggerSpec trigger{.type = std::move(type), .metadata = std::move(metadata)};
    Problems problems;
    auto source = configure_source(source_catalog(), trigger, {}, problems).source;
    source->start({services, owner, trigger, [this] { ++changes; }}).value();
    return source;
  }

  // The value, or the error.
  std::string read(Source& source) {
    const auto reading = await(loop, source.read());
    return reading ? fmt::format("{}", reading->metrics.front().value) : reading.error().message;
  }

  // How many of them succeed.
  auto read_together(const std::vector<std::string>& keys) {
    const auto client = redis::Client::shared(services, {.addresses = {parse_address(server.address).value()}});
    std::vector<Task<Result<redis::Reply>>> reads;
    reads.reserve(keys.size());
    for (const auto& key : keys) reads.push_back(client->call(key, redis::command({"LLEN", key})));
    return std::ranges::count_if(await(loop, when_all(std::move(reads))),
                                 [](const auto& reply) { return reply && reply->integer == 7; });
  }

  EventLoop loop;
  Network network{loop, {}};
  ServiceLocator services{loop};
  ScriptedRedis server{loop};
  TriggerOwner owner;
  int changes = 0;
};

TEST_F(RedisSource, GivesKedasMetric) {
  const auto source = start({{"listLength", "2"}, {"activationListLength", "7"}});
  EXPECT_FALSE(source->pushes());
  EXPECT_EQ(await(loop, source->read()), (Reading{.metrics = {{"redis-a-b", 7, 2}}, .active = false}));
  EXPECT_TRUE(source->pushes());
}

TEST_F(RedisSource, AStreamsTotalsAreAskedOnlyForAWaitTargetAndNotAgainIfTheyAreMissing) {
  server.replies["XLEN"] = ":7\r\n";
  EXPECT_EQ(read(*start({}, "redis-streams")), "7");
  EXPECT_EQ(server.heard["XINFO"], 0);

  owner.target_wait = 30s;
  const std::string length = "+length\r\n:8\r\n";
  const std::string totals = length + "+entries-added\r\n:50\r\n";
  const std::string large = fmt::format("+first-entry\r\n$70000\r\n{}\r\n", std::string(70'000, 'x'));
  const struct {
    std::string reply;
    const char* want;
    int asked;
  } rows[] = {{"*4\r\n" + totals, "8 unfinished, 50 arrived", 2},
              {"-ERR no such key\r\n", "0 unfinished, 0 arrived", 2},
              {"*2\r\n" + length, "no queue", 1},
              {"*6\r\n" + totals + large, "no queue", 1},
              {"-NOPERM no\r\n", "no queue", 1}};
  for (const auto& row : rows) {
    server.replies["XINFO"] = row.reply;
    server.heard.clear();
    const auto source = start({}, "redis-streams");
    EXPECT_EQ(read(*source), "7");
    EXPECT_EQ(queue_text(await(loop, source->read()).value().queue.get()), row.want);
    EXPECT_EQ(server.heard["XINFO"], row.asked) << row.want;
  }
}

TEST_F(RedisSource, AGroupTellsWhatItsUsualReplyHoldsWithoutAWaitTarget) {
  server.replies["XPENDING"] = "*1\r\n:3\r\n";
  server.replies["XLEN"] = ":50\r\n";
  server.replies["XINFO"] =
      "*1\r\n*10\r\n+name\r\n+g\r\n+pending\r\n:3\r\n+last-delivered-id\r\n+1-0\r\n+entries-read\r\n:46\r\n+lag\r\n:"
      "4\r\n";
  const auto queue_with = [this](TextMap metadata) {
    const auto source = start(std::move(metadata), "redis-streams");
    return queue_text(await(loop, source->read()).value().queue.get());
  };
  EXPECT_EQ(queue_with({{"consumerGroup", "g"}}), "0 waiting, 3 in flight");
  EXPECT_EQ(server.heard["XINFO"], 0);
  EXPECT_EQ(queue_with({{"consumerGroup", "g"}, {"lagCount", "1"}}), "4 waiting, 3 in flight, 50 arrived");
  EXPECT_EQ(server.heard["XINFO"], 1);
  EXPECT_EQ(server.heard["XRANGE"] + server.heard["TIME"], 0);
}

TEST_F(RedisSource, BeforeAGroupsFirstReadItsLengthAndArrivalsComeFromOneReply) {
  owner.target_wait = 30s;
  server.first_replies["XINFO"] =
      "*1\r\n*8\r\n+name\r\n+g\r\n+pending\r\n:0\r\n+last-delivered-id\r\n+0-0\r\n+lag\r\n:0\r\n";
  server.replies["XINFO"] = "*4\r\n+length\r\n:3\r\n+entries-added\r\n:3\r\n";
  const auto source = start({{"consumerGroup", "g"}, {"lagCount", "1"}}, "redis-streams");
  EXPECT_EQ(queue_text(await(loop, source->read()).value().queue.get()), "3 waiting, 0 in flight, 3 arrived");
}

TEST_F(RedisSource, AGroupThatMayNotBeListedStillHasItsPendingEntries) {
  owner.target_wait = 30s;
  server.replies.insert({{"XPENDING", "*1\r\n:3\r\n"}, {"XINFO", "-NOPERM no\r\n"}});
  const Reading reading = await(loop, start({{"consumerGroup", "g"}}, "redis-streams")->read()).value();
  EXPECT_EQ(reading.metrics.front().value, 3);
  EXPECT_THAT(reading.gap, HasSubstr("does not see the entries that wait"));
}

TEST_F(RedisSource, TenThousandReadsShareOneConnection) {
  const auto source = start();
  EXPECT_EQ(read(*source), "7");
  std::vector<std::string> keys(10'000);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = std::to_string(i);
  EXPECT_EQ(read_together(keys), 10'000);
  EXPECT_EQ(server.connections, 1);
}

TEST_F(RedisSource, EqualReadsUnderWayAreShared) {
  const auto keeps_the_connection = start();
  for (const int round : {1, 2}) {
    EXPECT_EQ(read_together({"a", "b", "a", "a"}), 4);
    EXPECT_EQ(server.heard["LLEN"], 2 * round);
  }
}

TEST_F(RedisSource, OtherCredentialsGetAnotherConnection) {
  server.replies["AUTH"] = "-WRONGPASS invalid username-password pair\r\n";
  const auto plain = start();
  EXPECT_EQ(read(*plain), "7");
  EXPECT_EQ(read(*start({{"password", "guess"}})), "wrong user name or password");
}

TEST_F(RedisSource, APushReachesThoseOnItsKey) {
  const auto source = start();
  const auto other = start({{"listName", "other"}});
  server.first_replies["LLEN"] = ">2\r\n+invalidate\r\n*2\r\n+a/b\r\n+unknown\r\n:1\r\n";
  EXPECT_EQ(read(*source), "1");
  EXPECT_EQ(changes, 1);
  server.first_replies["LLEN"] = ">2\r\n+invalidate\r\n_\r\n:2\r\n";
  EXPECT_EQ(read(*source), "2");
  EXPECT_EQ(changes, 3);
}

TEST_F(RedisSource, TheKeysTypeIsRemembered) {
  server.replies = {{"PING", "+PONG\r\n"},
                    {"HELLO", "-ERR\r\n"},
                    {"TYPE", "+zset\r\n"},
                    {"LLEN", "-WRONGTYPE no\r\n"},
                    {"ZCARD", ":4\r\n"}};
  const auto source = start();
  EXPECT_EQ(read(*source), "4");
  EXPECT_EQ(read(*source), "4");
  EXPECT_EQ(server.heard["LLEN"], 1);
  EXPECT_EQ(server.heard["TYPE"], 1);
}

TEST_F(RedisSource, AProxyThatRefusesTrackingIsPolled) {
  for (const char* name : {"HELLO", "CLIENT"}) {
    for (const auto& refusal : {kHangUp, "-ERR unknown\r\n" + kHangUp, std::string("-ERR unknown\r\n")}) {
      const auto usual = std::exchange(server.replies[name], refusal);
      const auto source = start();
      EXPECT_EQ(read(*source), "7") << name << refusal;
      EXPECT_FALSE(source->pushes()) << name << refusal;
      server.replies[name] = usual;
    }
  }
}

TEST_F(RedisSource, AClosedConnectionIsNoFailureIfANewOneWorks) {
  server.first_replies["LLEN"] = kHangUp;
  const auto source = start();
  EXPECT_EQ(read(*source), "7");
  EXPECT_TRUE(source->pushes());
  EXPECT_EQ(changes, 2) << "lost, and regained";
}

TEST_F(RedisSource, AFailureIsNamedAndEndsByItself) {
  const std::array<std::string, 3> rows[] = {
      {"PING", "-LOADING Redis is loading the dataset in memory\r\n", "still loading"},
      {"PING", "-NOAUTH Authentication required.\r\n", "wants a password"},
      {"PING", "HTTP/1.1 400 Bad Request\r\n", "not in the Redis protocol"},
      {"PING", kHangUp, "enableTLS"},
      {"LLEN", kHangUp, "closed the connection"},
      {"LLEN", "$99999999999\r\n", "larger than"},
      {"LLEN", "$-1\r\n", "unexpected form"},
      {"LLEN", "-MOVED 1 127.0.0.1:1\r\n", "redis-cluster"},
  };
  for (const auto& [name, reply, cause] : rows) {
    const auto usual = std::exchange(server.replies[name], reply);
    const auto source = start();
    EXPECT_THAT(read(*source), HasSubstr(cause));
    server.replies[name] = usual;
    for (int i = 0; i < 500 && read(*source) != "7"; ++i) {
      const Running pause(loop, sleep_for(10ms), [this] { loop.stop(); });
      loop.run();
    }
    EXPECT_EQ(read(*source), "7") << cause;
  }
}

TEST_F(RedisSource, AReplyThatIsTooLargeFailsOnlyItsOwnCall) {
  server.replies["XPENDING"] = "*250001\r\n";
  const auto client = redis::Client::shared(services, {.addresses = {parse_address(server.address).value()}});
  const std::string key = "a";
  std::vector<Task<Result<redis::Reply>>> calls;
  for (const char* name : {"XPENDING", "LLEN"}) calls.push_back(client->call(key, redis::command({name, key})));
  const auto replies = await(loop, when_all(std::move(calls)));
  EXPECT_THAT(replies[0].error().message, HasSubstr("larger than"));
  EXPECT_EQ(replies[1].value().integer, 7);
}

TEST_F(RedisSource, AnUnfinishedReplyCountsAgainstTheMemoryForReplies) {
  // Each of the other tenants holds less than the reply will.
  std::list<MemoryPool::Claim> others;
  for (size_t i = 0; i < Network::kMostReplyBytes >> 20; ++i) {
    others.emplace_back(network.reply_memory(), std::to_string(i), [] {}).resize(i == 0 ? 0 : 1 << 20);
  }
  server.replies["LLEN"] = "$8000000\r\n" + std::string(size_t{2} << 20, 'x');
  EXPECT_THAT(read(*start()), HasSubstr("exceed the limit of 128 MiB"));
}

TEST_F(RedisSource, LagIsNeverMadeUp) {
  const std::string group = "*1\r\n*4\r\n+name\r\n+g\r\n";
  const std::string told = "*1\r\n*8\r\n+name\r\n+g\r\n+last-delivered-id\r\n+1-0\r\n+lag\r\n";
  const std::string entry = "*2\r\n+2-0\r\n*0\r\n";
  const std::array<std::string, 3> rows[] = {
      {told + ":3\r\n+entries-read\r\n:6\r\n", "*0\r\n", "3"},
      {told + ":3\r\n+entries-read\r\n:7\r\n", "*0\r\n", "0"},
      {told + ":3\r\n+entries-read\r\n:7\r\n", "*1\r\n" + entry, "1"},
      {told + ":12\r\n+entries-read\r\n:7\r\n", "-NOPERM no\r\n", "9"},
      {"*0\r\n", "", "9"},
      {"-ERR no such key\r\n", "", "0"},
      {"-NOPERM no\r\n", "", "the server says: NOPERM no"},
      {group + "+last-delivered-id\r\n+1-0\r\n", "*1\r\n" + entry, "1"},
      {group + "+last-delivered-id\r\n+2-0\r\n", "*1\r\n" + entry, "0"},
      {group + "+last-delivered-id\r\n+1-0\r\n", "-NOPERM no\r\n",
       "Redis cannot tell the group's lag, and counting failed: the server says: NOPERM no"},
  };
  server.replies["XLEN"] = ":9\r\n";
  for (const auto& [groups, range, want] : rows) {
    server.replies["XINFO"] = groups;
    server.replies["XRANGE"] = range;
    const auto source = start({{"consumerGroup", "g"}, {"lagCount", "1"}}, "redis-streams");
    EXPECT_EQ(read(*source), want) << groups;
    EXPECT_FALSE(source->pushes());
  }
}

TEST(RedisParameters, GiveAServerOrAProblem) {
  const struct {
    std::string type;
    TextMap metadata;
    TextMap authentication;
    std::string want;
  } rows[] = {
      {"redis", {{"address", "a:1"}, {"databaseIndex", "2"}}, {}, "a:1 database 2 key \"k\""},
      {"redis", {{"host", "::1"}, {"port", "1"}}, {}, "[::1]:1 key"},
      {"redis", {{"host", "[::1]"}}, {{"port", "1"}}, "[::1]:1 key"},
      {"redis", {{"address", "a:1"}, {"host", "b"}}, {}, "a:1 key"},
      {"redis", {{"addresses", "a:1, b:2"}}, {}, "only the first server is used"},
      {"redis", {}, {}, "address: is required"},
      {"redis", {{"address", ","}}, {}, "address: is required"},
      {"redis", {{"host", "a"}}, {}, "port: is required with host"},
      {"redis", {{"host", "a:1"}, {"port", "1"}}, {}, "host: must be a host name"},
      {"redis", {{"host", "a"}, {"port", "http"}}, {}, "port: must be a number"},
      {"redis", {{"address", "redis://:hunter2@a:1"}}, {}, "must be host:port, not a URL"},
      {"redis", {{"address", "a:1"}, {"enableTLS", "true"}}, {{"tls", "enable"}}, "a:1 key"},
      {"redis", {{"address", "a:1"}, {"enableTLS", "false"}}, {{"tls", "enable"}}, "contradicts"},
      {"redis", {{"address", "a:1"}}, {{"tls", "enable"}, {"Cert", "c"}}, "cert is given without key"},
      {"redis", {{"address", "a:1"}}, {{"ca", "c"}}, "TLS is off"},
      {"redis-cluster", {{"address", "a:1"}, {"hosts", "b, c"}, {"ports", "2, 3"}}, {}, "a:1,b:2,c:3 key"},
      {"redis-cluster", {{"hosts", "b, c"}, {"ports", "2"}}, {}, "one port for each host"},
      {"redis-cluster", {{"address", "a:1"}, {"databaseIndex", "2"}}, {}, "no effect on a cluster"},
      {"redis-sentinel", {{"address", "a:1"}}, {}, "sentinelMaster: is required"},
      {"redis-sentinel", {{"address", "a:1"}}, {{"sentinelMaster", "m"}}, "a:1 master \"m\" key"},
      {"redis-streams", {{"address", "a:1"}, {"streamLength", "0"}}, {}, "streamLength: must be above 0"},
      {"redis-streams", {{"address", "a:1"}, {"streamLength", "0"}, {"consumerGroup", "g"}}, {}, "a:1 key"},
      {"redis-streams", {{"address", "a:1"}, {"lagCount", "1"}}, {}, "no effect without consumerGroup"},
  };
  for (const auto& row : rows) {
    TriggerSpec trigger{.type = row.type, .metadata = row.metadata};
    trigger.metadata[row.type.ends_with("streams") ? "stream" : "listName"] = "k";
    Problems problems;
    const auto made = configure_source(source_catalog(), trigger, {.authentication = row.authentication}, problems);
    const std::string got = problems.all().empty() ? made.source->describe() : problems.all().front().text();
    EXPECT_THAT(got, HasSubstr(row.want));
    EXPECT_THAT(got, Not(HasSubstr("hunter2")));
  }
}

TEST(RedisParameters, AnAddressThatIsUnknownOfflineIsNotMissing) {
  const TriggerSpec trigger{.type = "redis", .metadata = {{"listName", "k"}, {"host", "a"}, {"portFromEnv", "P"}}};
  Problems problems;
  configure_source(source_catalog(), trigger, {.environment_known = false}, problems);
  EXPECT_THAT(problems.all(), testing::IsEmpty());
}

}  // namespace
}  // namespace spate
