#include "gateway/proxy/proxy.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <algorithm>

#include "gateway/peers.h"
#include "support/random_text.h"

namespace spate::gateway {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using enum TestPeer::End;

constexpr std::string_view kProbe = "GET /healthz?full=1 HTTP/1.1\r\nHost: shop\r\n\r\n";
constexpr std::string_view kRequest = "GET /cart HTTP/1.1\r\nHost: shop\r\n\r\n";

class GatewayProxy : public testing::Test {
 protected:
  GatewayProxy() {
    raise_open_file_limit();
    pod.listen();
    start({.host = "127.0.0.1"});
  }

  void start(ProxyOptions options) {
    proxy.emplace(
        net.loop, std::move(options),
        Proxy::Hooks{.counts_changed = [this](const std::string& name) { reports.push_back(proxy->counts(name)); },
                     .ask = [this](const RouteClient& client) { questions.push_back(client); }});
  }
  void set_backends(std::vector<Address> backends) {
    route.ports[0].backends = std::move(backends);
    ASSERT_TRUE(proxy->set_route(route));
  }
  void sleep() { set_backends({}); }
  void wake() { set_backends({pod.address()}); }
  TestPeer& dial(const std::string& from = "127.0.0.1") { return clients.emplace_back(port.number(), from); }
  ConnectionCounts counts() const { return proxy->counts(route.service); }
  size_t clients_reset() { return std::ranges::count(clients, reset, &TestPeer::end); }

  Loopback net;
  TestPort port;
  TestPort pod;
  Route route{.service = "ns/shop", .ports = {{.name = "http", .listen = port.number()}}};
  std::vector<ConnectionCounts> reports;
  std::vector<RouteClient> questions;
  std::optional<Proxy> proxy;
  std::deque<TestPeer> clients;
};

TEST_F(GatewayProxy, HoldsAConnectionAndThenRelaysItWithItsHalfClose) {
  sleep();
  TestPeer& client = dial();
  client.send("question");
  client.half_close();
  AWAIT(!reports.empty());
  EXPECT_EQ(reports[0], (ConnectionCounts{.open = 1, .held = 1, .load = 1, .arrived = 1}));

  wake();
  AWAIT(pod.accept() == 1 && pod.peers[0].end() == clean);
  EXPECT_EQ(pod.peers[0].received(), "question");
  EXPECT_EQ(counts().held, 0);
  EXPECT_EQ(proxy->open_to(pod.address()), 1);
  pod.peers[0].send("answer");
  pod.peers[0].close();
  AWAIT(client.end() == clean);
  EXPECT_EQ(client.received(), "answer");
  AWAIT(reports.back() == ConnectionCounts{.arrived = 1});
  EXPECT_EQ(proxy->connections(), 0);
}

TEST_F(GatewayProxy, PassesOnAResetFromEitherSideAfterTheBytesBeforeIt) {
  wake();
  TestPeer& first = dial();
  AWAIT(pod.accept() == 1 && counts().held == 0);
  pod.peers[0].send("sorry");
  pod.peers[0].reset();
  AWAIT(first.end() == reset);
  EXPECT_EQ(first.received(), "sorry");

  TestPeer& second = dial();
  AWAIT(pod.accept() == 2 && counts().held == 0);
  second.reset();
  AWAIT(pod.peers[1].end() == reset);
  EXPECT_EQ(counts().open, 0);
}

TEST_F(GatewayProxy, ASlowReaderSlowsTheSenderAndLosesNothing) {
  wake();
  std::string bytes;
  for (int i = 0; bytes.size() < (size_t{48} << 20); ++i) bytes += std::to_string(i) + std::string(1000, 'x');
  std::string_view rest = bytes;
  const auto send_more = [&] { rest.remove_prefix(pod.peers[0].send(rest)); };
  TestPeer& client = dial();
  AWAIT(pod.accept() == 1);
  AWAIT(send_more(), proxy->waiting_bytes() > 0);
  EXPECT_LT(proxy->waiting_bytes(), 1 << 20);
  EXPECT_FALSE(rest.empty());

  AWAIT(send_more(), client.received().size() == bytes.size());
  EXPECT_TRUE(client.received() == bytes);
  EXPECT_EQ(proxy->waiting_bytes(), 0);
}

TEST_F(GatewayProxy, AHeldClientThatGoesAwayStopsCounting) {
  sleep();
  TestPeer& silent = dial();
  TestPeer& impatient = dial();
  impatient.send(kRequest);
  AWAIT(counts().held == 2);
  silent.close();
  impatient.reset();
  AWAIT(counts().open == 0);
  EXPECT_EQ(proxy->connections(), 0);
}

TEST_F(GatewayProxy, BoundsHeldConnectionsInNumberAndTime) {
  route.rules.max_held = 2;
  sleep();
  for (int i = 0; i < 3; ++i) dial();
  AWAIT(clients[2].end() == reset);
  EXPECT_EQ(counts().held, 2);
  EXPECT_EQ(counts().refused, 1);

  route.rules.hold_timeout = 10ms;
  sleep();
  AWAIT(clients_reset() == 3);
  EXPECT_EQ(counts().timed_out, 2);
  EXPECT_EQ(counts().open, 0);
}

TEST_F(GatewayProxy, MaxHeldDoesNotRefuseABurstOnAnAwakeTarget) {
  route.rules.max_held = 1;
  wake();
  for (int i = 0; i < 100; ++i) dial();
  AWAIT(pod.accept() == 100);
  EXPECT_EQ(counts().refused, 0);
}

TEST_F(GatewayProxy, ReleasesTheOldestFirst) {
  sleep();
  for (int i = 0; i < 20; ++i) dial().send(std::to_string(i));
  AWAIT(counts().held == 20);
  wake();
  AWAIT(pod.accept() == 20 && counts().held == 0);
  AWAIT(std::ranges::all_of(pod.peers, [](TestPeer& peer) { return !peer.received().empty(); }));
  for (int i = 0; i < 20; ++i) EXPECT_EQ(pod.peers[i].received(), std::to_string(i));
}

TEST_F(GatewayProxy, ReleasesAThousandConnectionsOntoASmallBacklog) {
  constexpr int kClients = 1000;
  route.rules.hold_timeout = 10min;
  pod.listen(5);
  sleep();
  for (int i = 0; i < kClients; ++i) {
    dial().send(kRequest);
    if (i % 100 == 0) net.run_for(1ms);  // The system's limit on a backlog may be as low as 128.
  }
  AWAIT(counts().held == kClients);
  wake();
  for (size_t goal = 100; goal <= kClients; goal += 100) AWAIT(pod.accept(6) >= goal);
  AWAIT(std::ranges::all_of(pod.peers, [](TestPeer& peer) { return peer.received() == kRequest; }));
  EXPECT_EQ(counts().open, kClients);
}

TEST_F(GatewayProxy, KeepsHoldingWhileTheOnlyBackendRefuses) {
  TestPort starting;
  set_backends({starting.address()});
  TestPeer& client = dial();
  client.send(kRequest);
  AWAIT(counts().held == 1);
  net.run_for(50ms);
  EXPECT_EQ(client.end(), not_yet);
  starting.listen();
  AWAIT(starting.accept() == 1 && starting.peers[0].received() == kRequest);
}

TEST_F(GatewayProxy, AvoidsBackendsThatRefuseOrDoNotAnswerAndSpreadsOverTheRest) {
  TestPort refusing;
  TestPort silent;
  TestPort other;
  other.listen();
  silent.listen(0);
  const TestPeer fills_the_backlog(silent.number(), "127.0.0.1");
  set_backends({refusing.address(), silent.address(), pod.address(), other.address()});
  for (size_t count = 1; count <= 10; ++count) {
    dial();
    AWAIT(pod.accept() + other.accept() == count);
  }
  EXPECT_EQ(pod.peers.size(), 5);
}

TEST_F(GatewayProxy, TimesOutAlthoughThereIsAlwaysAnotherSilentBackendToTry) {
  std::array<TestPort, 3> silent;
  std::vector<Address> backends;
  for (TestPort& each : silent) {
    each.listen(0);
    clients.emplace_back(each.number(), "127.0.0.1");
    backends.push_back(each.address());
  }
  route.rules.hold_timeout = 100ms;
  set_backends(backends);
  dial();
  AWAIT(counts().timed_out == 1);
}

TEST_F(GatewayProxy, RemovingARouteClosesHeldConnectionsAndKeepsRelayedOnes) {
  wake();
  TestPeer& relayed = dial();
  AWAIT(pod.accept() == 1 && counts().held == 0);
  sleep();
  TestPeer& held = dial();
  AWAIT(counts().held == 1);
  proxy->remove_route(route.service);
  AWAIT(held.end() == reset);
  TestPeer& late = dial();
  AWAIT(late.end() == reset);
  EXPECT_TRUE(proxy->routes().empty());

  relayed.send("still here");
  AWAIT(pod.peers[0].received() == "still here");
  relayed.reset();
  AWAIT(counts() == ConnectionCounts());
}

TEST_F(GatewayProxy, APortInUseIsAnErrorAndTheOtherPortsWork) {
  route.ports.push_back({.name = "taken", .listen = pod.number()});
  const auto outcome = proxy->set_route(route);
  ASSERT_FALSE(outcome);
  EXPECT_THAT(outcome.error().message, HasSubstr(fmt::format("{}: address already in use", pod.number())));
  dial();
  AWAIT(counts().held == 1);
}

TEST_F(GatewayProxy, AFloodGivesWayToAnotherService) {
  start({.host = "127.0.0.1", .most_connections = 10});
  sleep();
  for (int i = 0; i < 15; ++i) dial();
  AWAIT(counts().refused == 5);

  const TestPort other_port;
  ASSERT_TRUE(proxy->set_route({.service = "ns/other", .ports = {{"", other_port.number(), {pod.address()}}}}));
  for (int i = 0; i < 3; ++i) clients.emplace_back(other_port.number(), "127.0.0.1");
  AWAIT(pod.accept() == 3);
  EXPECT_EQ(proxy->counts("ns/other").refused, 0);
  EXPECT_EQ(counts().held, 7);
  EXPECT_EQ(clients[0].end(), not_yet);
}

TEST_F(GatewayProxy, ClosesTheConnectionsThatFillItsMemory) {
  start({.host = "127.0.0.1", .most_waiting_bytes = 25'000});
  sleep();
  for (int i = 0; i < 3; ++i) dial().send(std::string(10'000, 'x'));
  dial().send(kRequest);
  AWAIT(counts().arrived == 4 && clients[2].end() == reset);
  EXPECT_EQ(counts().refused, 1);
  EXPECT_EQ(counts().held, 3);
}

TEST_F(GatewayProxy, AcceptsAgainOnceThereAreDescriptors) {
  sleep();
  dial();
  // UBSan needs descriptors the first time that it checks each type, so one connection goes through beforehand.
  AWAIT(counts().held == 1);
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{.rlim_cur = 0, .rlim_max = limit.rlim_max};
  dial();
  setrlimit(RLIMIT_NOFILE, &none);
  net.run_for(20ms);
  const int64_t accepted = proxy->connections();
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(accepted, 1);
  AWAIT(counts().held == 2);
}

TEST_F(GatewayProxy, AnIdleConnectionStopsCountingUntilItCarriesBytes) {
  route.rules.idle_timeout = 20ms;
  wake();
  TestPeer& client = dial();
  AWAIT(pod.accept() == 1 && counts().open == 0);
  EXPECT_EQ(proxy->open_to(pod.address()), 0);
  pod.peers[0].send("news");
  AWAIT(client.received() == "news" && counts().open == 0);
  EXPECT_EQ(counts().arrived, 2);

  route.rules.idle_timeout = {};
  wake();
  EXPECT_EQ(counts().open, 1);
}

TEST_F(GatewayProxy, WhatAStoppingPodSendsOnAnIdleConnectionWakesNothing) {
  route.rules.idle_timeout = 20ms;
  wake();
  TestPeer& client = dial();
  AWAIT(pod.accept() == 1 && counts().open == 0);
  sleep();
  pod.peers[0].send("GOAWAY");
  client.send("ACK");
  AWAIT(client.received() == "GOAWAY" && pod.peers[0].received() == "ACK");
  EXPECT_EQ(counts().arrived, 1);

  // The pod is back, as when the scale-in is called off.
  wake();
  client.send(kRequest);
  AWAIT(counts().arrived == 2);
}

TEST_F(GatewayProxy, AConnectionThatThePodHasEndedCountsOnlyWhileTheClientSends) {
  wake();
  TestPeer& client = dial();
  AWAIT(pod.accept() == 1 && counts().held == 0);
  pod.peers[0].half_close();
  AWAIT(client.end() == clean && counts().open == 0);
  EXPECT_EQ(proxy->open_to(pod.address()), 0);

  client.send("more");
  AWAIT(pod.peers[0].received() == "more");
  EXPECT_EQ(counts().arrived, 2);
}

TEST_F(GatewayProxy, AConnectionKeepsTheWeightThatItArrivedWith) {
  route.weight = 3;
  wake();
  dial();
  AWAIT(pod.accept() == 1);
  route.weight = 5;
  wake();
  dial();
  AWAIT(counts().load == 8);
}

TEST_F(GatewayProxy, AProbeSourceNeverCounts) {
  route.rules.probe_sources = {"127.0.1.0/24"};
  sleep();
  TestPeer& http = dial("127.0.1.7");
  http.send(kRequest);
  TestPeer& silent = dial("127.0.1.7");
  AWAIT(http.end() == clean && silent.end() == clean);
  EXPECT_THAT(http.received(), StartsWith("HTTP/1.1 200 OK\r\n"));
  EXPECT_EQ(silent.received(), "");

  wake();
  dial("127.0.1.7").send("anything");
  AWAIT(pod.accept() == 1 && pod.peers[0].received() == "anything");
  EXPECT_EQ(counts(), ConnectionCounts());
}

TEST_F(GatewayProxy, AnswersAPathProbeAtZeroAndHoldsTheRest) {
  route.rules.probe_paths = {"/healthz"};
  sleep();
  TestPeer& probe = dial();
  probe.send(kProbe);
  dial().close();
  AWAIT(probe.end() == clean);
  EXPECT_THAT(probe.received(), testing::AllOf(StartsWith("HTTP/1.1 200 OK\r\n"), HasSubstr("Connection: close")));
  AWAIT(proxy->connections() == 0);
  EXPECT_EQ(counts(), ConnectionCounts());

  dial().send(kRequest);
  dial().send("\x16\x03\x01");
  dial();
  AWAIT(counts().held == 3);
  wake();
  AWAIT(pod.accept() == 3 && pod.peers[0].received() == kRequest && pod.peers[1].received() == "\x16\x03\x01");
}

TEST_F(GatewayProxy, AKeptAliveConnectionCountsByItsLatestRequest) {
  route.rules.probe_paths = {"/healthz"};
  wake();
  TestPeer& ingress = dial();
  ingress.send(kProbe);
  AWAIT(pod.accept() == 1 && pod.peers[0].received() == kProbe);
  EXPECT_EQ(counts().arrived, 0);
  ingress.send(kRequest);
  AWAIT(counts().open == 1);
  ingress.send(kProbe);
  AWAIT(counts().open == 0);
  EXPECT_EQ(counts().arrived, 1);
}

TEST_F(GatewayProxy, AnUncheckedClientNeitherCountsNorGetsAProbesAnswer) {
  start({});
  route.checks_clients = true;
  route.rules.probe_paths = {"/healthz"};
  sleep();
  dial("127.0.0.9").send(kProbe);
  dial("127.0.0.9").send(kRequest);
  AWAIT(proxy->connections() == 2 && !questions.empty());
  // The address is plain IPv4, although the listener takes both families.
  EXPECT_EQ(questions[0], (RouteClient{"ns/shop", "http", "127.0.0.9"}));
  EXPECT_EQ(counts(), ConnectionCounts());
  EXPECT_EQ(clients[0].received(), "");

  proxy->answer(questions[0], true);
  AWAIT(clients[0].end() == clean && counts().held == 1);
}

TEST_F(GatewayProxy, DeniedClientsGiveWayAndAreClosed) {
  route.checks_clients = true;
  route.rules.max_held = 1;
  sleep();
  const auto judge = [this] {
    for (const RouteClient& client : std::exchange(questions, {})) proxy->answer(client, client.ip == "127.0.0.1");
  };
  for (int i = 0; i < 1100; ++i) {
    dial("127.0.0.9");
    if (i % 50 == 0) net.run_for(1ms);
    judge();
  }
  dial().send(kRequest);
  AWAIT(judge(), counts().held == 1);
  wake();
  AWAIT(judge(), clients_reset() == 1100 && pod.accept() > 0);
  EXPECT_EQ(pod.accept(), 1);
  EXPECT_EQ(counts().arrived, 1);
}

TEST_F(GatewayProxy, ChecksHeldConnectionsWhenChecksBeginAndAgainWhenAPodIsThere) {
  sleep();
  dial().send(kRequest);
  AWAIT(counts().held == 1);
  route.checks_clients = true;
  sleep();
  AWAIT(!questions.empty());
  proxy->answer(std::exchange(questions, {})[0], true);
  wake();
  AWAIT(!questions.empty());
  EXPECT_EQ(pod.accept(), 0);
  EXPECT_EQ(counts().held, 1);
  EXPECT_EQ(counts().arrived, 1);

  route.checks_clients = false;
  wake();
  AWAIT(pod.accept() == 1 && pod.peers[0].received() == kRequest);
}

TEST_F(GatewayProxy, NothingIsLeftAfterAnyOrderOfEvents) {
  TestPort refusing;
  const std::vector<std::vector<Address>> backends{{}, {pod.address()}, {refusing.address(), pod.address()}};
  const std::vector<std::string> pieces{std::string(kProbe), std::string(kRequest), "GET /he", std::string(9000, 'x')};
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomText random(seed);
    const auto one_in = [&random](size_t count) { return random.below(count) == 0; };
    start({.host = "127.0.0.1", .most_connections = 12, .most_waiting_bytes = 40'000});
    sleep();
    for (int step = 0; step < 300; ++step) {
      if (one_in(3)) dial(one_in(4) ? "127.0.1.7" : "127.0.0.1");
      if (one_in(40)) proxy->remove_route(route.service);
      if (one_in(8)) {
        route.rules = {.max_held = one_in(4) ? 2 : 100,
                       .hold_timeout = one_in(8) ? 1ms : 1min,
                       .idle_timeout = one_in(3) ? 1ms : 0ms,
                       .probe_sources = {one_in(2) ? "127.0.1.7" : "127.0.1.8"},
                       .probe_paths = std::vector<std::string>(random.below(2), "/healthz")};
        route.checks_clients = one_in(3);
        set_backends(backends[random.below(backends.size())]);
      }
      if (one_in(3)) {
        for (const RouteClient& client : std::exchange(questions, {})) proxy->answer(client, !one_in(10));
      }
      pod.accept();
      if (auto& peers = one_in(3) ? pod.peers : clients; !peers.empty()) {
        TestPeer& peer = peers[peers.size() - 1 - random.below(std::min<size_t>(peers.size(), 8))];
        peer.send(random.from(pieces, 2));
        if (one_in(6)) peer.half_close();
        if (one_in(6)) one_in(2) ? peer.close() : peer.reset();
      }
      if (one_in(2)) net.run_for(1us);
      ASSERT_LE(counts().held, counts().open);
      ASSERT_LE(counts().open, proxy->connections());
      ASSERT_LE(proxy->connections(), 12);
    }
    route = {.service = route.service, .ports = route.ports};
    wake();
    clients.clear();
    AWAIT(pod.accept(), pod.peers.clear(), proxy->connections() == 0);
    EXPECT_EQ(counts().open, 0);
    EXPECT_EQ(counts().held, 0);
    EXPECT_EQ(proxy->waiting_bytes(), 0);
  }
}

}  // namespace
}  // namespace spate::gateway
