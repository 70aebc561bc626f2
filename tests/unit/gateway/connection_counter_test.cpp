#include "gateway/proxy/connection_counter.h"

#include <gtest/gtest.h>

#include <vector>

namespace spate::gateway {
namespace {

// A loop that can tell whether any timer is set.
class InspectedLoop final : public Loop {
 public:
  Time now() const override { return now_; }
  WallTime wall() const override { return {}; }
  bool is_at_rest() const { return next_due() == kNever; }

  void advance(Duration duration) {
    for (const Time end = now_ + duration; now_ < end; run_due()) now_ += 1ms;
  }

 private:
  Time now_;
};

class GatewayCounter : public testing::Test {
 protected:
  InspectedLoop loop;
  std::vector<ConnectionCounts> reports;
  ConnectionCounter counter{loop, [this] { reports.push_back(counter.counts()); }};
};

TEST_F(GatewayCounter, ShortRequestsShowAsTheirConcurrencyAndThenFallToZero) {
  for (int i = 0; i < 200; ++i) {
    counter.opened(4, /*is_urgent=*/false);
    loop.advance(5ms);
    counter.closed(4);
    loop.advance(5ms);
  }
  EXPECT_EQ(reports.back().load, 2);
  EXPECT_LE(reports.size(), 10);
  loop.advance(2s);
  EXPECT_EQ(reports.back(), ConnectionCounts{.arrived = 200});
  EXPECT_TRUE(loop.is_at_rest());
}

TEST_F(GatewayCounter, ALastingConnectionNeedsNoTimer) {
  counter.opened(1.1, /*is_urgent=*/false);
  loop.advance(2s);
  EXPECT_EQ(reports.back(), (ConnectionCounts{.open = 1, .load = 1.1, .arrived = 1}));
  EXPECT_TRUE(loop.is_at_rest());
  counter.closed(1.1);
  loop.advance(500ms);
  EXPECT_EQ(reports.back().load, 0.55);
}

TEST_F(GatewayCounter, ReportsAFirstConnectionAtOnceAndAFloodAtALimitedRate) {
  counter.opened(1, /*is_urgent=*/true);
  EXPECT_EQ(reports.size(), 1);
  for (int i = 0; i < 1000; ++i) {
    counter.closed(1);
    counter.opened(1, /*is_urgent=*/true);
  }
  EXPECT_EQ(reports.size(), 1);
  loop.advance(10ms);
  EXPECT_EQ(reports.back().arrived, 1001);
}

}  // namespace
}  // namespace spate::gateway
