#include <gmock/gmock.h>

#include "base/text.h"
#include "gateway/link/server.h"
#include "gateway/peers.h"

namespace spate::link {
namespace {

using gateway::TestPeer;
using gateway::TestPort;
using enum TestPeer::End;

// The messages of one kind that have come to `peer`.
template <class T>
std::vector<T> all(TestPeer& peer) {
  std::vector<T> messages;
  const std::string& text = peer.received();
  for (const std::string& line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    const Message message = decode(line).value().value();
    if (const T* wanted = std::get_if<T>(&message)) messages.push_back(*wanted);
  }
  return messages;
}

int64_t arrivals(TestPeer& peer) {
  int64_t sum = 0;
  for (const Counts& report : all<Counts>(peer)) sum += report.counts.arrived;
  return sum;
}

class LinkServer : public testing::Test {
 protected:
  Task<Result<>> check(Secret key) {
    ++checks;
    while (is_checking_slowly) co_await sleep_for(1ms);
    if (key.reveal() != "right") co_return fail("wrong key");
    co_return {};
  }
  TestPeer& dial(uint16_t number, const std::string& from = "127.0.0.1") { return peers.emplace_back(number, from); }
  TestPeer& greet(const std::string& key = "right") {
    TestPeer& peer = dial(control.address.port);
    peer.send(encode(Hello{key}));
    return peer;
  }

  Loopback net;
  Url control;
  int checks = 0;
  bool is_checking_slowly = false;
  TestPort port;
  Route route{.service = "ns/shop", .ports = {{.name = "http", .listen = port.number()}}};
  Server server{
      net.loop, net.listen(control), {.host = "127.0.0.1"}, [this](Secret key) { return check(std::move(key)); }};
  std::deque<TestPeer> peers;
};

TEST_F(LinkServer, AnswersARouteWithCountsAndThenRouteSet) {
  TestPeer& controller = greet();
  controller.send("{\"kind\":\"FromTheFuture\"}\n" + encode(SetRoute{route}));
  const std::string expected = encode(Welcome{}) + encode(Counts{"ns/shop"}) + encode(RouteSet{"ns/shop"});
  AWAIT(controller.received().size() >= expected.size());
  EXPECT_EQ(controller.received(), expected);

  dial(port.number());
  AWAIT(arrivals(controller) == 1);
  dial(port.number());
  AWAIT(all<Counts>(controller).back().counts.held == 2);
  EXPECT_EQ(arrivals(controller), 2);

  controller.send(encode(RemoveRoute{"ns/shop"}));
  AWAIT(peers.back().end() == reset);
}

TEST_F(LinkServer, ANewLeaderGetsThePortsAndWhatHappenedWithoutALink) {
  route.rules.max_held = 7;
  TestPeer& first = greet();
  first.send(encode(SetRoute{route}));
  AWAIT(!all<RouteSet>(first).empty());
  dial(port.number());
  AWAIT(arrivals(first) == 1);
  first.close();
  AWAIT(!server.is_linked());
  dial(port.number());
  AWAIT(server.proxy().counts("ns/shop").held == 2);

  TestPeer& second = greet();
  AWAIT(!all<Counts>(second).empty());
  EXPECT_EQ(all<Welcome>(second).at(0).routes, (std::vector<Route>{{.service = "ns/shop", .ports = route.ports}}));
  EXPECT_EQ(all<Counts>(second)[0].counts.held, 2);
  EXPECT_EQ(arrivals(second), 1);

  greet();
  AWAIT(second.end() != not_yet);
  EXPECT_TRUE(server.is_linked());
}

TEST_F(LinkServer, APortMovesToTheRouteThatWasSetLast) {
  TestPeer& controller = greet();
  controller.send(encode(SetRoute{route}) + encode(SetRoute{{.service = "ns/other", .ports = route.ports}}));
  AWAIT(all<RouteSet>(controller).size() == 2);
  EXPECT_EQ(all<RouteSet>(controller)[1].error, "");
  dial(port.number());
  AWAIT(server.proxy().counts("ns/other").held == 1);
}

TEST_F(LinkServer, AsksANewLeaderWhatTheLastOneLeftUnanswered) {
  route.checks_clients = true;
  TestPeer& first = greet();
  first.send(encode(SetRoute{route}));
  AWAIT(!all<RouteSet>(first).empty());
  dial(port.number());
  AWAIT(!all<Question>(first).empty());

  TestPeer& second = greet();
  AWAIT(!all<Question>(second).empty());
  second.send(encode(Verdict{all<Question>(second)[0].client, true}));
  AWAIT(arrivals(second) == 1);
}

TEST_F(LinkServer, TellsAStrangerNothingAndTakesNoRouteFromOne) {
  TestPeer& controller = greet();
  AWAIT(server.is_linked());
  std::string unknown_messages;
  for (int i = 0; i < 200; ++i) unknown_messages += "{\"kind\":\"X\"}\n";
  for (const std::string& text : {encode(Hello{"wrong"}) + encode(SetRoute{route}), encode(SetRoute{route}),
                                  std::string("GET / HTTP/1.1\r\n"), std::string(2000, 'x'), unknown_messages}) {
    TestPeer& stranger = dial(control.address.port);
    stranger.send(text);
    AWAIT(stranger.end() != not_yet);
    EXPECT_EQ(stranger.received(), "");
  }
  EXPECT_EQ(server.rejected(), 5);
  EXPECT_EQ(checks, 2);
  EXPECT_TRUE(server.proxy().routes().empty());
  EXPECT_EQ(controller.end(), not_yet);
}

TEST_F(LinkServer, AFloodOfStrangersDoesNotDisplaceTheController) {
  is_checking_slowly = true;
  TestPeer& controller = greet();
  AWAIT(checks == 1);
  for (size_t i = 0; i < Server::kMostCandidates + 20; ++i) {
    dial(control.address.port, "127.0.0.9");
    if (i % 50 == 0) net.run_for(5ms);
  }
  AWAIT(server.rejected() > 20);
  is_checking_slowly = false;
  AWAIT(!all<Welcome>(controller).empty());
}

}  // namespace
}  // namespace spate::link
