#include "gateway/proxy/client_verdicts.h"

#include <gtest/gtest.h>

namespace spate::gateway {
namespace {

using enum ClientVerdicts::Outcome;

struct RecordingWaiter final : ClientVerdicts::Waiter {
  void on_verdict(bool is_allowed) override { verdict = is_allowed; }
  std::optional<bool> verdict;
};

class GatewayVerdicts : public testing::Test {
 protected:
  void wait(RecordingWaiter& who, uint64_t number = 0) {
    ASSERT_EQ(verdicts.look_up(client), unknown);
    verdicts.add_waiter(client, number, who);
    loop.advance();
  }
  // Answers each question at once, for that long.
  void keep_answering(bool is_allowed, Duration duration) {
    for (const Time end = loop.now() + duration; loop.now() < end; loop.advance(10ms)) {
      if (std::exchange(questions, 0) > 0) verdicts.answer(client, is_allowed);
    }
  }

  VirtualLoop loop;
  const RouteClient client{"ns/shop", "http", "10.0.0.1"};
  int questions = 0;
  RecordingWaiter waiter;
  ClientVerdicts verdicts{loop, [this](const RouteClient&) { ++questions; }};
};

TEST_F(GatewayVerdicts, ConnectionsShareOneQuestionWhichIsRepeatedOnlyIfLost) {
  RecordingWaiter second;
  wait(waiter);
  loop.advance(5s);
  wait(second, 1);
  EXPECT_EQ(questions, 1);
  loop.advance(5s);
  EXPECT_EQ(questions, 2);
  verdicts.answer(client, true);
  EXPECT_EQ(waiter.verdict, true);
  EXPECT_EQ(second.verdict, true);
  loop.advance(1h);
  EXPECT_EQ(questions, 2);
}

TEST_F(GatewayVerdicts, ABusyClientsVerdictIsRenewedAndAQuietOnesExpires) {
  wait(waiter);
  for (int i = 0; i < 20; ++i) {
    keep_answering(true, 500ms);
    EXPECT_EQ(verdicts.look_up(client), allowed);
  }
  loop.advance(2s);
  EXPECT_EQ(verdicts.look_up(client), unknown);
}

TEST_F(GatewayVerdicts, OnlyARecentVerdictOutlivesTheLink) {
  wait(waiter);
  verdicts.answer(client, true);
  loop.advance(10s);
  verdicts.set_linked(false);
  loop.advance(1h);
  EXPECT_EQ(verdicts.look_up(client), allowed);
  verdicts.set_linked(true);
  EXPECT_EQ(verdicts.look_up(client), unknown);
  verdicts.set_linked(false);
  EXPECT_EQ(verdicts.look_up(client), unknown);
}

TEST_F(GatewayVerdicts, ALateAddressGetsThrough) {
  wait(waiter);
  keep_answering(false, 2s);
  EXPECT_EQ(waiter.verdict, std::nullopt);
  keep_answering(true, 500ms);
  EXPECT_EQ(waiter.verdict, true);
}

TEST_F(GatewayVerdicts, ALastingDenialIsImmediateUntilThePolicyOpens) {
  wait(waiter);
  keep_answering(false, 3500ms);
  EXPECT_EQ(waiter.verdict, false);
  EXPECT_EQ(verdicts.look_up(client), denied);
  keep_answering(true, 100ms);
  EXPECT_EQ(verdicts.look_up(client), allowed);
}

TEST_F(GatewayVerdicts, ManyAddressesDisplaceNeitherAWaiterNorAnAllowedClient) {
  const RouteClient regular{"ns/other", "", "10.0.0.2"};
  verdicts.look_up(regular);
  verdicts.answer(regular, true);
  wait(waiter);
  for (int i = 0; i < 20'000; ++i) verdicts.look_up({"ns/shop", "http", std::to_string(i)});
  EXPECT_LT(verdicts.size(), 9000);
  EXPECT_EQ(verdicts.look_up(regular), allowed);
  verdicts.answer(client, true);
  EXPECT_EQ(waiter.verdict, true);
}

}  // namespace
}  // namespace spate::gateway
